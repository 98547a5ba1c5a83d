"""Finds out whether an array that a launch seems to leave alone holds its answer already.

A choice could skip its work on such an array unnoticed. But the array may as well be an input, so
the test changes only a few elements, by as little as it can, and sees if the launch mends them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from anydev.tuning import comparing
from anydev.tuning.comparing import Data

_SAMPLE, _NUDGED = 1 << 12, 64
_SHARE = 8
"""An array is in doubt if one in this many of its elements stays nearly as it was."""


def is_overwritten(
    before: Data, after: Data, launch_from: Callable[[Data], Data], integers: bool
) -> bool:
    """Tell whether a launch stores values that an array had already.

    Args:
        before: What the array held.
        after: What the launch left in it.
        launch_from: Launches again with other contents in the array, and returns the result.
        integers: Try an array of integers too. They may steer loops, or index other arrays.
    """
    if before.dtype.names is not None:
        return False
    trial = before.copy()
    start, wanted = _numbers(trial), _numbers(after)
    places = np.arange(0, start.size, start.size // _SAMPLE | 1)
    if (wanted[places] != 0).sum() < _NUDGED:
        places = np.flatnonzero(wanted != 0)
    places = places[wanted[places] != 0]
    with np.errstate(all="ignore"):
        if epsilon := comparing.precision(start.dtype):
            old, new = (each[places].astype(np.float64) for each in (start, wanted))
            near = np.abs(new - old) <= comparing.usual_rtol(epsilon) * np.abs(new)
            if near.sum() * _SHARE < near.size:
                return False
            places, lower = places[near], (old[near] * (1 - 2 * epsilon)).astype(start.dtype)
        elif integers and start.dtype.kind in "biu" and comparing.identical(before, after):
            places, lower = _lower_integers(start, places)
        else:
            return False
    step = max(1, places.size // _NUDGED)
    places, lower = places[::step], lower[::step]
    differs = lower != wanted[places]
    if not differs.any():
        return False
    start[places] = lower
    return bool((differs & (_numbers(launch_from(trial))[places] == wanted[places])).any())


def _numbers(data: Data) -> Data:
    """View a contiguous array as flat real numbers."""
    return next(comparing.fields(data))[1]


def _lower_integers(values: Data, places: Data) -> tuple[Data, Data]:
    """Pick smaller values. A neighbour's keeps indices in range, and sorted offsets sorted."""
    own, neighbours = values[places], values[np.maximum(places - 1, 0)]
    if (usable := (neighbours >= 0) & (neighbours < own)).any():
        return places[usable], neighbours[usable]
    usable = (own > 0) & (own.astype(np.float64) < 2**31)  # which leaves out addresses
    return places[usable], (own[usable].astype(np.int64) - 1).astype(values.dtype)
