"""Arithmetic that has no instruction. Windows, and in part macOS, get it from the backend's own C.

The rigs run this too, so every system's helpers meet the same values.
"""

import itertools
import random
import sys
from fractions import Fraction

import ml_dtypes
import mpmath
import numpy as np
import pytest

import anydev
from anydev_host import systems
from anydev_host.systems import toolchain

SOURCE = """
typedef __int128 i128;
typedef unsigned __int128 u128;
#define EACH for (int i = 0; i < n; i++)
void quotients(char *out, const char *in, int n) {
    const u128 *x = (const u128 *)in; u128 *y = (u128 *)out;
    EACH { u128 a = x[2 * i], b = x[2 * i + 1];
        y[i] = a / b; y[n + i] = *(volatile u128 *)&a % b;
        y[2 * n + i] = (i128)a / (i128)b; y[3 * n + i] = *(volatile i128 *)&a % (i128)b; }
}
void convert(double *y, char *back, const char *in, int n) {
    const u128 *x = (const u128 *)in;
    EACH { y[i] = x[i]; y[n + i] = (i128)x[i];
        y[2 * n + i] = (float)(x[i] >> 1); y[3 * n + i] = (float)(i128)x[i];
        ((i128 *)back)[i] = y[n + i] / 2; ((u128 *)back)[n + i] = (float)y[2 * n + i]; }
}
void to_half(_Float16 *h, const double *d, const float *f, int n) {
    EACH h[i] = d[i], h[n + i] = f[i];
}
void widen(float *f, const _Float16 *h, int n) { EACH f[i] = h[i]; }
void both(_Complex double *z, const _Complex double *x, int n) {
    EACH z[i] = x[2 * i] * x[2 * i + 1], z[n + i] = x[2 * i] / x[2 * i + 1];
}
double power(double x, int n) { return __builtin_powi(x, n); }
#ifdef __x86_64__
void brain(unsigned short *b, const float *f, int n) { EACH ((__bf16 *)b)[i] = f[i]; }
#endif
"""


@pytest.fixture(scope="module")
def module():
    source, options = SOURCE, []
    if systems.architecture().startswith("x86"):
        options = ["-mno-f16c", "-mno-avx512f"]
        if sys.platform == "linux":  # in place of libgcc's
            helpers = systems.System("x86-64-windows").folder / "helpers.c"
            source = helpers.read_text() + toolchain.ARITHMETIC.read_text() + source
            options += ["-fno-builtin", "-ffp-contract=off", "-std=gnu23"]
    return anydev.device("host").compile(source, "c", options=options)


def numbers(count):
    generator = random.Random(5)
    edges = [1, 2**64 - 1, 2**64, 2**127 - 1, 2**127 + 1, 2**128 - 2, 2**100 + 2**47 + 1]
    return edges + [generator.getrandbits(generator.randint(1, 128)) or 1 for _ in range(count)]


def packed(values):
    return np.frombuffer(b"".join(value.to_bytes(16, "little") for value in values), "i1").copy()


def unpacked(array, rows):
    values = [int.from_bytes(each, "little") for each in array.reshape(-1, 16)]
    return np.array(values, object).reshape(rows, -1).tolist()


def signed(value):
    return value - (value >> 127 << 128)


def test_128_bit_division(module):
    pairs = list(itertools.product(numbers(40), repeat=2))
    out = np.zeros(64 * len(pairs), "i1")
    module["quotients"](out, packed(itertools.chain(*pairs)), len(pairs))
    for (a, b), *results in zip(pairs, *unpacked(out, 4), strict=True):
        quotient = int(Fraction(signed(a), signed(b)))
        rest = signed(a) - quotient * signed(b)
        assert results == [a // b, a % b, quotient % 2**128, rest % 2**128]


def test_128_bit_conversions(module):
    def single(value):
        step = 1 << max(abs(value).bit_length() - 24, 0)
        return float(round(Fraction(value, step)) * step)

    values = numbers(500)
    y, back = np.zeros((4, len(values))), np.zeros(32 * len(values), "i1")
    module["convert"](y, back, packed(values), len(values))
    for x, floats, half, whole in zip(values, y.T.tolist(), *unpacked(back, 2), strict=True):
        assert floats == [float(x), float(signed(x)), single(x >> 1), single(signed(x))]
        assert (signed(half), whole) == (int(floats[1] / 2), int(floats[2]))


def test_16_bit_floats(module):
    every = np.arange(2**16, dtype="uint16").view("float16")
    wide = np.zeros(2**16, "float32")
    module["widen"](wide, every, len(wide))
    with np.errstate(invalid="ignore"):  # Arm flags the cast of a signalling NaN.
        np.testing.assert_array_equal(wide, every.astype("float32"))
    finite = np.sort(wide[np.isfinite(wide)]).astype("float64")
    ties = np.concatenate([(finite[1:] + finite[:-1]) / 2, [65520, 1e300, 1e-300]])
    with np.errstate(all="ignore"):
        d = np.concatenate([wide, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
        f, h = d.astype("float32"), np.zeros((2, len(d)), "float16")
        module["to_half"](h, d, f, len(d))
        np.testing.assert_array_equal(h, [d.astype("float16"), f.astype("float16")])
        assert (np.signbit(h[0]) == np.signbit(d))[~np.isnan(d)].all()
        if "brain" in module.kernels:
            f = (np.arange(2**18, dtype="uint32") << 14).view("float32")
            b = np.zeros(len(f), ml_dtypes.bfloat16)
            module["brain"](b.view("uint16"), f, len(f))
            np.testing.assert_array_equal(b.astype("f4"), f.astype(b.dtype).astype("f4"))


def test_complex_products_and_quotients(module):
    inf, nan = float("inf"), float("nan")
    cases = [
        (1 + 2j, 3 - 4j, 11 + 2j, -0.2 + 0.4j),
        (1e300 + 1e300j, 1e300 + 1e300j, None, 1),
        (1e-300j, 1e-300 + 0j, 0, 1j),
        (complex(inf, nan), 2 + 1j, None, None),
        (1 + 1j, complex(nan, inf), None, 0),
        (1 + 1j, 0j, 0, None),
    ]
    z = np.zeros((2, len(cases)), complex)
    module["both"](z, np.array([case[:2] for case in cases]), len(cases))
    for results, case in zip(z.T, cases, strict=True):
        for result, expected in zip(results, case[2:], strict=True):
            assert np.isinf(result) if expected is None else result == pytest.approx(expected), case


def test_whole_powers(module):
    assert [module["power"](2, n) for n in (0, 5, -3)] == [1, 32, 0.125]


def test_gamma_of_negative_numbers(dev):
    """Kernels take these two from the C library."""
    kernel = dev.compile("""
        kernel void f(global double* x, global double* y) {
            size_t i = get_global_id(0);
            y[i] = lgamma(x[i]), x[i] = tgamma(x[i]);
        }""")["f"]
    given = [-0.25, -0.75, -1.5, -4 + 2**-30, -75 + 2**-46, -170.5, -172 - 2**-44, -210.5, -211.5]
    x, y = np.array(given), np.zeros(len(given))
    kernel(x, y, size=len(x))
    with mpmath.workprec(90):
        exact = [mpmath.gamma(each) for each in given]
        logarithms = [float(mpmath.log(abs(each))) for each in exact]
    assert x == pytest.approx([float(each) for each in exact], rel=4e-15, abs=0)
    assert np.signbit(x).tolist() == [each < 0 for each in exact]
    assert y == pytest.approx(logarithms, rel=4e-15)


def test_intrinsics_that_llvm_turns_into_calls(dev):
    source = """
        void f(double *y, float *z, int n) {
            for (int i = 0; i < n; i++)
                y[i] = __builtin_roundeven(y[i]), z[i] = __builtin_roundevenf(z[i]);
            y[n] = __builtin_exp10(y[n]), z[n] = __builtin_exp10f(z[n]);
        }"""
    baseline = ["-mno-sse4.1"] * systems.architecture().startswith("x86")
    y = np.array([0.5, -0.5, 1.5, 2.5, -2.75, 2.0**60, -np.inf, 3])
    z, expected = y.astype("float32"), np.rint(y[:-1])
    dev.compile(source, "c", options=baseline)["f"](y, z, len(y) - 1)
    assert y[:-1].tobytes() == z[:-1].astype("float64").tobytes() == expected.tobytes()
    assert [y[-1], z[-1]] == pytest.approx([1000, 1000], rel=1e-15)
