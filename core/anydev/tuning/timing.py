"""Times launches on the device, and decides how many runs a choice deserves."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from anydev.tuning.candidates import Candidate

# After this many runs, a choice whose fastest run is this many times the best's time is a loser.
_MARGINS = {1: 3.0, 2: 1.5, 3: 1.25, 5: 1.1}
_RUNS, _MOST_RUNS = 7, 50
_SLOW_RUNS, _SLOW_SECONDS = 3, 0.5
_HICCUP_SECONDS = 0.002
"""Other programs can hold a run up this long, so one that is no longer proves nothing."""
_ENOUGH_SECONDS = 0.01
"""Short kernels are noisy and cheap, so their runs go on for this long."""


def score(runs: Sequence[float]) -> float:
    """Return the lower quartile. Noise mostly adds time, and one lucky run does not move it."""
    return sorted(runs)[len(runs) // 4]


def measure(
    candidate: Candidate, restore: Callable[[], None], best: float, deadline: float
) -> list[float]:
    """Time a launch that has run before, each time from the saved data, until enough is known."""
    runs: list[float] = []
    started, margin = time.perf_counter(), math.inf
    while True:
        restore()
        runs.append(_once(candidate))
        count, now = len(runs), time.perf_counter()
        margin = _MARGINS.get(count, margin)
        slack = _HICCUP_SECONDS if count < 3 else 0.0
        if (
            min(runs) > margin * best + slack
            or now > deadline
            or (count >= _SLOW_RUNS and sum(runs) > _SLOW_SECONDS)
            or (count >= _RUNS and now - started > _ENOUGH_SECONDS)
            or count >= _MOST_RUNS
        ):
            return runs


def _once(candidate: Candidate) -> float:
    context, queue = candidate.context, candidate.queue
    start = context.tracker.record(queue, True)
    candidate.run()
    end = context.tracker.record(queue, True)
    context.wait(queue)
    context.hooks.event_sync(start.handle)
    context.hooks.event_sync(end.handle)
    return max(0.0, float(context.hooks.event_elapsed(start.handle, end.handle)))
