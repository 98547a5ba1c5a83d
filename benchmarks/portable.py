"""OpenCL C on `host` and `cuda`, beside the OpenCL drivers for the same hardware and Numba."""

from __future__ import annotations

import functools
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import compiling
import numpy as np
from harness import Row, find, medians, timed
from problems import Problem, problems

import anydev

KERNELS = Path(__file__).with_name("kernels")
_CPU_PEERS = {"PoCL": "opencl-cpu-pocl", "Intel OpenCL": "opencl-cpu-intel"}
_GPU_PEERS = {"NVIDIA OpenCL": "opencl-gpu-nvidia"}
_ROUNDS = 5


def run() -> Iterator[Row]:
    yield from compare("cuda", _GPU_PEERS, mean_goal=1.0, worst_goal=1.15)
    yield from compare("host", _CPU_PEERS, mean_goal=0.8, worst_goal=1.5)
    yield from compiling.run()
    yield from against_numba()  # last, since its threads complain of every later subprocess


def compare(
    target: str, peers: Mapping[str, str], mean_goal: float, worst_goal: float
) -> Iterator[Row]:
    """Each kernel against the fastest peer on that kernel, and then the geometric mean."""
    ours = find(target)
    found = {name: device for name, wanted in peers.items() if (device := find(wanted))}
    if not ours or not found:
        return
    rows = []
    for problem in problems(gpu="gpu" in ours.features):
        devices = {target: ours, **found}
        times = medians({name: prepare(d, problem) for name, d in devices.items()}, _ROUNDS)
        best = min(found, key=times.__getitem__)
        goal = problem.goal if problem.goal and target == "host" else worst_goal
        rows.append(Row(problem.name, target, best, times[target], times[best], goal))
        yield rows[-1]
    yield geometric_mean(rows, " or ".join(found), mean_goal)


def geometric_mean(rows: Sequence[Row], peer: str, goal: float | None) -> Row:
    ours = statistics.geometric_mean(row.ours for row in rows)
    theirs = statistics.geometric_mean(row.theirs for row in rows)
    work = f"geometric mean of {len(rows)} kernels"
    return replace(rows[0], work=work, peer=peer, ours=ours, theirs=theirs, goal=goal)


@functools.cache
def _module(device: anydev.Device, file: str) -> anydev.Module:
    return device.load(KERNELS / file)


def prepare(device: anydev.Device, problem: Problem) -> Callable[[], float]:
    """Check a kernel's result, and return a function that times one launch of it."""
    kernel = _module(device, problem.file + problem.suffix)[problem.name]
    args = [device.upload(a) if isinstance(a, np.ndarray) else a for a in problem.args]

    def launch(count: int) -> None:
        for _ in range(count):
            kernel(*args, size=problem.size, block=problem.block, shared=problem.shared)
        device.sync()

    launch(1)
    if not problem.is_right(args[0].numpy()):
        where = f"{problem.name} of {problem.file}{problem.suffix}"
        raise AssertionError(f"{where} gives a wrong result on {device.target}")
    return _per_call(launch, 20 if "gpu" in device.features else 4)


def _per_call(repeat: Callable[[int], object], count: int) -> Callable[[], float]:
    """Time several calls in a row, which hides the wait for the last: drivers differ in that."""

    def measure() -> float:
        time.sleep(0.01)  # The last contender's threads may still be spinning.
        return timed(lambda: repeat(count))() / count

    return measure


def against_numba() -> Iterator[Row]:
    if not importlib.util.find_spec("numba"):
        return
    import numba_loops

    host = anydev.device("host")
    for problem in problems(gpu=False):
        if not (loop := getattr(numba_loops, problem.name, None)):
            break
        args = [a.copy() if isinstance(a, np.ndarray) else a for a in problem.args]
        loop(*args)
        if not problem.is_right(args[0]):
            raise AssertionError(f"{problem.name} gives a wrong result with Numba")
        numba = _per_call(lambda n, f=loop, a=args: [f(*a) for _ in range(n)], 4)
        times = medians({"host": prepare(host, problem), "numba": numba}, 5 * _ROUNDS)
        yield Row(problem.name, "host", "Numba prange", times["host"], times["numba"], 1.3)
