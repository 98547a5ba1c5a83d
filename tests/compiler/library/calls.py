"""Calls overloads on a device, and measures how far their results are from others."""

import functools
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


def has(device, element):
    """Tell whether a device computes with a type. Only those of wgpu may lack one."""
    flag = {"half": "fp16", "double": "fp64"}.get(element)
    return not flag or flag in device.features or "webgpu" not in device.features


@functools.cache
def flushes(device):
    """Tell whether a device takes subnormal floats for zero, as WGSL allows."""
    if "webgpu" not in device.features:
        return False
    x = np.array([1e-40], "f4")
    device.compile("kernel void k(global float* x) { *x *= 3; }")["k"](x, size=1)
    return not x[0]


def expected_on(device, overload, inputs):
    """An overload's results, but for those that flushing on this device leaves open."""
    results = overload.expected(inputs)
    if "webgpu" not in device.features:
        return results
    # Even where sums and products keep subnormal results, `exp2` need not.
    typed = [*zip(results, overload.results, strict=True)]
    typed += [*zip(inputs, overload.parameters, strict=True)] * flushes(device)
    floats = [values for values, (element, _) in typed if element == "float"]
    open_ended = np.zeros((len(inputs[0]), 1), bool)
    for values in map(np.ma.getdata, floats):
        open_ended |= ((values != 0) & (abs(values) < np.finfo("f4").tiny)).any(1, keepdims=True)
    return [np.ma.masked_array(each, np.ma.getmaskarray(each) | open_ended) for each in results]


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


def allowance(device, name):
    """The ulps that the manual adds to a bound, since the `exp2` of Mesa's CPU drivers is rough."""
    return 0.75 * (name in ("exp", "exp2") and {"webgpu", "cpu"} <= device.features)


def complaint(overload, inputs, actual, expected, error):
    """Describes the worst lane."""
    row, lane = np.unravel_index(np.argmax(error), error.shape)
    shown = ", ".join(str(array[row].tolist()) for array in inputs)
    return (
        f"{overload} of {shown}: lane {lane} is {actual[row, lane]!r}, "
        f"not {expected[row, lane]!r} ({error[row, lane]:.2f} ulps)"
    )


def check(device, chosen, inputs, options=()):
    """Assert that each overload is within its bound, and print its largest error."""
    wrong = []
    for overload, arrays, results in zip(
        chosen, inputs, call(device, chosen, inputs, options), strict=True
    ):
        for actual, expected in zip(results, expected_on(device, overload, arrays), strict=True):
            error = errors(overload, actual, expected)
            if bound(overload, actual):
                print(f"{overload}: {error.max():.2f} of {bound(overload, actual)} ulps")
            if error.max() > bound(overload, actual) + allowance(device, overload.builtin.name):
                wrong.append(complaint(overload, arrays, actual, expected, error))
    assert not wrong, "\n".join(wrong)


def some(cases, count):
    """A seeded sample of the cases, or all of them in an exhaustive run."""
    cases = list(cases)
    return cases if EXHAUSTIVE else random.Random(0).sample(cases, count)
