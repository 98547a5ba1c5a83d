"""Calls overloads on a device, and measures how far their results are from others."""

import os
import random
import zlib

import numpy as np
from compiler.library.references import WIDE, narrowed
from compiler.library.values import DTYPES, PRAGMAS, arguments, vector

EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
BLOCK = 16


def inputs_for(overload, rows):
    generator = np.random.default_rng(zlib.crc32(str(overload).encode()))
    return arguments(generator, overload.parameters, rows, overload.builtin.inputs)


class _Layout:
    """Places arrays of vectors in one buffer of bytes."""

    def __init__(self, name, rows):
        self.name, self.rows, self.size = name, rows, 0

    def add(self, element, width):
        """The work-item's element in OpenCL C, and a function that finds the array in the bytes."""
        start, slots = self.size, 4 if width == 3 else width
        end = self.size = start + self.rows * slots * DTYPES[element].itemsize
        self.size += -self.size % 128
        return (
            f"((global {vector(element, width)}*)({self.name} + {start}))[i]",
            lambda data: data[start:end].view(DTYPES[element]).reshape(-1, slots)[:, :width],
        )


def call(device, overloads, inputs, options=()):
    """For each overload, its results for the rows of its inputs. One kernel makes all the calls."""
    rows = len(inputs[0][0])
    sources, targets = _Layout("in", rows), _Layout("out", rows)
    lines, fillers, readers = [], [], []
    for overload, arrays in zip(overloads, inputs, strict=True):
        values, places = zip(*(sources.add(*each) for each in overload.parameters), strict=True)
        (result, *second), finders = zip(
            *(targets.add(*each) for each in overload.results), strict=True
        )
        fillers += zip(places, arrays, strict=True)
        readers.append(finders)
        statement = f"{result} = {overload.builtin.name}({', '.join(values)}"
        if second:
            kind = vector(*overload.results[1])
            places = {"private": "x", "local": f"((local {kind}*)(tile + get_local_id(0)))[0]"}
            place = places.get(overload.space, second[0])
            lines.append(f"{{ {kind} x; {statement}, &{place}); {second[0]} = {place}; }}")
        else:
            lines.append(f"{statement});")

    source = f"""{PRAGMAS}
        kernel void calls(global const uchar* in, global uchar* out) {{
            local ulong16 tile[{BLOCK}];
            size_t i = get_global_id(0);
            {(chr(10)).join(lines)}
        }}"""
    data, out = np.zeros(sources.size, np.uint8), device.zeros(targets.size, "uint8")
    for place, array in fillers:
        place(data)[:] = array
    module = device.compile(source, options=list(options))
    module["calls"](device.upload(data), out, size=rows, block=BLOCK)
    written = out.numpy()
    return [[find(written) for find in finders] for finders in readers]


def errors(overload, actual, expected):
    """Each lane's error in ulps: 0 where anything goes, infinite for a wrong special value."""
    open_ended, expected = np.ma.getmaskarray(expected), np.ma.getdata(expected)
    if actual.dtype.kind != "f":
        wrapped = (actual.astype(object) - expected.astype(object)) % 256**actual.itemsize
        return np.where(open_ended | (wrapped == 0), 0, np.inf)
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        exact, got = expected.astype(WIDE), actual.astype(WIDE)
        rounded = narrowed(exact, actual.dtype)
        same = (rounded == actual) | np.isnan(exact) & np.isnan(got)
        if not overload.builtin.scale:
            same &= (exact != 0) | (np.signbit(exact) == np.signbit(got))
        size = np.clip(abs(exact), max(info.tiny, overload.builtin.scale), info.max)
        ulp = np.ldexp(WIDE(1), np.frexp(size)[1] - 1 - info.nmant)
        # An infinity may stand for a number just beyond the largest.
        limit = np.ldexp(WIDE(1), info.maxexp)
        distance = abs(np.clip(got, -limit, limit) - np.clip(exact, -limit, limit)) / ulp
    special = ~np.isfinite(exact) | np.isnan(got) | (exact == 0) & (not overload.builtin.scale)
    return np.where(open_ended | same, 0, np.where(special, np.inf, distance)).astype(float)


def bound(overload, actual):
    exact = overload.builtin.name == "sqrt" and actual.dtype == np.float64
    return 0 if exact or actual.dtype.kind != "f" else overload.builtin.ulps


def complaint(overload, inputs, actual, expected, error):
    """Describes the worst lane."""
    row, lane = np.unravel_index(np.argmax(error), error.shape)
    shown = ", ".join(str(array[row].tolist()) for array in inputs)
    return (
        f"{overload} of {shown}: lane {lane} is {actual[row, lane]!r}, "
        f"not {expected[row, lane]!r} ({error[row, lane]:.2f} ulps)"
    )


def some(cases, count):
    """A seeded sample of the cases, or all of them in an exhaustive run."""
    cases = list(cases)
    return cases if EXHAUSTIVE else random.Random(0).sample(cases, count)
