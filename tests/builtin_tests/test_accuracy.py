"""Each scalar math function on many arguments, against a reference with more precision.

`pytest -s` prints the largest errors. ANYDEV_TEST_EXHAUSTIVE=1 tries many more arguments.
"""

from dataclasses import replace

import numpy as np
import pytest
from builtin_tests.calls import EXHAUSTIVE, bound, call, complaint, errors, inputs_for
from builtin_tests.catalogue import MATH, overloads

# Their references run in Python, one value at a time.
SLOW = {"erf", "erfc", "tgamma", "lgamma", "lgamma_r", "fma", "mad", "remainder", "remquo"}


def check(dev, chosen, inputs, options=()):
    wrong = []
    for overload, arrays, results in zip(
        chosen, inputs, call(dev, chosen, inputs, options), strict=True
    ):
        for actual, expected in zip(results, overload.expected(arrays), strict=True):
            error = errors(overload, actual, expected)
            if bound(overload, actual):
                print(f"{overload}: {error.max():.2f} of {bound(overload, actual)} ulps")
            if error.max() > bound(overload, actual):
                wrong.append(complaint(overload, arrays, actual, expected, error))
    assert not wrong, "\n".join(wrong)


def scalars(builtins, element):
    scalar = [
        replace(each, widths=(1,), types=(element,)) for each in builtins if element in each.types
    ]
    return [each for each in overloads(scalar) if each.space in ("", "private")]


@pytest.mark.parametrize("slow", [False, True], ids=["quick", "slow"])
@pytest.mark.parametrize("element", ["half", "float", "double"])
def test_within_the_specified_bounds(dev, element, slow):
    chosen = scalars([each for each in MATH if (each.name in SLOW) == slow], element)
    rows = (2048 if slow else 8192) * (32 if EXHAUSTIVE else 1)
    check(dev, chosen, [inputs_for(overload, rows) for overload in chosen])


@pytest.mark.parametrize("element", ["float", "double"])
def test_powers_near_overflow(dev, element):
    """Here an error in the logarithm is multiplied by the most."""
    [power] = scalars([each for each in MATH if each.name == "pow"], element)
    dtype, random = np.dtype({"float": "f4", "double": "f8"}[element]), np.random.default_rng(1)
    x = random.uniform(0.6, 1.5, (32768, 1)).astype(dtype)
    y = (random.uniform(-1, 1, x.shape) * np.finfo(dtype).maxexp / np.log2(x)).astype(dtype)
    check(dev, [power], [[x, y]])


def test_relaxed_math_stays_close(dev):
    names = {"sin", "cos", "tan", "sincos", "exp", "exp10", "log", "pow", "powr", "sqrt", "rsqrt"}
    relaxed = [replace(b, ulps=256, inputs=(0.01, 1.5), scale=1) for b in MATH if b.name in names]
    chosen = scalars(relaxed, "float")
    check(dev, chosen, [inputs_for(each, 1024) for each in chosen], ["-cl-fast-relaxed-math"])


@pytest.mark.parametrize(("element", "dtype"), [("float", "f4"), ("double", "f8")])
def test_results_that_people_expect_to_be_exact(dev, element, dtype):
    """The bounds would allow an error, but kernels convert such results to integers."""
    out = np.zeros((8, 5), dtype)
    dev.compile(
        """kernel void exact(global T* out) {
            int i = get_global_id(0), two = 1 << i;
            out += 5 * i;
            out[0] = exp2((T)i) - two;
            out[1] = log2((T)two) - i;
            out[2] = pow((T)2, (T)i) - two;
            out[3] = pown((T)-2, i) - (i & 1 ? -two : two);
            out[4] = exp((T)(i / 8)) + cos((T)(i / 8)) - 2;
        }""",
        defines={"T": element},
    )["exact"](out, size=8)
    assert not out.any()
