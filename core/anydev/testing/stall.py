"""Slow work with a known result, to keep a stream busy while a test acts.

Its length decides only how likely a fault is to show. A correct backend passes at any length.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

import anydev

_MEASURABLE_SECONDS = 0.004
_WIDEST = 2**20


@dataclass(frozen=True)
class Pace:
    """A timed launch of `spin`, and the most rounds that the device allows in one launch."""

    rounds: int
    width: int
    seconds: float
    longest_loop: int


def measure(spin: anydev.Kernel, longest_loop: int) -> Pace:
    """Find a launch that is slow enough to time: longer loops first, then more of them."""

    def timed(rounds: int, width: int) -> float:
        state, seconds = spin.device.zeros(width, "uint32"), math.inf
        for _ in range(3):
            start = time.perf_counter()
            spin(state, rounds, width, cover=width)
            state[:1].numpy()
            seconds = min(seconds, time.perf_counter() - start)
        return seconds

    # On a busy machine even an empty launch takes milliseconds.
    measurable = _MEASURABLE_SECONDS + 2 * timed(1, 64)
    rounds, width = min(4096, longest_loop), 64
    while True:
        seconds = timed(rounds, width)
        if seconds > measurable or (rounds, width) == (longest_loop, _WIDEST):
            return Pace(rounds, width, seconds, longest_loop)
        if rounds < longest_loop:
            rounds = min(rounds * 4, longest_loop)
        else:
            width *= 4


class Stall:
    """Work that takes about `seconds`, in as few launches as the device allows.

    Attributes:
        state: The buffer that it works on.
        expected: The value of each of its elements once all that was started has ended.
    """

    def __init__(self, spin: anydev.Kernel, pace: Pace, seconds: float) -> None:
        rounds = max(1, int(pace.rounds * seconds / pace.seconds))
        self._launches = -(-rounds // pace.longest_loop)
        self._rounds = rounds // self._launches
        self._spin = spin
        self.state = spin.device.zeros(pace.width, "uint32")
        self.expected = 0

    def start(self, stream: anydev.Stream | None = None) -> Stall:
        """Queue the work."""
        width = self.state.size
        for _ in range(self._launches):
            self._spin(self.state, self._rounds, width, cover=width, stream=stream)
        self.expected = spun(self.expected, self._rounds * self._launches)
        return self


def spun(value: int, rounds: int) -> int:
    """Compute the result of `spin` on a value, by the closed form of its recurrence."""
    factor, step, modulus = 1664525, 1013904223, 2**32
    power = pow(factor, rounds, modulus * (factor - 1))
    return (power * value + (power - 1) // (factor - 1) * step) % modulus
