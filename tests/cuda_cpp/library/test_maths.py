"""The maths functions, against mpmath and NumPy."""

import functools
import math
import re

import mpmath as mp
import numpy as np
import pytest
from compiler.library.calls import allowance
from cuda_cpp.library import exact
from cuda_cpp.library.expressions import (
    COUNT,
    check_exactly,
    complaints,
    evaluate,
    flushed,
    operands,
    same,
)

INF, NAN = math.inf, math.nan


def erfcinv(y):
    if y > 1:
        return -erfcinv(2 - y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), mp.sqrt(-mp.log(y)))


def norm(*values):
    return mp.norm(values)


# Each has its oracle, its greatest error in ulps, and perhaps a size below which the error counts
# as that of a result of this size. The arguments: u in (0, 1), tiny or near 1; s the same with a
# sign; x and y up to 30 with a sign; p is |x|; w of any size. `@` is the suffix for float.
ELEMENTARY = {
    **{f"{name}@(x)": (getattr(mp, name), 5) for name in (
        "exp", "expm1", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh", "sinpi",
        "cospi")},
    **{f"{name}@(p)": (getattr(mp, name), 3) for name in ("log", "log10", "log1p", "cbrt")},
    **{f"{name}@(s)": (getattr(mp, name), 5) for name in ("asin", "acos", "atanh")},
    "exp2@(x)": (lambda x: 2**x, 3),
    "exp10@(x)": (lambda x: 10**x, 3),
    "log2@(u)": (lambda u: mp.log(u, 2), 3),
    "acosh@(floor(p) + 1)": (lambda p: mp.acosh(mp.floor(p) + 1), 4),
    "rsqrt@(u)": (lambda u: u**-0.5, 2),
    "rcbrt@(u)": (lambda u: 1 / mp.cbrt(u), 4),
    "erf@(x)": (mp.erf, 16),
    "erfc@(x)": (mp.erfc, 16),
    "tgamma@(p)": (mp.gamma, 16),
    "lgamma@(p)": (mp.loggamma, 16, 1),
    "atan2@(x, y)": (mp.atan2, 6),
    "pow@(p, y)": (mp.power, 16),
    "hypot@(w, x)": (norm, 4),
    "rhypot@(w, x)": (lambda *v: 1 / norm(*v), 3),
    "norm3d@(w, w, u)": (lambda w, u: norm(w, w, u), 3),
    "rnorm3d@(x, y, w)": (lambda *v: 1 / norm(*v), 3),
    "norm4d@(x, y, u, s)": (norm, 3),
    "rnorm4d@(w, w, w, w)": (lambda w: 0.5 / abs(w), 3),
}  # fmt: skip
SPECIAL = {
    "erfcx@(x)": (lambda x: mp.erfc(x) * mp.exp(x * x), 6),
    "erfinv@(s)": (mp.erfinv, 5),
    "erfcinv@(u)": (erfcinv, 6),
    "normcdf@(x)": (mp.ncdf, 8),
    "normcdfinv@(u)": (lambda u: -mp.sqrt(2) * erfcinv(2 * u), 8),
    **{f"j{n}@(x)": (functools.partial(mp.besselj, n), 9, 0.5) for n in (0, 1)},
    **{f"y{n}@(p)": (functools.partial(mp.bessely, n), 9, 0.5) for n in (0, 1)},
    **{f"cyl_bessel_i{n}@(x)": (functools.partial(mp.besseli, n), 6) for n in (0, 1)},
    "jn@(5, x)": (functools.partial(mp.besselj, 5), 9, 0.5),
    "jn@(40, ceil(p))": (lambda p: mp.besselj(40, mp.ceil(p)), 64),
    "yn@(3, p)": (functools.partial(mp.bessely, 3), 9, 0.5),
}
# NVIDIA documents only an absolute error for its Bessel functions past 8.
NVIDIA_BESSEL_ERROR = {"f4": 2.2e-6, "f8": 5e-12}


@functools.cache
def arguments(dtype):
    rng, info, count = np.random.default_rng(6), np.finfo(dtype), COUNT // 12
    tiny = 2.0 ** rng.uniform(info.minexp, 0, count)
    u = np.concatenate([tiny, rng.random(count), 1 - 2.0 ** rng.uniform(-info.nmant, 0, count)])
    x, y = rng.uniform(-1, 1, (2, len(u))) * rng.choice([0.01, 1, 4, 9, 30], (2, len(u)))
    w = x * 2.0 ** rng.integers(info.minexp + 16, info.maxexp - 8, len(u))
    found = {"u": u, "s": np.copysign(rng.permutation(u), y), "x": x, "y": y, "p": abs(x), "w": w}
    return {name: values.astype(dtype) for name, values in found.items()}


@functools.cache
def truth(form, dtype):
    function = (ELEMENTARY | SPECIAL)[form][0]
    columns = [
        arguments(dtype)[name].tolist() for name in dict.fromkeys(re.findall(r"\b[a-z]\b", form))
    ]
    with mp.workdps(30):
        return [function(*map(mp.mpf, row)) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("table", [ELEMENTARY, SPECIAL], ids=["elementary", "special"])
def test_precision(dev, target, table, dtype):
    inputs, faults = arguments(dtype), []
    spelt = {form.replace("@", "f" * (dtype == "f4")): form for form in table}
    for expression, found in evaluate(dev, dict.fromkeys(spelt, dtype), inputs).items():
        form = spelt[expression]
        (_, bound, *floor), values = table[form], truth(form, dtype)
        with np.errstate(all="ignore"):
            nearest = np.array([float(value) for value in values]).astype(dtype)
            ulp = np.spacing(np.maximum(abs(nearest), *floor or [0])).astype("f8")
            gaps = [
                abs(a - b) / step
                for a, b, step in zip(values, found.tolist(), ulp.tolist(), strict=True)
            ]
            errors = np.where(same(found, nearest), 0, np.array(gaps, "f8"))
            if target == "cuda" and form[0] in "jy":
                bound = np.maximum(bound, NVIDIA_BESSEL_ERROR[dtype] / ulp)
        if form.startswith("cyl_bessel"):  # They multiply two exponentials.
            bound += 2 * allowance(dev, "exp")
        errors[flushed(dev, expression, found, nearest, inputs)] = 0
        print(f"{expression}: {errors.max():.1f} ulps")
        faults += complaints(expression, ~(errors <= bound), found, nearest, inputs)
    assert not faults, "\n".join(faults)


EDGES = {
    "erfinv": {-0.0: -0.0, 1: INF, -1: -INF, 1.5: NAN, INF: NAN},
    "erfcinv": {0: INF, 2: -INF, -1: NAN, 3: NAN},
    "erfcx": {0: 1, INF: 0, -INF: INF, -50: INF},
    "normcdf": {0: 0.5, INF: 1, -INF: 0, 1e30: 1, -1e30: 0},
    "normcdfinv": {0: -INF, 1: INF, -1: NAN, 2: NAN},
    "j0": {INF: 0},
    "j1": {0: 0, INF: 0},
    "y0": {0: -INF, -1: NAN, INF: 0},
    "y1": {0: -INF, -1: NAN, INF: 0},
    "cyl_bessel_i0": {0: 1, INF: INF, -INF: INF, 800: INF},
    "cyl_bessel_i1": {0: 0, INF: INF, -INF: -INF},
    "rcbrt": {0: INF, -INF: -0.0, -8: -0.5},
    "cbrt": {27: 3, -1000: -10},
    "rsqrt": {0: INF, INF: 0, -1: NAN},
    "exp2": {3: 8, -2: 0.25, 20: 2**20},
    "log2": {1: 0, 0: -INF},
    "sinpi": {1: 0, -1: -0.0, -0.0: -0.0, 0.5: 1, -1.5: 1},
    "cospi": {0.5: 0, 1.5: 0, 1: -1},
}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_edge_values(dev, dtype):
    inputs, expected = {}, {}
    for name, cases in EDGES.items():
        pairs = np.resize(np.array([*cases.items(), (NAN, NAN)], dtype), (8, 2))
        inputs[f"for_{name}"], expected[f"{name}(for_{name})"] = pairs.T.copy()
    check_exactly(dev, expected, inputs)


WITH_POINTERS = """
    template <class T> __device__ T fraction(T x) { int e; return frexp(x, &e); }
    template <class T> __device__ int exponent(T x) { int e; frexp(x, &e); return e; }
    template <class T> __device__ T whole(T x) { T w; modf(x, &w); return w; }
    template <class T> __device__ T rest(T x) { T w; return modf(x, &w); }
    template <class T> __device__ int times(T x, T y) { int q; remquo(x, y, &q); return q % 8; }
    template <class T> __device__ bool both_agree(T x) {
        T s, c, t, d;
        sincos(x, &s, &c), sincospi(x, &t, &d);
        return norm4df(s - sin(x), c - cos(x), t - sinpi(x), d - cospi(x)) < 1e-6f;
    }"""


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_exact_functions(dev, dtype):
    inputs = operands(dtype, 7)
    a, b, c = inputs.values()
    n = inputs["n"] = np.resize(np.arange(-300, 300, 7, dtype="i4"), len(a))
    x = inputs["x"] = (n / 4).astype(dtype)
    with np.errstate(all="ignore"):
        a[a != a] = b[b != b] = NAN  # C leaves signalling NaNs open.
        fraction, exponent = np.frexp(a)
        regular = np.isfinite(a) & (a != 0)
        expected = {
            **{
                f"{name}(a)": getattr(np, name)(a)
                for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "rint")
            },
            **{f"{name}(a, b)": getattr(np, name)(a, b) for name in ("fmod", "nextafter")},
            **{
                f"{name}(a) != 0": getattr(np, name)(a).astype("i4")
                for name in ("isnan", "isinf", "isfinite")
            },
            "signbit(x) != 0": (x < 0).astype("i4"),
            "copysign(a, x)": np.copysign(a, x),
            "nearbyint(x)": np.rint(x),
            "round(x)": np.copysign(np.floor(abs(x) + 0.5), x),
            "fmin(a, x)": np.fmin(a, x),
            "max(x, a)": np.fmax(a, x),
            "abs(a)": abs(a),
            "fdim(a, x)": np.maximum(a - x, 0) + 0,
            "fma(a, b, c)": exact.each(exact.fused, dtype, a, b, c),
            "ldexp(a, n)": np.ldexp(a, n),
            "scalbln(a, n * 0x400000l)": np.ldexp(a, n << 22),
            "fraction(a)": fraction,
            "exponent(a)": np.where(regular, exponent, 0),
            "ilogb(a)": np.where(
                regular, exponent - 1, np.where(np.isinf(a), 2**31 - 1, -(2**31))
            ).astype("i4"),
            "rest(a)": np.modf(a)[0],
            "whole(a)": np.modf(a)[1],
            "times(x, decltype(x)(1.5))": np.fmod(np.rint(n / 6), 8).astype("i4"),
            "both_agree(x)": np.ones_like(n),
            "pow(x, 3)": x * x * x,
            "pow(x, -2)": 1 / (x * x),
            "pow(decltype(x)(-2), n % 50)": ((-2.0) ** np.fmod(n, 50)).astype(dtype),
        }
    check_exactly(dev, expected, inputs, WITH_POINTERS)


def test_fast_intrinsics(dev):
    x = np.linspace(0.01, 3, 64, dtype="f4")
    expected = {
        **{
            f"__{name}f(x)": getattr(np, name)(x)
            for name in ("exp", "log", "log2", "log10", "sin", "cos")
        },
        "__tanf(x / 4)": np.tan(x / 4),
        "__exp10f(x)": 10**x,
        "__powf(x, 2.5f)": x**2.5,
        "__powf(-x, x)": x * NAN,
        "__fdividef(1, x)": 1 / x,
        "__fdividef(x * 1e37f, 1e38f + x)": x * 0,
        "fdividef(x, 3)": x / 3,
        "__saturatef(x - 1)": np.clip(x - 1, 0, 1),
        "__saturatef(sqrtf(-x))": x * 0,
    }
    for expression, found in evaluate(dev, dict.fromkeys(expected, "f4"), {"x": x}).items():
        np.testing.assert_allclose(found, expected[expression], 4e-6, 1e-6, err_msg=expression)
