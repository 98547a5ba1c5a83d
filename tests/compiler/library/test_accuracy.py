"""Each scalar math function on many arguments, against a reference with more precision.

`pytest -s` prints the largest errors. ANYDEV_TEST_EXHAUSTIVE=1 tries many more arguments.
"""

from dataclasses import replace

import numpy as np
import pytest
from compiler.library import references as ref
from compiler.library.calls import EXHAUSTIVE, check, has, inputs_for
from compiler.library.catalogue import MATH, Builtin, scalars

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile
from anydev_host.systems import architecture

# Their references run in Python, one value at a time, so they get fewer arguments.
SLOW = {"erf", "erfc", "tgamma", "lgamma", "lgamma_r", "fma", "remainder", "remquo"}


def need_type(dev, element):
    if not has(dev, element):
        pytest.skip(f"this device has no {element}")


@pytest.mark.parametrize("slow", [False, True], ids=["quick", "slow"])
@pytest.mark.parametrize("element", ["half", "float", "double"])
def test_within_the_specified_bounds(dev, element, slow):
    need_type(dev, element)
    chosen = scalars([each for each in MATH if (each.name in SLOW) == slow], element)
    rows = (512 if slow else 2048) * (64 if EXHAUSTIVE else 1)
    check(dev, chosen, [inputs_for(overload, rows) for overload in chosen])


class Baseline:
    """The host, running code for any CPU of its architecture. On x86-64 that has no FMA."""

    def __getattr__(self, name):
        return getattr(anydev.device("host"), name)

    def compile(self, text, options):
        source = Source(language="opencl-c", data=text.encode(), options=tuple(options))
        format = Format("cpu-object", architecture(), frozenset({"fp16", "fp64"}))
        return self.load(anydev_compile(source, format).data)


@pytest.mark.parametrize("element", ["float", "double"])
def test_within_the_bounds_on_a_baseline_cpu(element):
    needing_fma = {"sin", "cos", "tan", "pow", "rootn", "fmod", "exp", "log"}
    chosen = scalars([each for each in MATH if EXHAUSTIVE or each.name in needing_fma], element)
    rows = 32768 if EXHAUSTIVE else 2048
    check(Baseline(), chosen, [inputs_for(overload, rows) for overload in chosen])


@pytest.mark.parametrize("element", ["float", "double"])
def test_powers_near_overflow(dev, element):
    """Here an error in the logarithm is multiplied by the most."""
    need_type(dev, element)
    [power] = scalars([each for each in MATH if each.name == "pow"], element)
    dtype, random = np.dtype({"float": "f4", "double": "f8"}[element]), np.random.default_rng(1)
    x = random.uniform(0.6, 1.5, (8192, 1)).astype(dtype)
    y = (random.uniform(-1, 1, x.shape) * np.finfo(dtype).maxexp / np.log2(x)).astype(dtype)
    check(dev, [power], [[x, y]])


def test_relaxed_math_stays_close(dev):
    names = {"sin", "cos", "tan", "sincos", "exp", "exp10", "log", "pow", "powr", "sqrt", "rsqrt"}
    relaxed = [replace(b, ulps=256, inputs=(0.01, 1.5), scale=1) for b in MATH if b.name in names]
    chosen = scalars(relaxed, "float")
    check(dev, chosen, [inputs_for(each, 1024) for each in chosen], ["-cl-fast-relaxed-math"])


@pytest.mark.parametrize("options", [[], ["-cl-fp32-correctly-rounded-divide-sqrt"]], ids=str)
def test_division_and_roots(dev, options):
    division = Builtin("DIVIDE", "T T T", ref.divide)
    root = Builtin("sqrt", "T T", lambda x, dtype: np.sqrt(x.astype(dtype)))
    chosen = scalars([division, root], "double") if has(dev, "double") else []
    loosened = [replace(division, ulps=2.5), replace(root, ulps=3)]
    chosen += scalars([division, root] if options else loosened, "float")
    inputs = [inputs_for(overload, 16384) for overload in chosen]
    check(dev, chosen, inputs, [*options, "-DDIVIDE(x,y)=x/y"])


WHOLE = {
    "exp2(i)": lambda i: 2**i,
    "log2((T)(1 << n))": lambda i: i,
    "pow(2, i)": lambda i: 2**i,
    "pow(3, fmod(i, 13))": lambda i: 3 ** (i % 13),
    "pow(10, fmod(i, 7))": lambda i: 10 ** (i % 7),
    "pow(-i, 3)": lambda i: -(i**3),
    "pown((T)-2, n)": lambda i: (-2) ** i,
    "sqrt(i * i)": lambda i: i,
    "exp(trunc(i / 99)) + cos(trunc(i / 99))": lambda i: 2,
}


@pytest.mark.parametrize(("element", "dtype"), [("float", "f4"), ("double", "f8")])
def test_results_that_people_expect_to_be_exact(dev, element, dtype):
    """The bounds would allow an error, but kernels convert such results to integers."""
    need_type(dev, element)
    body = "".join(f"out[{31 * row} + n] = {each};" for row, each in enumerate(WHOLE))
    source = f"kernel void k(global T* out) {{ int n = get_global_id(0); T i = n; {body} }}"
    out = np.zeros((len(WHOLE), 31), dtype)
    dev.compile(source, defines={"T": element})["k"](out, size=31)
    expected = {name: [function(i) for i in range(31)] for name, function in WHOLE.items()}
    assert dict(zip(WHOLE, out.tolist(), strict=True)) == expected


def test_an_angle_past_a_quarter_of_pi_keeps_the_low_bits_of_pi():
    """The bound is 5 ulps, but PyOpenCL's tests leave less than 2 for a float."""
    x = np.linspace(1, 10, 2**18, dtype="f4")
    found, exact = x.copy(), np.arctan(x.astype("f8"))
    source = "kernel void k(global float* p) { p[get_global_id(0)] = atan(p[get_global_id(0)]); }"
    anydev.device("host").compile(source)["k"](found, size=x.size)
    assert np.abs(found - exact).max() < 1.45e-7
