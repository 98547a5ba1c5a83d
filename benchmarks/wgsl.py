"""OpenCL C on a GPU's Vulkan, beside the same source on `cuda` and WGSL written by hand.

The problems are long ones, since a GPU idles for some 50 µs between two of wgpu's submits.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from harness import Row, find, medians
from portable import geometric_mean, prepare
from problems import GROUP, Problem, problems

_BY_HAND = ("saxpy", "tiled_matmul", "nbody")
_ROUNDS = 5
_ROW = 4096 * GROUP


def run() -> Iterator[Row]:
    vulkan, cuda = find("vulkan-gpu-nvidia"), find("cuda")
    if not (vulkan and cuda):
        return
    rows, by_hand = [], []
    for problem in problems(gpu=True, long=True):
        contenders = {"vulkan": prepare(vulkan, problem), "cuda": prepare(cuda, problem)}
        if problem.name in _BY_HAND:
            contenders["by hand"] = prepare(vulkan, _as_shader(problem))
        times = medians(contenders, _ROUNDS)
        rows.append(Row(problem.name, "vulkan", "cuda", times["vulkan"], times["cuda"]))
        yield rows[-1]
        if "by hand" in times:
            by_hand.append(
                replace(rows[-1], peer="WGSL by hand", theirs=times["by hand"], goal=1.1)
            )
    yield geometric_mean(rows, "cuda", 1.3)
    yield from by_hand


def _as_shader(problem: Problem) -> Problem:
    shader = replace(problem, file="by_hand", suffix=".wgsl")
    if isinstance(problem.size, int) and problem.size > _ROW:
        return replace(shader, size=(_ROW, problem.size // _ROW), own_block=(GROUP, 1))
    return shader
