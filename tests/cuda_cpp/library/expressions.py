"""Runs many CUDA C++ expressions in one kernel, and says all that differs from what is expected."""

import os
import re

import ml_dtypes
import numpy as np
from compiler.library.calls import flushes

EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
COUNT = 4096 if EXHAUSTIVE else 256
"""How many random arguments a function gets, besides the hard ones."""
BF16 = np.dtype(ml_dtypes.bfloat16)
C_TYPES = {
    np.dtype(code): name
    for code, name in {
        "i1": "signed char", "u1": "unsigned char", "i2": "short", "u2": "unsigned short",
        "i4": "int", "u4": "unsigned", "i8": "long long", "u8": "unsigned long long",
        "f2": "__half", BF16: "__nv_bfloat16", "f4": "float", "f8": "double",
        "c8": "complex<float>", "c16": "complex<double>",
    }.items()
}  # fmt: skip


def evaluate(dev, results, inputs, before="", language="cuda"):
    """Give each expression's values, where `results` has their dtypes and `inputs` their names'."""
    count = len(next(iter(inputs.values())))
    parameters = "".join(f", const void* {name}_all" for name in inputs)
    lines = [f"auto {name} = (({C_TYPES[v.dtype]}*){name}_all)[at];" for name, v in inputs.items()]
    for row, (expression, dtype) in enumerate(results.items()):
        place = f"(({C_TYPES[np.dtype(dtype)]}*)(out + {2 * row * count}))[at]"
        lines.append(f"{place} = ({expression});")
    body = "\n".join(lines)
    source = f"""{before}
        __global__ void evaluate(unsigned long long* out{parameters}) {{
            int at = blockIdx.x * blockDim.x + threadIdx.x;
            if (at >= {count}) return;
            {body}
        }}"""
    out = dev.zeros((len(results), 2 * count), "u8")
    kernel = dev.compile(source, language=language)["evaluate"]
    kernel(out, *map(dev.upload, inputs.values()), grid=-(-count // 64), block=64)
    rows = zip(results.items(), out.numpy(), strict=True)
    return {expression: row.view(dtype)[:count] for (expression, dtype), row in rows}


def same(found, expected):
    """Tell where two arrays have the same bits, or are both NaN."""
    bits = f"u{found.itemsize}"
    with np.errstate(invalid="ignore"):
        return (found.view(bits) == expected.view(bits)) | (found != found) & (expected != expected)


def _named(expression, inputs):
    return [name for name in inputs if re.search(rf"\b{name}\b", expression)]


def flushed(dev, expression, found, expected, inputs):
    """Tell where a subnormal float may have had a part, on a device that flushes those."""
    arrays = [found, expected, *(inputs[name] for name in _named(expression, inputs))]
    if not flushes(dev) or not {"float32", "bfloat16"} & {each.dtype.name for each in arrays}:
        return np.zeros(len(found), bool)
    with np.errstate(all="ignore"):
        sizes = abs(np.array([each.astype("c16") for each in arrays]))
        return ((sizes > 0) & (sizes < 2.0**-100)).any(0)


def complaints(expression, wrong, found, expected, inputs):
    """Describe the first few wrong values, if there are any."""
    names = _named(expression, inputs)
    cases = [
        f"{', '.join(f'{name}={inputs[name][i]!s}' for name in names)}: "
        f"{found[i]!s}, not {expected[i]!s}"
        for i in np.flatnonzero(wrong)[:3]
    ]
    return [f"{expression} is wrong {wrong.sum()} times; {'; '.join(cases)}"] if cases else []


def check_exactly(dev, expected, inputs, before="", language="cuda"):
    results = {expression: values.dtype for expression, values in expected.items()}
    faults = []
    for expression, found in evaluate(dev, results, inputs, before, language).items():
        wrong = ~same(found, expected[expression])
        wrong &= ~flushed(dev, expression, found, expected[expression], inputs)
        faults += complaints(expression, wrong, found, expected[expression], inputs)
    assert not faults, "\n".join(faults)


def random_bits(rng, dtype, count=COUNT):
    return rng.integers(0, 256, count * np.dtype(dtype).itemsize, "u1").view(dtype)


def edge_floats(dtype):
    info = ml_dtypes.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        info.tiny,
        0.5,
        1,
        1 + float(info.eps),
        3,
        info.max,
        np.inf,
    ]
    return np.array([*(sign * float(size) for size in sizes for sign in (1, -1)), np.nan], dtype)


def edge_integers(dtype):
    bits = 8 * np.dtype(dtype).itemsize
    powers = [(1 << k) + step for k in range(0, bits + 1) for step in (-1, 0, 1)]
    wrapped = [sign * value % (1 << bits) for value in powers for sign in (1, -1)]
    return np.array(wrapped, f"u{bits // 8}").view(dtype)


def operands(dtype, seed):
    """Triples of floats: edge values, random bits, and those of like size whose sums cancel."""
    rng, edges = np.random.default_rng(seed), edge_floats(dtype)
    a, b = (each.ravel() for each in np.meshgrid(edges, edges))
    groups = [(a, b, rng.choice(edges, len(a))), [random_bits(rng, dtype) for _ in "abc"]]
    with np.errstate(all="ignore"):
        a, b, c = rng.normal(size=(3, COUNT)).astype(dtype)
        far = c * 2.0 ** (rng.integers(-16, 16, COUNT) * rng.choice([1, 4, 8], COUNT))
        groups += [(a, b, far.astype(dtype)), (a, b, -(a * b)), (a, -a, c)]
        small = float(ml_dtypes.finfo(dtype).tiny) ** 0.5
        groups.append(
            [(v * by).astype(dtype) for v, by in ((a, small), (b, small / 8), (c, small**2))]
        )
    return {name: np.concatenate(parts) for name, *parts in zip("abc", *groups, strict=True)}
