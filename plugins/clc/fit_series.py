"""Derives the polynomials of the library's math functions, and writes `library/cpu/series.cl`.

Run it with mpmath installed, after changing a degree or a range below.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

mp.mp.dps = 100
OUTPUT = Path(__file__).parent / "anydev_clc/library/cpu/series.cl"
PRECISION = {"float": 24, "double": 53}
Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Series:
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    degrees: dict[str, int]
    # How much an error in the polynomial matters to the function that uses it.
    weight: Function = abs


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def scaled_erfc(u: Any) -> Any:
    a = 2 / (u + 0.5) - 2
    return mp.erfc(a) * mp.exp(a * a) / (u + 0.5)


def stirling_tail(s: Any) -> Any:
    return mp.loggamma(s) - (s - 0.5) * mp.log(s) + s - mp.log(2 * mp.pi) / 2


SERIES = [
    Series("exp", "(e^x - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2,
           -0.348, 0.348, {"float": 4, "double": 10}),
    Series("log", "(log(1 + x) - x) / x^2", lambda x: (mp.log1p(x) - x) / x**2,
           -0.293, 0.4143, {"float": 8}),
    Series("atanh", "(2 atanh(s) - 2 s - 2/3 s^3) / s^5, where x = s^2",
           of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
           0, 0.0295, {"float": 2, "double": 6}, lambda z: z * z),
    Series("sinh", "(sinh(s) - s) / s^3, where x = s^2",
           of_square(lambda s: (mp.sinh(s) - s) / s**3), 0, 1, {"float": 3, "double": 6}),
    Series("tanh", "(tanh(s) - s) / s^3, where x = s^2",
           of_square(lambda s: (mp.tanh(s) - s) / s**3), 0, 0.391, {"float": 4}),
    Series("sin", "(sin(s) - s) / s^3, where x = s^2",
           of_square(lambda s: (mp.sin(s) - s) / s**3), 0, 0.64, {"float": 2, "double": 5}),
    Series("cos", "(cos(s) - 1 + s^2 / 2) / s^4, where x = s^2",
           of_square(lambda s: (mp.cos(s) - 1 + s**2 / 2) / s**4),
           0, 0.64, {"float": 2, "double": 5}, lambda z: z * z),
    Series("asin", "(asin(s) - s) / s^3, where x = s^2",
           of_square(lambda s: (mp.asin(s) - s) / s**3), 0, 0.25, {"float": 4, "double": 11}),
    Series("atan", "(atan(s) - s) / s^3, where x = s^2",
           of_square(lambda s: (mp.atan(s) - s) / s**3), 0, 1, {"float": 7, "double": 18}),
    Series("erf", "erf(s) / s - 1, where x = s^2",
           of_square(lambda s: mp.erf(s) / s - 1), 0, 1, {"float": 5, "double": 11}, lambda z: 1),
    Series("erfc_log2", "log2(erfc(1 + x))", lambda x: mp.log(mp.erfc(1 + x), 2),
           0, 3, {"float": 6}, lambda x: mp.erfc(1 + x) + 1e-6),
    Series("erfc_scaled", "erfc(a) e^(a^2) / t, where t = 2 / (2 + a) = x + 1/2", scaled_erfc,
           -0.433, 0.5, {"float": 10, "double": 25}, lambda u: 1 / scaled_erfc(u)),
    Series("gamma", "(1 / gamma(1 + x) - 1) / x", lambda x: (mp.rgamma(1 + x) - 1) / x,
           -0.5, 0.5, {"float": 7, "double": 15}, lambda x: 1),
    Series("stirling", "s (lgamma(s) - (s - 1/2) log(s) + s - log(2 pi) / 2), where x = 1 / s^2",
           of_square(lambda t: stirling_tail(1 / t) / t), 0, 0.0121, {"float": 1, "double": 5},
           mp.sqrt),
]  # fmt: skip


def fit(series: Series, degree: int, bits: int) -> tuple[list[Any], Any]:
    """Weighted least squares at Chebyshev nodes, which is close to the minimax polynomial.

    Each coefficient is rounded in turn, and the higher ones are fitted again to make up for it.
    """
    count = 4 * degree + 20
    middle, radius = (series.high + series.low) / 2, (series.high - series.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    rest = mp.matrix([series.function(x) * series.weight(x) for x in nodes])
    coefficients = []
    for first in range(degree + 1):
        powers = range(first, degree + 1)
        basis = mp.matrix([[x**power * series.weight(x) for power in powers] for x in nodes])
        best = mp.lu_solve(basis.T * basis, basis.T * rest)[0]
        with mp.workprec(bits):
            coefficients.append(+best)
        rest -= basis.column(0) * coefficients[-1]
    return coefficients, mp.norm(rest, mp.inf)


def definition(series: Series, element: str) -> str:
    coefficients, error = fit(series, series.degrees[element], PRECISION[element])
    digits = 9 if element == "float" else 17
    highest, *others = (f"{float(c):.{digits - 1}e}" for c in reversed(coefficients))
    return "\n".join(
        [
            f"/* {series.meaning}; weighted error {float(error):.1e} */",
            f"FOR({element}) T {series.name}_series(T x) {{",
            f"    T p = {highest};",
            *(f"    p = p * x + {coefficient};".replace("+ -", "- ") for coefficient in others),
            "    return p;",
            "}",
        ]
    )


if __name__ == "__main__":
    parts = [definition(series, element) for series in SERIES for element in series.degrees]
    OUTPUT.write_text("\n\n".join(["/* Written by plugins/clc/fit_series.py. */", *parts]) + "\n")
