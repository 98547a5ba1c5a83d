"""What the builtins mean, computed exactly or with spare precision.

Floating arguments arrive as long doubles and integers as Python's, in arrays of one row for each
work-item. A masked result is one that the specification leaves open.
"""

from fractions import Fraction

import mpmath
import numpy as np

WIDE = np.longdouble
PI = WIDE("3.14159265358979323846264338327950288")


def each(function, otype=object):
    return np.vectorize(function, otypes=[otype])


def unless(undefined, value):
    return np.ma.masked_array(*np.broadcast_arrays(value, undefined))


def precise(function, fallback):
    """An mpmath function. `fallback` gives the result for special arguments, or else None."""

    def call(x):
        if (special := fallback(x)) is not None:
            return special
        with mpmath.workprec(90):
            result = function(mpmath.mpf(float(x)))
            if not -5000 < mpmath.mag(result) < 5000:
                return float(result)
            return WIDE(mpmath.nstr(result, 24))

    return each(call, WIDE)


def _is_pole(x):
    return x <= 0 and x == np.floor(x)


erf = precise(mpmath.erf, lambda x: None if 0 < abs(x) < 9 else np.clip(x, -1, 1))
erfc = precise(mpmath.erfc, lambda x: None if abs(x) < 30 else 1 - np.sign(x))
lgamma = precise(
    lambda x: mpmath.loggamma(x).real,
    lambda x: np.inf if _is_pole(x) else None if np.isfinite(x) else x,
)
tgamma = precise(
    mpmath.gamma,
    lambda x: 1 / x if x == 0 else np.nan if _is_pole(x) else None if x < 1e4 else x * np.inf,
)


def lgamma_r(x):
    sign = np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1)
    return lgamma(x), unless(~np.isfinite(x), np.where(each(_is_pole, bool)(x), 0, sign))


def sqrt(x, dtype):
    """A double's root must be correctly rounded, and going through a long double rounds twice."""
    return np.sqrt(x.astype(dtype) if dtype == np.float64 else x)


def divide(x, y, dtype):
    return x.astype(dtype) / y.astype(dtype) if dtype == np.float64 else x / y


def sinpi(x):
    turn = np.fmod(abs(x), 2)
    half_turn = turn % 1
    size = np.sin(PI * np.minimum(half_turn, 1 - half_turn))
    return np.where(turn > 1, -size, size) * np.copysign(1, x)


def cospi(x):
    return sinpi(np.fmod(abs(x), 2) + 0.5) + 0


def power(x, y):
    """glibc's powl takes an exponent of -2**63 for odd. Twice that has the same true results."""
    return x ** np.where(y == -(2.0**63), 2 * y, y)


def powr(x, y):
    invalid = (x < 0) | np.isnan(x + 0 * np.sign(y)) | (x == 1) & np.isinf(y)
    return np.where(invalid | (y == 0) & ((x == 0) | np.isinf(x)), np.nan, power(abs(x), y))


def rootn(x, n):
    n = n.astype(WIDE)
    size = abs(x) ** (1 / n)
    return np.where(n % 2 == 1, np.copysign(size, x), np.where((n == 0) | (x < 0), np.nan, size))


def _exact(x):
    return Fraction(*x.as_integer_ratio())


def _widened(fraction):
    """Rounds to odd, so that rounding again to a double is as good as rounding once."""
    if not fraction:
        return WIDE(0)
    shift = 62 - fraction.numerator.bit_length() + fraction.denominator.bit_length()
    whole, rest = divmod(abs(fraction) * Fraction(2) ** shift, 1)
    return np.ldexp(WIDE(np.uint64(whole | bool(rest))), -shift) * (1 if fraction > 0 else -1)


def _fma(x, y, z):
    if not np.isfinite(x * y + z) or x * y == 0:
        return x * y + z
    return _widened(_exact(x) * _exact(y) + _exact(z))


def _remquo(x, y):
    if not np.isfinite(x) or np.isnan(y) or y == 0:
        return np.nan, 0
    if np.isinf(y):
        return x, 0
    quotient = round(_exact(x) / _exact(y))
    rest = _widened(_exact(x) - quotient * _exact(y))
    return rest if rest else np.copysign(0, x), abs(quotient) % 128 * (1 if quotient > 0 else -1)


fma = each(_fma, WIDE)
remquo = np.vectorize(_remquo, otypes=[WIDE, object])


def either_zero(x, y, value):
    """Between 0 and -0, a maximum or a minimum may be either."""
    return unless((x == 0) & (y == 0), value)


def by_magnitude(x, y, x_wins, y_wins, tie):
    return either_zero(x, y, np.where(x_wins, x, np.where(y_wins, y, tie)))


def fract(x, dtype):
    part = np.minimum(x - np.floor(x), 1 - np.finfo(dtype).epsneg)
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), part), np.floor(x)


def frexp(x):
    fraction, exponent = np.frexp(x)
    return fraction, np.where(np.isfinite(x), exponent, 0)


def logb(x):
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), np.frexp(x)[1] - 1, abs(x)))


def ilogb(x):
    # Each implementation chooses its FP_ILOGB0 and FP_ILOGBNAN.
    return unless(np.isnan(x) | (x == 0), np.where(np.isinf(x), 2**31 - 1, np.frexp(x)[1] - 1))


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return unless(high - low < 0.5, t * t * (3 - 2 * t))


def length(p):
    return np.sqrt((p * p).sum(1, keepdims=True))


def normalize(p):
    infinite = np.isinf(p).any(1, keepdims=True) & ~np.isnan(p).any(1, keepdims=True)
    p = np.where(infinite, np.copysign(np.isinf(p), p), p)
    return np.where(length(p) == 0, p, p / length(p))


def cross(a, b):
    return np.pad(np.cross(a[:, :3], b[:, :3]), [(0, 0), (0, a.shape[1] - 3)])


def bit_count(dtype):
    return 8 * dtype.itemsize


def saturate(x, dtype):
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max)


def rotate(x, count, dtype):
    x, count = x % 2 ** bit_count(dtype), count % bit_count(dtype)
    return x << count | x >> bit_count(dtype) - count


def bitselect(a, b, mask, dtype):
    a, b, mask = (x.astype(dtype).view(f"u{dtype.itemsize}") for x in (a, b, mask))
    return (a & ~mask | b & mask).view(dtype)


def select(a, b, condition, dtype):
    top_bit = (condition >> bit_count(dtype) - 1) & 1
    return np.where(condition != 0 if a.shape[1] == 1 else top_bit == 1, b, a)


def shuffle(*arguments):
    source = np.hstack(arguments[:-1])
    return np.take_along_axis(source, (arguments[-1] % source.shape[1]).astype(int), 1)


def narrowed(x, dtype):
    """NumPy would take a long double to a half through a float, and round twice."""
    return (x.astype(np.float64) if dtype == np.float16 else x).astype(dtype)


def to_floating(x, destination, mode):
    x = x if x.dtype == WIDE else each(lambda n: WIDE(str(n)), WIDE)(x)
    nearest = narrowed(x, destination)
    up, down = (np.nextafter(nearest, destination.type(end)) for end in (np.inf, -np.inf))
    ceiling, floor = np.where(nearest < x, up, nearest), np.where(nearest > x, down, nearest)
    choices = {"_rtp": ceiling, "_rtn": floor, "_rtz": np.where(x < 0, ceiling, floor)}
    return choices.get(mode, nearest)


def to_integer(x, destination, mode, saturated):
    if x.dtype != WIDE:
        return saturate(x, destination) if saturated else x
    rounded = {"_rte": np.rint, "_rtp": np.ceil, "_rtn": np.floor}.get(mode, np.trunc)(x)
    whole = each(int)(np.clip(np.nan_to_num(rounded), -1e30, 1e30))
    limited = saturate(whole, destination)
    return limited if saturated else unless((limited != whole) | np.isnan(x), limited)
