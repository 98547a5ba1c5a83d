"""Work-item functions, predefined macros and printf."""

import mpmath
import numpy as np
import pytest
from support.scripts import python

import anydev

WORK_ITEMS = """
kernel void k(global ulong* out, uint axes) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out += 8 * axes * ((z * get_global_size(1) + y) * get_global_size(0) + x);
    for (uint d = 0; d < axes; d++)
        vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
                         get_local_size(d), get_num_groups(d), get_global_offset(d),
                         get_work_dim()), d, out);
}"""


@pytest.mark.parametrize(
    ("grid", "block"), [((3,), (5,)), ((2, 1), (7, 1)), ((2, 3, 2), (3, 1, 4))]
)
def test_work_item_functions_on_every_axis_and_past_the_last(dev, grid, block):
    groups, local = (np.array([*each, 1, 1, 1][:4]) for each in (grid, block))
    size = groups * local
    out = np.zeros((*size[::-1], 4, 8), np.uint64)
    dev.compile(WORK_ITEMS)["k"](out, 4, grid=grid, block=block)
    ids = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1)
    columns = np.broadcast_arrays(ids, ids % local, ids // local, size, local, groups, 0, len(grid))
    np.testing.assert_array_equal(out, np.stack(columns, -1))


def constants():
    with mpmath.workprec(100):
        pi, ln2, ln10, root = +mpmath.pi, +mpmath.ln2, +mpmath.ln10, mpmath.sqrt
        mathematical = {
            "E": +mpmath.e,
            "LOG2E": 1 / ln2,
            "LOG10E": 1 / ln10,
            "LN2": ln2,
            "LN10": ln10,
        }
        mathematical |= {"PI": pi, "PI_2": pi / 2, "PI_4": pi / 4, "1_PI": 1 / pi, "2_PI": 2 / pi}
        mathematical |= {"2_SQRTPI": 2 / root(pi), "SQRT2": root(2), "SQRT1_2": root(0.5)}
    for prefix, suffix, kind in [
        ("FLT", "_F", np.float32),
        ("DBL", "", np.float64),
        ("HALF", "_H", np.float16),
    ]:
        yield from (
            (f"M_{name}{suffix}", kind(float(value))) for name, value in mathematical.items()
        )
        info = np.finfo(kind)
        limits = {"MAX": info.max, "MIN": info.tiny, "EPSILON": info.eps, "DIG": info.precision}
        limits |= {"MANT_DIG": info.nmant + 1, "MAX_EXP": info.maxexp, "MIN_EXP": info.minexp + 1}
        limits |= {"MAX_10_EXP": int(np.log10(info.max)), "MIN_10_EXP": int(np.log10(info.tiny))}
        yield from ((f"{prefix}_{name}", value) for name, value in limits.items())
    for name, kind in [("CHAR", "i1"), ("SHRT", "i2"), ("INT", "i4"), ("LONG", "i8")]:
        yield from [(f"{name}_MIN", np.iinfo(kind).min), (f"{name}_MAX", np.iinfo(kind).max)]
        yield f"U{name}_MAX", np.iinfo(kind.replace("i", "u")).max
    yield from [("MAXFLOAT", np.finfo("f4").max), ("INFINITY", np.inf), ("NAN", np.nan)]
    yield from [("HUGE_VALF", np.inf), ("HUGE_VAL", np.inf), ("CHAR_BIT", 8), ("FLT_RADIX", 2)]
    yield from [("__OPENCL_VERSION__", 120), ("__OPENCL_C_VERSION__", 120), ("CL_VERSION_1_1", 110)]
    yield from [("__ENDIAN_LITTLE__", 1), ("__IMAGE_SUPPORT__", 1), ("vec_step(float3)", 4)]
    yield from [("ilogb(0.0f) == FP_ILOGB0", 1), ("ilogb(NAN) == FP_ILOGBNAN", 1)]


def test_predefined_constants(dev):
    expected = dict(constants())
    body = "".join(f"out[{i}] = {name};\n" for i, name in enumerate(expected))
    out = np.zeros(len(expected))
    head = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global double* out)"
    dev.compile(f"{head} {{\n{body}}}")["k"](out, size=1)
    np.testing.assert_equal(
        dict(zip(expected, out, strict=True)), {k: float(v) for k, v in expected.items()}
    )


PRINTS = {
    '"plain 100%%"': "plain 100%",
    '"%d %i %u %x %X %o", -n, n, -n, 255, 255, 8': "-7 7 4294967289 ff FF 10",
    '"[%5d] [%-5d] [%05d] [%+d] [%#x]", n, n, n, n, n': "[    7] [7    ] [00007] [+7] [0x7]",
    '"%hhd %hu %ld %lx", (char)-n, (ushort)-n, -1L << 40, 1UL << 63': (
        "-7 65529 -1099511627776 8000000000000000"
    ),
    '"%f %.2e %g %8.3f", x, x, x, (double)x': "1.500000 1.50e+00 1.5    1.500",
    '"%c %s [%6s] [%.2s]", \'a\', "text", "pad", "cut"': "a text [   pad] [cu]",
    '"%.1v4hlf", (float4)(x, 2, 3, 4)': "1.5,2.0,3.0,4.0",
    '"%v3hld|%v2ld", (int3)(n, -1, 2), (long2)(1L << 33, -n)': "7,-1,2|8589934592,-7",
    '"%#v4hhx %v2hd", (uchar4)(n, 250, 1, 2), (short2)(-n, 300)': "0x7,0xfa,0x1,0x2 -7,300",
    '"%v2lg %d", (double2)(x, 0.25), n': "1.5,0.25 7",
    '"%v16hhu", (uchar16)(n)': ",".join("7" * 16),
}
PRINTER = """
import os, sys, anydev
dev = anydev.device(sys.argv[1])
module = dev.compile(sys.stdin.read())
module["formats"](7, 1.5, size=1)
dev.sync()
os.write(1, b"waited\\n")
module["some"](size=40, block=20)
dev.sync()
"""


def test_printf(dev):
    body = "".join(f'printf({arguments}); printf("\\n");\n' for arguments in PRINTS)
    source = f"kernel void formats(int n, float x) {{\n{body}}}\n"
    source += (
        'kernel void some() { int i = get_global_id(0); if (i % 9 == 1) printf("item %d\\n", i); }'
    )
    lines = python("-c", PRINTER, dev.target, stdin=source).stdout.splitlines()
    assert lines[: len(PRINTS) + 1] == [*PRINTS.values(), "waited"]
    assert sorted(lines[len(PRINTS) + 1 :]) == sorted(f"item {i}" for i in range(1, 40, 9))


def test_a_kernel_may_define_names_that_the_library_uses(dev):
    out = np.array([4, 1e30], np.float32)
    dev.compile(
        """
        #define T int
        float scale(float x) { return 2 * x; }
        float sinf(float x) { return sin(x); }
        float __attribute__((overloadable)) exp(float x, float y) { return x + y; }
        kernel void k(global float* out) {
            out[0] = exp(scale(sqrt(out[0])), N);
            out[1] = sinf(out[1]);
        }""",
        defines={"N": "1.0f"},
    )["k"](out, size=1)
    np.testing.assert_allclose(out, [5, np.sin(float(np.float32(1e30)))], 1e-6)


@pytest.mark.parametrize(
    "declaration", ["float absent(float);", "float __attribute__((overloadable)) absent(float);"]
)
def test_an_undefined_function_is_named(dev, declaration):
    with pytest.raises(anydev.CompileError, match="absent"):
        dev.compile(f"{declaration} kernel void k(global float* x) {{ *x = absent(*x); }}")
