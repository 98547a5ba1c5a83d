"""Kernels in CUDA C++ beside their twins in OpenCL C, on each device that anydev compiles both for.

python benchmarks/cuda_cpp.py [--target TARGET ...] [--rounds N] [KERNEL ...]

`compile` stands for the compile times, and `shuffle_reduction` for that kernel beside the tree.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import compiling
import pocl
from harness import Row, command_line, find, medians, parse
from portable import geometric_mean, prepare
from problems import problems, shuffling
from run import line

import anydev


class Goals(NamedTuple):
    """The most that CUDA C++ may take, as a multiple of its peer's time."""

    each: float | None = None
    mean: float | None = None
    shuffle: float | None = None
    compiling: float | None = None


GOALS = {
    "host": Goals(each=1.1, shuffle=1.0, compiling=1.5),
    "opencl-cpu-intel": Goals(mean=1.3, compiling=1.5),
    "opencl-gpu-nvidia": Goals(mean=1.3, compiling=1.5),
    "opencl-cpu-pocl": Goals(),
}
_SHUFFLE, _COMPILE, _PEER = "shuffle_reduction", "compile", "OpenCL C"
_ROUNDS = 9


def run(
    targets: Iterable[str] = GOALS, only: Collection[str] = (), rounds: int = _ROUNDS
) -> Iterator[Row]:
    for target in targets:
        if device := find(target):
            goals = GOALS.get(target, Goals())
            yield from _launches(device, target, goals, only, rounds)
            if not only or _COMPILE in only:
                yield from _compiles(device, target, goals.compiling, rounds)


def _launches(
    device: anydev.Device, target: str, goals: Goals, only: Collection[str], rounds: int
) -> Iterator[Row]:
    rows, tree = [], None
    for problem in problems(gpu="gpu" in device.features):
        if problem.name == "reduction":
            tree = problem.in_cuda()
        if not only or problem.name in only:
            times = _turns(prepare(device, problem.in_cuda()), prepare(device, problem), rounds)
            rows.append(Row(f"{problem.name}, CUDA C++", target, _PEER, *times, goals.each))
            yield rows[-1]
    if not only:
        yield geometric_mean(rows, _PEER, goals.mean)
    if tree and (not only or _SHUFFLE in only):
        times = _turns(prepare(device, shuffling(tree)), prepare(device, tree), rounds)
        yield Row(f"{_SHUFFLE}, CUDA C++", target, "the tree, CUDA C++", *times, goals.shuffle)


def _compiles(device: anydev.Device, target: str, goal: float | None, rounds: int) -> Iterator[Row]:
    works: Mapping[str, Callable[[str], Callable[[], float]]] = {
        "100 lines": lambda language: compiling.cold(device, 1, language),
        "saxpy": lambda language: compiling.cold_saxpy(device, language),
    }
    for name, make in works.items():
        times = _turns(make("cuda"), make("opencl-c"), (rounds + 1) // 2)
        yield Row(f"cold compile, {name}, CUDA C++", target, _PEER, *times, goal)


def _turns(
    ours: Callable[[], float], theirs: Callable[[], float], rounds: int
) -> tuple[float, float]:
    times = medians({"ours": ours, "theirs": theirs}, rounds)
    return times["ours"], times["theirs"]


def main() -> None:
    args = parse(
        command_line(__doc__, GOALS, _ROUNDS),
        lambda: [*(problem.name for problem in problems(gpu=False)), _SHUFFLE, _COMPILE],
    )
    for row in run(args.target or GOALS, args.kernels, args.rounds):
        print(line(row), flush=True)


if __name__ == "__main__":
    with pocl.pinned():
        main()
