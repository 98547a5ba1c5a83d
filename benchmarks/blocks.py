"""The automatic block of each 2-D kernel, beside the best block of a sweep."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Row, find, medians, timed
from portable import KERNELS
from problems import Problem, problems

import anydev

Block = tuple[int, int] | None
_TARGETS = ("cuda", "opencl-gpu-nvidia", "host", "opencl-cpu-pocl", "opencl-cpu-intel")
_ANY_BLOCK = ("stencil", "strided_stencil", "naive_matmul", "mandelbrot")
"""The other 2-D kernels have tiles in local memory, which fix their block."""
_FINALISTS, _ROUNDS, _GOAL = 4, 7, 1.15
_TURN = 0.005
"""The seconds for which a finalist runs in each round."""


def run() -> Iterator[Row]:
    for target in _TARGETS:
        if device := find(target):
            yield from on_device(device, target)


def on_device(device: anydev.Device, target: str) -> Iterator[Row]:
    for problem in _problems("gpu" in device.features):
        yield _compare(device, target, problem)
        if target == "cuda":
            yield _compare(device, target, problem.in_cuda())


@functools.lru_cache(maxsize=1)
def _problems(gpu: bool) -> list[Problem]:
    every = {each.name: each for each in problems(gpu) if not isinstance(each.size, int)}
    tiled = every["transpose"]
    plain = (
        Problem("transposes", name, tiled.args, tiled.size, tiled.is_right)
        for name in ("transpose_writes", "transpose_reads")
    )
    return [*map(every.__getitem__, _ANY_BLOCK), *plain]


def _sweep(problem: Problem, most: int, gpu: bool) -> list[Block]:
    """Every shape of a few sizes. CPUs get fewer, since PoCL compiles for each."""
    assert not isinstance(problem.size, int)
    width, height = problem.size
    counts = (n for n in ((64, 128, 256, 512, 1024) if gpu else (256, 1024)) if n <= most)
    blocks = [(n >> bits, 1 << bits) for n in counts for bits in range(n.bit_length())]
    return [(x, y) for x, y in blocks if not width % x and not height % y]


def _compare(device: anydev.Device, target: str, problem: Problem) -> Row:
    kernel = device.load(KERNELS / (problem.file + problem.suffix))[problem.name]
    args: list[Any] = [device.upload(a) if isinstance(a, np.ndarray) else a for a in problem.args]
    gpu = "gpu" in device.features

    def launch(block: Block, count: int) -> None:
        for _ in range(count):
            kernel(*args, cover=problem.size, block=block)
        device.sync()

    def race(blocks: list[Block], count: int, rounds: int) -> dict[Block, float]:
        times = medians(
            {str(b): timed(functools.partial(launch, b, count)) for b in blocks}, rounds
        )
        return {block: times[str(block)] / count for block in blocks}

    launch(None, 1)
    if not problem.is_right(args[0].numpy()):
        raise AssertionError(f"{problem.name} gives a wrong result on {device.target}")
    most = kernel.resources.max_threads or device.limits.max_threads
    heats = race(_sweep(problem, most, gpu), 1, 1 if gpu else 2)
    finalists = sorted(heats, key=heats.__getitem__)[:_FINALISTS]
    count = max(1, int(_TURN / heats[finalists[0]]))
    times = race([None, *finalists], count, _ROUNDS)
    best = min(finalists, key=times.__getitem__)
    work = f"automatic block, {problem.name}{problem.suffix}"
    return Row(work, target, f"block={best}", times[None], times[best], _GOAL)
