"""Values reach a C function, and come back, by the calling convention of the system that runs."""

import numpy as np
import pytest

import anydev

VECTORS = """
typedef float float2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16)));
typedef int int2 __attribute__((vector_size(8)));
typedef double double2 __attribute__((vector_size(16)));
typedef unsigned char uchar4 __attribute__((vector_size(4)));
"""
# Each takes other registers, or memory, on at least one system.
TYPES = [
    "signed char",
    "unsigned short",
    "long long",
    "float _Complex",
    "double _Complex",
    "uchar4",
    "float2",
    "double2",
    "struct { signed char a[3]; }",
    "struct { float a; }",
    "struct { int a, b, c; }",
    "struct { float a, b, c; }",
    "struct { double a[4]; }",
    "struct { float a[5]; }",
    "struct { float a; double b; }",
    "struct { float a[4]; }",
    "struct { float4 a; }",
    "struct { float2 a, b; }",
    "struct { float2 a[2]; }",
    "struct { float2 a; float b[2]; }",
    "struct { int2 a; long long b; }",
    "struct { float4 a; double2 b; }",
    "struct { struct { int2 a; } b[3]; }",
    "struct { short a; struct { short b; float4 c; } d; }",
]
# The value comes early, and again when few registers are left.
FILLERS = ", ".join([*(f"int i{n}" for n in range(6)), *(f"double d{n}" for n in range(7))])
PARAMETERS = "int second, {0} early, " + FILLERS + ", {0} late, signed char last"


@pytest.fixture(scope="module")
def modules():
    """The functions as compiled, and as a binary that only their signatures describe."""
    source = VECTORS + "".join(
        f"typedef {kind} T{n}; T{n} pick{n}({PARAMETERS.format(f'T{n}')}) {{"
        "  if (i5 != 5 || d6 != 12 || last != -7) return (typeof(late)){0};"
        "  return second ? late : early; }\n"
        for n, kind in enumerate(TYPES)
    )
    signatures = {f"pick{n}": f"{kind} ({PARAMETERS.format(kind)})" for n, kind in enumerate(TYPES)}
    dev = anydev.device("host")
    compiled = dev.compile(source, "c")
    return {"source": compiled, "binary": dev.load(compiled.binary, signatures=signatures)}


def numbers(value):
    """List the arrays of numbers in a value, which leave out its padding."""
    names = value.dtype.names
    return [each for name in names for each in numbers(value[name])] if names else [value]


@pytest.mark.parametrize("origin", ["source", "binary"])
@pytest.mark.parametrize("kind", TYPES)
def test_a_value_comes_back_as_it_went(modules, kind, origin):
    pick = modules[origin][f"pick{TYPES.index(kind)}"]
    values = np.zeros(2, pick.signature[1].dtype)
    for index, array in enumerate(numbers(values)):
        array.flat = (np.arange(array.size) + 20 * index + 1) * (1 + 2j if "Comp" in kind else 1)
    for second in (0, 1):
        result = np.zeros_like(values)
        result[0] = pick(second, values[0], *range(13), values[1], -7)
        for got, sent in zip(numbers(result), numbers(values), strict=True):
            np.testing.assert_array_equal(got[0], sent[second])


@pytest.mark.parametrize(
    ("language", "options", "value"),
    [("c", [], np.int8(-56)), ("c++", [], np.int8(-56)), ("c", ["-funsigned-char"], np.uint8(200))],
)
def test_plain_char_is_signed_on_every_system_by_default(language, options, value):
    source = """
        #include <limits.h>
        int lowest(void) { return CHAR_MIN; }
        int widen(char c) { return c; }
        char first(const char* text) { return *text; }"""
    module = anydev.device("host").compile(source, language, options=options)
    assert module["lowest"]() == np.iinfo(value.dtype).min
    assert module["widen"](value) == module["first"](np.array([value])) == value


def test_char_is_signed_in_opencl_c():
    source = "kernel void k(global int* y, global char* x, char c) { *y = *x + c + (char)200; }"
    y = np.zeros(1, np.int32)
    anydev.device("host").compile(source)["k"](y, np.int8([-1]), -2, size=1)
    assert y[0] == -59


def test_long_double_is_numpys():
    source = """
        #include <math.h>
        long double root(long double x) { return sqrtl(x); }
        long double odd_part(long double x) { return x - 0x1p60; }
        long double _Complex same(long double _Complex z) { return z; }
        void third(long double* x, int n) { *x = *x / n; }"""
    module, x = anydev.device("host").compile(source, "c"), np.ones(1, np.longdouble)
    module["third"](x, 3)
    assert x[0] == np.longdouble(1) / 3
    assert module["root"](x[0]) == np.sqrt(x[0])
    assert module["odd_part"](2**60 + 1) == (np.finfo(x.dtype).nmant > 60)
    assert module["same"](z := x[0] * (1 + 2j)) == z
