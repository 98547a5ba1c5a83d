"""`anydev.tune` beside Kernel Tuner's default search, on a tiled matrix product with 216 choices.

python benchmarks/tuning.py [--size N] [--without-peer]

It needs an NVIDIA GPU, and `pip install kernel_tuner` for the peer. Each tuner runs in a new
process with empty caches, the driver's too. Its time runs from the arrays on the host to the
winner, so it has the device's start and no imports. Both winners are then judged by one long
timing of every choice.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from harness import Row, find, medians

import anydev

SOURCE = Path(__file__).with_name("tuning") / "product.cu"
SPACE = {"BX": [16, 32], "BY": [4, 8, 16], "TM": [1, 2, 4, 8], "TN": [2, 4, 8], "BK": [8, 16, 32]}
SIZE = 2048
_ROUNDS, _LAUNCHES = 3, 4
_CLOSE, _CLOSE_ROUNDS = 1.1, 30

Choice = tuple[int, ...]


def matrices(n: int) -> list[np.ndarray[Any, Any]]:
    a, b = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    return [np.zeros_like(a), a, b]


def build(buffers: list[anydev.Buffer], **choice: int) -> anydev.BoundLaunch:
    n, dev = len(buffers[0]), buffers[0].device
    kernel = dev.load(SOURCE, defines=choice)["product"]
    size = n // choice["TN"], n // choice["TM"]
    return kernel.bind(*buffers, n, size=size, block=(choice["BX"], choice["BY"]))


def with_anydev(n: int) -> dict[str, Any]:
    arrays, tune = matrices(n), anydev.tune
    start = time.perf_counter()
    buffers = [*map(anydev.device("cuda").upload, arrays)]
    best = tune(partial(build, buffers), SPACE)
    seconds = time.perf_counter() - start
    best.launch()
    np.testing.assert_allclose(buffers[0].numpy(), arrays[1] @ arrays[2], atol=0.01)
    valid = sum(trial.reason is None for trial in best.trials)
    return {"seconds": seconds, "choice": best.choice, "valid": valid}


def with_kernel_tuner(n: int) -> dict[str, Any]:
    from kernel_tuner import tune_kernel

    arguments = [*matrices(n), np.int32(n)]
    start = time.perf_counter()
    results, _ = tune_kernel(
        "product", SOURCE.read_text(), (n, n), arguments, SPACE, lang="NVCUDA", quiet=True,
        block_size_names=["BX", "BY"], grid_div_x=["BX", "TN"], grid_div_y=["BY", "TM"],
    )  # fmt: skip
    seconds = time.perf_counter() - start
    timed = [each for each in results if isinstance(each.get("time"), float)]
    best = min(timed, key=lambda each: each["time"])
    return {"seconds": seconds, "choice": {k: int(best[k]) for k in SPACE}, "valid": len(timed)}


def judge(n: int) -> list[tuple[Choice, float]]:
    """Time every choice in turns, and then the close ones for much longer."""
    dev = anydev.device("cuda")
    buffers, stream = [*map(dev.upload, matrices(n))], dev.default_stream

    def measure(launch: anydev.BoundLaunch) -> float:
        launch()  # so that the GPU is busy while the others are queued
        start = stream.record()
        for _ in range(_LAUNCHES):
            launch()
        return stream.record().elapsed_since(start) / _LAUNCHES

    every = {
        choice: partial(measure, build(buffers, **dict(zip(SPACE, choice, strict=True))))
        for choice in product(*SPACE.values())
    }
    times = medians(every, _ROUNDS)
    close = {
        choice: every[choice] for choice in every if times[choice] < _CLOSE * min(times.values())
    }
    return list((times | medians(close, _CLOSE_ROUNDS)).items())


PARTS = {"anydev": with_anydev, "kernel_tuner": with_kernel_tuner, "judge": judge}


def in_new_process(part: str, n: int, folder: str) -> Any:
    caches = {"ANYDEV_CACHE_DIR": f"{folder}/anydev", "CUDA_CACHE_PATH": f"{folder}/driver"}
    done = subprocess.run(
        [sys.executable, __file__, f"--size={n}", f"--part={part}"],
        env={**os.environ, **caches, "ANYDEV_CACHE_READONLY": ""},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def run(n: int = SIZE, peer: bool = True) -> Iterator[Row]:
    if find("cuda") is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        found = {"anydev": in_new_process("anydev", n, folder)}
        again = in_new_process("anydev", n, folder)
        times = {tuple(choice): seconds for choice, seconds in in_new_process("judge", n, folder)}
    if peer and find_spec("kernel_tuner"):
        with tempfile.TemporaryDirectory() as folder:
            found["kernel_tuner"] = in_new_process("kernel_tuner", n, folder)
    print(f"{len(times)} choices, whose median takes {statistics.median(times.values()):.3g} s")
    for name, result in found.items():
        print(f"{name}: {result}")
    for name, result in found.items():
        winner, goal = times[tuple(result["choice"].values())], 1.03 if name == "anydev" else None
        yield Row(
            f"{name}'s winner, {n} x {n}", "cuda", "the best", winner, min(times.values()), goal
        )
    ours = found["anydev"]["seconds"]
    yield Row("tuning in a second process", "cuda", "the first", again["seconds"], ours)
    if theirs := found.get("kernel_tuner"):
        yield Row("tuning with cold caches", "cuda", "Kernel Tuner", ours, theirs["seconds"], 0.5)


def main() -> None:
    from run import line

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=SIZE, help="a multiple of 256")
    parser.add_argument("--without-peer", action="store_true")
    parser.add_argument("--part", choices=PARTS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.size < 1 or args.size % 256:
        parser.error("--size must be a multiple of 256")
    if args.part:
        print(json.dumps(PARTS[args.part](args.size)))
    elif find("cuda") is None:
        parser.error("this benchmark needs an NVIDIA GPU")
    else:
        for row in run(args.size, not args.without_peer):
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
