"""What the benchmarks share: a result's record, timing beside a peer, and their options."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import anydev


@dataclass(frozen=True)
class Row:
    """One comparison. The goal is on `ours / theirs`."""

    work: str
    target: str
    peer: str
    ours: float
    theirs: float
    goal: float | None = None
    unit: str = "seconds"  # or "bytes"

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def met(self) -> bool | None:
        return None if self.goal is None else self.ratio <= self.goal


def find(target: str) -> anydev.Device | None:
    """Return a target's first device, or None where this machine has none."""
    return next(iter(anydev.devices(target)), None)


def timed(work: Callable[[], object]) -> Callable[[], float]:
    """Make a function that does some work and returns the seconds that it took."""

    def measure() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return measure


def medians(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Take turns, so that a noisy moment hits all alike. A first round warms up and is dropped."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, measure in contenders.items():
            times[name].append(measure())
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def command_line(
    description: str | None, targets: Iterable[str], rounds: int, kernels: str = ""
) -> argparse.ArgumentParser:
    """Make a parser for the kernels, targets and rounds to run. `kernels` is their help text."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=kernels)
    parser.add_argument("--target", action="append", help=f"default: {', '.join(targets)}")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


def parse(
    parser: argparse.ArgumentParser, kernels: Callable[[], Collection[str]]
) -> argparse.Namespace:
    """Read and check those options. `kernels` lists the known names, which may take a while."""
    args = parser.parse_args()
    if args.kernels and (unknown := set(args.kernels) - set(known := kernels())):
        parser.error(f"no kernel {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if absent := [target for target in args.target or () if not find(target)]:
        parser.error(f"this machine has no {', '.join(absent)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args
