"""What is known of the choices so far, and which to try next."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Iterator
from itertools import islice

from anydev.tuning.records import Row
from anydev.tuning.space import Space
from anydev.tuning.timing import score

SKIPPED = "build returned None"

_MOST_FAILURES, _MOST_SKIPS = 20, 10_000
"""How long a search with a budget looks for its first valid choice, in order and then at random."""
_RANDOM_START = 8
_FINALISTS, _CLOSE = 8, 1.08
_RUNNERS_UP, _NEAR = 3, 1.3


class Standings:
    """The choices that were timed or dropped, by their numbers.

    Attributes:
        best: The least time so far.
        hints: Choices for a search with a budget to try early.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.runs: dict[int, list[float]] = {}
        self.reasons: dict[int, str] = {}
        self.best = math.inf
        self.hints: list[int] = []
        self._failures = 0

    @property
    def tried(self) -> int:
        """How many choices were timed or dropped."""
        return len(self.runs) + len(self.reasons)

    def add(self, number: int, runs: list[float]) -> None:
        """Note more timed runs of a choice."""
        self.runs.setdefault(number, []).extend(runs)
        self.best = min(self.best, score(self.runs[number]))

    def drop(self, number: int, reason: str) -> None:
        """Take a choice out of the search, even if it was timed before."""
        self.runs.pop(number, None)
        self.reasons[number] = reason
        self._failures += reason != SKIPPED

    def ranked(self) -> list[int]:
        """List the valid choices, fastest first."""
        return sorted(self.runs, key=lambda number: score(self.runs[number]))

    def close(self) -> list[int]:
        """List the leader, and then the choices that might beat it."""
        ranked = self.ranked()[:_FINALISTS]
        return [
            number
            for place, number in enumerate(ranked)
            if min(self.runs[number])
            <= score(self.runs[ranked[0]]) * (_NEAR if place < _RUNNERS_UP else _CLOSE)
        ]

    def doubtful(self) -> list[int]:
        """List the losers whose times the noise of this search could explain."""
        spreads = sorted(
            run / usual
            for runs in self.runs.values()
            if len(runs) > 2 and (usual := score(runs))
            for run in runs
        )
        noise, close = spreads[len(spreads) * 19 // 20] if spreads else 1.0, self.close()
        losers = (number for number in self.ranked() if number not in close)
        return [number for number in losers if min(self.runs[number]) <= self.best * noise]

    def rows(self) -> list[Row]:
        """Sum up each choice, in the order of the space."""
        timed = [(n, score(runs), len(runs), None) for n, runs in self.runs.items()]
        return sorted([*timed, *((n, None, 0, reason) for n, reason in self.reasons.items())])

    def order(self, deadline: float) -> Iterator[int]:
        """Yield each choice to try once. With a deadline, sample after the first valid one."""
        size, first = self._space.size, 0
        while first < size and (deadline == math.inf or not (self.runs or self._is_stuck(1))):
            if first not in self.reasons:
                yield first
            first += 1
        given: set[int] = set()
        for number in self._sample() if first < size else ():
            if not self.runs and self._is_stuck(2) and time.perf_counter() > deadline:
                return
            if number >= first and number not in given and number not in self.reasons:
                given.add(number)
                yield number

    def _is_stuck(self, times: int) -> bool:
        return self._failures >= times * _MOST_FAILURES or len(self.reasons) >= times * _MOST_SKIPS

    def _sample(self) -> Iterator[int]:
        """Yield random choices, and in turn with them the neighbours of the best so far."""
        draw, centre, near = random.Random(0), None, iter(self.hints)
        for number in self._space.shuffled(draw):
            yield number
            if len(self.runs) >= _RANDOM_START and self.best != centre:
                centre, near = self.best, iter(self._space.near(self.ranked()[0], draw))
            yield from islice(near, 2)
