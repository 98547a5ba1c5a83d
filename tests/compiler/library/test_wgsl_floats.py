"""Floating point on wgpu, whose drivers may regroup, approximate and assume that there is no NaN.

ANYDEV_TEST_EXHAUSTIVE=1 runs the library's other tests of arithmetic on these devices too.
"""

from dataclasses import replace

import numpy as np
import pytest
from compiler.library.calls import EXHAUSTIVE, check, has, inputs_for
from compiler.library.catalogue import MATH, scalars

from anydev.plugin import Format, Source
from anydev_clc import anydev_compile

EXACT = "-cl-fp32-correctly-rounded-divide-sqrt"
OWN = {
    *("exp", "log", "pow", "rootn", "cbrt", "rsqrt", "sin", "tan", "atan2", "tanh", "erfc"),
    *("fma", "fmod", "remainder", "tgamma", "lgamma", "native_cos", "native_log", "native_exp"),
}
"""The functions that WGSL defines in its own way, or that a driver's liberties have broken."""


def evaluate(dev, expressions, a, b, c, options=()):
    """Each expression of the floats `a`, `b` and `c`, by a kernel of its own."""
    kernels = (
        f"kernel void k{index}(global float* out, global const float* in) {{"
        f"    int i = get_global_id(0); float a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];"
        f"    out[i] = ({{ {expression}; }}); }}"
        for index, expression in enumerate(expressions)
    )
    module = dev.compile("\n".join(kernels), options=list(options))
    given, out = dev.upload(np.stack([a, b, c], 1)), dev.zeros(len(a), "f4")
    for index in range(len(expressions)):
        module[f"k{index}"](out, given, size=len(a))
        yield out.numpy()


def check_bits(dev, expected, a, b, c, options=()):
    faults, results = [], evaluate(dev, expected, a, b, c, options)
    for expression, found in zip(expected, results, strict=True):
        wanted = expected[expression].astype("f4")
        wrong = (found.view("u4") != wanted.view("u4")) & ~(np.isnan(found) & np.isnan(wanted))
        if wrong.any():
            at = np.argmax(wrong)
            faults.append(f"{expression} of {a[at]}, {b[at]} is {found[at]}, not {wanted[at]}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("element", ["half", "float", "double"])
def test_functions_are_within_their_bounds(dev, element):
    if not has(dev, element):
        pytest.skip(f"this device has no {element}")
    names = {"half": {"fma"}, "float": OWN, "double": {"sin", "fma", "fmod", "tgamma"}}[element]
    chosen = scalars([each for each in MATH if each.name in names], element)
    check(dev, chosen, [inputs_for(overload, 512) for overload in chosen])


def test_relaxed_math_stays_close(dev):
    names = {"sin", "exp", "log", "pow"}
    relaxed = [replace(b, ulps=256, inputs=(0.01, 1.5), scale=1) for b in MATH if b.name in names]
    chosen = scalars(relaxed, "float")
    check(dev, chosen, [inputs_for(each, 64) for each in chosen], ["-cl-fast-relaxed-math"])


def test_no_function_of_floats_needs_a_feature():
    """Even a path for rare arguments would be refused, if it used double or the C library."""
    calls = []
    for each in scalars(MATH, "float"):
        given = [f"({kind})x[{i}]" for i, (kind, _) in enumerate(each.parameters)]
        given += [f"&{kind}_" for kind, _ in each.results[1:]]
        calls.append(f"{each.builtin.name}({', '.join(given)})")
    text = f"kernel void k(global float* x) {{ int int_; float float_; *x = {' + '.join(calls)}; }}"
    anydev_compile(Source(language="opencl-c", data=text.encode()), Format("wgsl-2"))


def test_compensated_arithmetic_survives(dev):
    a, b, c = np.random.default_rng(0).normal(0, [[1], [100], [0.01]], (3, 1024)).astype("f4")
    total, product, split = a + b, a * b, a * np.float32(4097)
    wide = a.astype("f8")
    sum_error, product_error = wide + b - total, (wide * b - product).astype("f4")
    kahan, lost = a, 0 * a
    for term in [b, c] * 20:
        before, term = kahan, term - lost
        kahan = before + term
        lost = (kahan - before) - term
    halves = "float x0 = 4097 * x, x1 = x0 - (x0 - x), x2 = x - x1;"
    expected = {
        "float s = a + b, v = s - a; (a - (s - v)) + (b - v)": sum_error,
        "float s = a + b; a - (s - b)": a - (total - b),
        "float p = a * b; fma(a, b, -p)": product_error,
        "float p = a * b; p + c": product + c,
        "float p = a * b, e = fma(a, b, -p), s = p + c; (c - (s - p)) + e": (
            (c - (product + c - product)) + product_error
        ),
        "float t = 4097 * a; t - (t - a)": split - (split - a),
        f"{halves.replace('x', 'a')} {halves.replace('x', 'b')}"
        "float p = a * b; (a1 * b1 - p + a1 * b2 + a2 * b1 + a2 * b2) * (p != 0)": product_error,
        "(b + 0x1.8p23f) - 0x1.8p23f": np.rint(b) + 0,
        "(a - 1) * 3.3f": (a - 1) * np.float32(3.3),
        "(int)(float)as_int(a) - as_int(a)": a.view("i4").astype("f4").astype("i4") - a.view("i4"),
        "float s = a, e = 0; for (int k = 0; k < 40 + (a > 99); k++) {"
        "    float y = (k & 1 ? c : b) - e, t = s + y; e = (t - s) - y; s = t; } e": lost,
    }
    check_bits(dev, expected, a, b, c)


def test_infinity_nan_and_negative_zero_survive(dev):
    edges = np.array([0, -0.0, 1, -2.5, np.inf, -np.inf, np.nan], "f4")
    a, b = (each.ravel() for each in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        expected = {
            "a < b ? a : b": np.where(a < b, a, b),
            "a < 0 ? 0 : a": np.where(a < 0, 0, a),
            "a > 1 ? 1 : a < 0 ? 0 : a": np.where(a > 1, 1, np.where(a < 0, 0, a)),
            "a < 0 ? -a : a": np.where(a < 0, -a, a),
            "!(a < b) + 2 * (a != b) + 4 * (a >= a)": ~(a < b) + 2 * (a != b) + 4 * (a >= a),
            "isnan(a) || a == 0 ? 5 : b": np.where(np.isnan(a) | (a == 0), 5, b),
            "a - b < 0": a - b < 0,
            "a - b >= 0": a - b >= 0,
            "a + b == 0": a + b == 0,
            "a * a >= 0": a * a >= 0,
            "fmin(a, 2.0f) + fmax(3.0f, b)": np.fmin(a, 2) + np.fmax(3, b),
            "clamp(a, 0.0f, 1.0f) + 1": np.fmin(np.fmax(a, 0), 1) + 1,
            "a * 0": a * 0,
            "a * 0 + b": a * 0 + b,
            "a + 0": a + 0,
            "a * b + 0": a * b + 0,
            "0 - a": 0 - a,
            "a - a": a - a,
            "a / a": a / a,
            "a / b": a / b,
            "round(0x1p126f * fabs(a) / (0x1p127f + b) * 8)": (
                2.0**126 * abs(a) / (2.0**127 + b) * 8
            ),
            "sqrt(a) * sqrt(a) > -1": np.sqrt(a) > -1,
        }
    check_bits(dev, expected, a, b, b)


@pytest.mark.parametrize(("element", "dtype"), [("float", "f4"), ("double", "f8")])
def test_a_computed_nan_is_classified(dev, element, dtype):
    if not has(dev, element):
        pytest.skip(f"this device has no {element}")
    names = ["isfinite", "isinf", "isnan", "isnormal"]
    source = "".join(
        f"kernel void is_{name}(global T* p) {{ T x = p[get_global_id(0)], s = x * x;"
        f"    p[get_global_id(0)] = {name}(fma(s, x, -x) + fma(x, x, -s) * x); }}"
        for name in names
    )
    module, found = dev.compile(source, defines={"T": element}), {}
    for name in names:
        module[f"is_{name}"](x := np.array([np.inf, 2], dtype), size=2)
        found[name] = x.tolist()
    assert found == {"isfinite": [0, 1], "isinf": [0, 0], "isnan": [1, 0], "isnormal": [0, 1]}


def test_division_and_roots_round_correctly_on_request(dev):
    """Most quotients here are whole, or as near to a tie as they can be."""
    random, count = np.random.default_rng(1), 2**20 if EXHAUSTIVE else 2**12
    whole = random.integers(1, 4096, (2, count))
    b = random.integers(2**23, 2**24, count) | 1
    ties = np.array([pow(int(n), -1, 2**25) * (-1) ** i % 2**25 for i, n in enumerate(b)])
    near = np.rint(ties * b / 2**25)
    spread = random.uniform(1, 2, (2, count)) * 2.0 ** random.integers(-126, 127, (2, count))
    a, b = np.hstack([[whole[0] * whole[1], whole[1]], [near, b], spread]).astype("f4")
    with np.errstate(all="ignore"):
        a = np.where(a / b < 2.0**-125, b, a)
        expected = {"a / b": a / b, "-a / 0.3f": -a / np.float32(0.3), "sqrt(a)": np.sqrt(a)}
    check_bits(dev, expected, a, b, b, [EXACT])


def test_cuda_gets_whole_quotients(dev):
    source = "__global__ void k(int* n) { int i = threadIdx.x; n[i] = 3.0f * (i + 1) / n[i]; }"
    n = np.arange(1, 257, dtype="i4")
    dev.compile(source, language="cuda")["k"](n, grid=1, block=256)
    assert set(n) == {3}
