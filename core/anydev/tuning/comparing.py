"""Decides whether two arrays hold the same result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Data: TypeAlias = NDArray[Any]

_CHUNK = 1 << 16
"""Elements that are compared at once, so that the temporaries stay in the CPU's cache."""
_FEWEST_SIZES = 3
_SHARE_OF_STEP, _LAST_PLACES = 1 / 8, 16
"""An update in place may be off by this much of its step, or else by this many epsilons."""
_FEWEST_TERMS = 8
_LARGEST_RESIDUE = 1 / 64
"""What a sum that cancels may leave, in terms. More would hide a term that is missing."""


@dataclass(frozen=True)
class Tolerance:
    """The caller's `rtol` and `atol`, and whether they hold for integers too."""

    rtol: float | None
    atol: float | None
    integers: bool = False


def precision(dtype: np.dtype[Any]) -> float | None:
    """Return the machine epsilon of a real floating-point type, or None for any other type."""
    if dtype.type.__module__ == "ml_dtypes":
        import ml_dtypes

        return float(ml_dtypes.finfo(dtype).eps) if "float" in dtype.name else None
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else None


def usual_rtol(epsilon: float) -> float:
    """Return the default tolerance. Reordering a long sum can cost about half the digits."""
    return float(epsilon**0.5 / 2)


def fields(data: Data, name: str = "") -> Iterator[tuple[str, Data]]:
    """Split an array into flat arrays of real numbers or bytes. A struct's padding is in none."""
    if data.dtype.names is not None:
        for field in data.dtype.names:
            yield from fields(data[field], f"{name}.{field}")
    elif data.dtype.kind == "c":
        yield name, np.ascontiguousarray(data).reshape(-1).view(data.real.dtype)
    elif data.dtype.kind in "biu" or precision(data.dtype):
        yield name, data.reshape(-1)
    else:
        yield name, _bytes(data)


def has_floats(data: Data) -> bool:
    """Tell whether an array, or any field of it, holds floating-point numbers."""
    return any(precision(part.dtype) for _, part in fields(data.reshape(-1)[:1]))


def identical(first: Data, second: Data) -> bool:
    """Tell whether two arrays have the same bytes."""
    a, b, step = _bytes(first), _bytes(second), 4 * _CHUNK
    return a.size == b.size and all(
        a[at : at + step].tobytes() == b[at : at + step].tobytes() for at in range(0, a.size, step)
    )


def _bytes(data: Data) -> Data:
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)


def typical(values: Data) -> float:
    """Return the median size of the finite numbers that are not zero.

    Each size counts once, so neither outliers nor a filler such as `FLT_MAX` move it.
    """
    with np.errstate(all="ignore"):
        for sample in (values[:: values.size // _CHUNK | 1], values):
            sizes = np.unique(np.abs(sample[sample != 0].astype(np.float64)))
            sizes = sizes[np.isfinite(sizes)]
            if sizes.size >= _FEWEST_SIZES or sample.size == values.size:
                break
    return float(sizes[(sizes.size - 1) // 2]) if sizes.size else 0.0


class Expected:
    """A result that others must match.

    Args:
        after: The result.
        before: What its memory held earlier. Only what the launch wrote sets the tolerance.
    """

    def __init__(self, after: Data, before: Data | None = None) -> None:
        self._after, self._before = after, before
        self._scales: dict[str, tuple[float, float]] = {}

    def _scale(self, field: str, values: Data) -> tuple[float, float]:
        """Return the typical size of what the launch wrote, and how far it moved most elements."""
        if field not in self._scales:
            step = math.inf
            if self._before is not None:
                with np.errstate(all="ignore"):
                    old = dict(fields(self._before))[field]
                    values, old = values[written := values != old], old[written]
                    every = values.size // _CHUNK | 1
                    steps = np.sort(
                        np.abs(values[::every].astype(float) - old[::every].astype(float))
                    )
                if steps.size and np.isfinite(most := steps[steps.size * 9 // 10]):
                    step = float(most)
            self._scales[field] = typical(values), step
        return self._scales[field]

    def mismatch(
        self,
        found: Data,
        tolerance: Tolerance,
        terms: Callable[[], tuple[int, float]] | None = None,
    ) -> str | None:
        """Say where an array of the same shape is outside the tolerance, if it is anywhere.

        Args:
            found: The array.
            tolerance: How far it may be off.
            terms: Returns the length and the typical size of the launch's largest float input.
        """
        if found.dtype == self._after.dtype and identical(found, self._after):
            return None
        for (field, wanted), (_, got) in zip(fields(self._after), fields(found), strict=True):
            for start in range(0, wanted.size, _CHUNK):
                a, b = got[start : start + _CHUNK], wanted[start : start + _CHUNK]
                if a.dtype == b.dtype and a.tobytes() == b.tobytes():
                    continue
                if epsilon := precision(wanted.dtype):
                    wrong = _floats_apart(a, b, epsilon, *self._scale(field, wanted), tolerance)
                    if terms and tolerance.atol is None and tolerance.rtol != 0 and wrong.any():
                        wrong &= ~_cancelled(a, b, epsilon, wanted.size, *terms())
                else:
                    wrong = _integers_apart(a, b, tolerance)
                if wrong.any():
                    at = int(wrong.argmax())
                    element = (start + at) // (wanted.size // self._after.size)
                    index = ", ".join(map(str, np.unravel_index(element, self._after.shape)))
                    return f"{f'[{index}]' if index else ''}{field} is {a[at]!s}, not {b[at]!s}"
        return None


def _floats_apart(
    a: Data, b: Data, epsilon: float, scale: float, step: float, tolerance: Tolerance
) -> Data:
    usual = usual_rtol(epsilon)
    rtol = usual if tolerance.rtol is None else tolerance.rtol
    with np.errstate(all="ignore"):
        kind = b.dtype if b.itemsize >= 4 else np.dtype(np.float32)
        a, b = a.astype(kind, copy=False), b.astype(kind, copy=False)
        allowed = rtol * np.abs(b)
        if tolerance.atol is None:  # an element near zero is a sum that cancelled
            np.maximum(allowed, min(rtol, usual) * scale, out=allowed)
        else:
            allowed += tolerance.atol
        if tolerance.rtol is tolerance.atol is None and step < math.inf:
            # A small step, as in `x += dt * v`, may lie wholly within the tolerance of x.
            least = allowed * (_LAST_PLACES * epsilon / usual)
            allowed = np.minimum(allowed, np.maximum(least, step * _SHARE_OF_STEP))
        close = (np.abs(a - b) <= allowed) & np.isfinite(b)
        wrong: Data = ~close
        if wrong.any():
            wrong &= (a != b) & ~(np.isnan(a) & np.isnan(b))
    return wrong


def _cancelled(a: Data, b: Data, epsilon: float, sums: int, count: int, size: float) -> Data:
    """Find the pairs in which both numbers are only what rounding left of a sum that cancels.

    Such a residue is far smaller than one term. It is also a multiple of the terms' last place, so
    its own last bits are zeros, which tells it from a result that is merely small.
    """
    terms = count // sums
    most = size * min(epsilon * terms, _LARGEST_RESIDUE) if terms >= _FEWEST_TERMS else 0.0
    bits = round(-np.log2(epsilon) * 2 / 3)
    with np.errstate(all="ignore"):
        pair = np.stack([a.astype(np.float64), b.astype(np.float64)])
        short = np.ldexp(np.frexp(pair)[0], bits) % 1 == 0
        return np.asarray(((np.abs(pair) <= most) & short).all(axis=0))


def _integers_apart(a: Data, b: Data, tolerance: Tolerance) -> Data:
    wrong: Data = a != b
    if tolerance.integers and (tolerance.rtol or tolerance.atol) and b.dtype.kind in "iu":
        # Python's integers neither wrap nor round.
        exact = object if b.itemsize == 8 else np.float64
        x, y = a[wrong].astype(exact), b[wrong].astype(exact)
        wrong[wrong] = ~(abs(x - y) <= (tolerance.atol or 0) + (tolerance.rtol or 0) * abs(y))
    return wrong
