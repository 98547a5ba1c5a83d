"""OpenCL C's scalar types, and inputs of each that are likely to find a mistake."""

import numpy as np

DTYPES = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
DTYPES = {name: np.dtype(code) for name, code in DTYPES.items()}
SIGNED, UNSIGNED, FLOATING = (
    tuple(name for name, dtype in DTYPES.items() if dtype.kind == kind) for kind in "iuf"
)
INTEGER = SIGNED + UNSIGNED
WIDTHS = (1, 2, 3, 4, 8, 16)
PRAGMAS = "".join(
    f"#ifdef cl_khr_{name}\n#pragma OPENCL EXTENSION cl_khr_{name} : enable\n#endif\n"
    for name in ("fp16", "fp64", "int64_base_atomics", "int64_extended_atomics")
)


def vector(element, width):
    return element if width == 1 else f"{element}{width}"


def resized(element, kind, factor=1):
    """The type of that NumPy kind whose size is `factor` times `element`'s."""
    wanted = np.dtype(f"{kind}{DTYPES[element].itemsize * factor}")
    return next(name for name, dtype in DTYPES.items() if dtype == wanted)


def special_values(dtype):
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        near = [info.min, info.min + 1, info.max - 1, info.max, info.max // 2, info.max // 2 + 1]
        return np.array([0, 1, 2, 3, *near, *([-1, -2, -3] if info.min else [])], dtype)
    info = np.finfo(dtype)
    edges = [info.smallest_subnormal, info.tiny, info.max, 1 + info.eps, 1 - info.epsneg]
    positive = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 10, np.inf, np.nan, *edges], dtype)
    return np.concatenate([positive, -positive])


def hard_values(random, dtype, shape):
    """A mixture of special values, arbitrary bits, and ordinary and boundary magnitudes."""
    count = int(np.prod(shape))
    bits = random.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    sign = random.choice([-1, 1], count)
    pools = [random.choice(special_values(dtype), count), bits]
    if dtype.kind == "f":
        info = np.finfo(dtype)
        wobble = 1 + random.integers(-2, 3, count) * float(info.eps)
        pools += [
            random.uniform(-1, 1, count),
            random.uniform(-12, 12, count),
            random.uniform(-1.1, 1.1, count) * info.maxexp,
            sign * 2 ** random.uniform(-30, 34, count),
            1 + sign * 2 ** random.uniform(-info.nmant, 0, count),
            random.integers(-600, 600, count) / 2 * wobble,
            sign * 2.0 ** random.choice([7, 8, 15, 16, 24, 31, 32, 53, 63, 64], count) * wobble,
            np.round(2 ** random.uniform(0, 28, count)) * (np.pi / 2),
        ]
    else:
        shifts = random.integers(0, 8 * dtype.itemsize, count).astype(dtype)
        pools += [bits >> shifts, random.integers(-40, 40, count)]
    with np.errstate(all="ignore"):
        mixed = np.choose(random.integers(0, len(pools), count), [p.astype(dtype) for p in pools])
        # OpenCL leaves signalling NaNs to the implementation.
        return np.where(
            mixed != mixed, dtype.type(np.nan if dtype.kind == "f" else 0), mixed
        ).reshape(shape)


def arguments(random, types, rows, inputs):
    """An array of `rows` values for each (element, width)."""
    arrays = []
    for element, width in types:
        dtype, shape = DTYPES[element], (rows, width)
        if isinstance(inputs, tuple):
            arrays.append(random.uniform(*inputs, shape).astype(dtype))
        else:
            arrays.append(hard_values(random, dtype, shape))
    if not isinstance(inputs, tuple):
        _put_special_pairs(arrays[:2], rows // 2)
    return arrays


def _put_special_pairs(arrays, room):
    """Where there is room, the first rows hold every combination of special values."""
    grids = np.meshgrid(*(special_values(array.dtype) for array in arrays))
    for array, grid in zip(arrays, grids, strict=True):
        if grid.size <= room:
            array[: grid.size] = grid.reshape(-1, 1)
