"""`kernel.specialize` beside the same values given by `-D`, and beside the plain kernel.

python benchmarks/specializing.py [--target TARGET ...] [--language cl|cu] [--rounds N] [KERNEL ...]

`calls` stands for the time of asking again for the same values, and of a launch.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pocl
from harness import Row, command_line, find, medians, parse, timed
from run import line

import anydev

Array = np.ndarray[Any, Any]

KERNELS = Path(__file__).with_name("specializing")
LANGUAGES = {"cl": "OpenCL C", "cu": "CUDA C++"}
GOALS: dict[str, float | None] = {
    "host": 1.05,
    "cuda": 1.05,
    **dict.fromkeys(("opencl-gpu", "opencl-cpu-intel", "opencl-cpu-pocl", "sycl")),
}
"""The most that a specialised kernel may take, as a multiple of its `-D` twin's time."""
_NAMES = ("stencil", "polynomial", "batched_product", "convolution", "nbody", "transpose")
_CALLS, _ASKING_GOAL = "calls", 30e-6
_ROUNDS, _SAMPLES = 15, 64
_LINE, _TILE = 256, (16, 16)


@dataclass(frozen=True)
class Case:
    """A launch of a kernel whose parameters are its result, then `args`, then `values`."""

    name: str
    args: tuple[Any, ...]
    values: dict[str, int | float]
    size: int | tuple[int, int]
    expected: Array
    where: Any = ...
    """The part of the result that `expected` is."""

    @property
    def block(self) -> int | tuple[int, int]:
        return _LINE if isinstance(self.size, int) else _TILE


def cases(gpu: bool) -> list[Case]:
    """Each takes some milliseconds on two cores, and 0.1 to 1 ms on a large GPU."""
    n, bodies = (6144, 16384) if gpu else (1536, 2048)
    rng = np.random.default_rng(0)
    image, other = rng.random((2, n, n), np.float32)
    flat, weights = image.ravel(), rng.random((5, 5), np.float32)
    coefficients, points = rng.random(13, np.float32), rng.random((bodies, 4), np.float32)
    some = np.s_[:: flat.size // _SAMPLES - 1]

    laplacian = image[1:-1, :-2] + image[1:-1, 2:] + image[:-2, 1:-1] + image[2:, 1:-1]
    laplacian -= 4 * image[1:-1, 1:-1]
    curve = np.polyval(coefficients[::-1], flat[some])
    products = (image.reshape(-1, 4, 4) @ other.reshape(-1, 4, 4)).ravel()
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape)[::61, ::59]
    blurred = (windows * weights).sum((2, 3))
    apart = points[None, :, :3].astype(float) - points[:_SAMPLES, None, :3]
    pulls = (points[:, 3] * ((apart**2).sum(2) + 0.25) ** -1.5 * apart[..., 0]).sum(1)

    strides, flag = {"x_stride": 1, "y_stride": n}, {"screened": 0, "softening": 0.25}
    inner, sparse = np.s_[1:-1, 1:-1], np.s_[2:-2:61, 2:-2:59]
    return [
        Case("stencil", (image, n), {**strides}, (n, n), laplacian, inner),
        Case("polynomial", (flat, coefficients), {"degree": 12}, flat.size, curve, some),
        Case("batched_product", (image, other), {"order": 4}, flat.size, products),
        Case("convolution", (image, weights, n), {"radius": 2}, (n, n), blurred, sparse),
        Case("nbody", (points, bodies), flag, bodies, pulls, np.s_[:_SAMPLES]),
        Case("transpose", (image,), {"columns": n, "rows": n}, (n, n), image.T),
    ]


def run(
    targets: Iterable[str] = GOALS,
    suffixes: Iterable[str] = LANGUAGES,
    only: Collection[str] = (),
    rounds: int = _ROUNDS,
) -> Iterator[Row]:
    for target in targets:
        if not (device := find(target)):
            continue
        every = cases(gpu="gpu" in device.features)
        defines: dict[str, Any] = {"BY_DEFINES": 1}
        for name, value in (item for case in every for item in case.values.items()):
            defines[name] = f"{value}f" if isinstance(value, float) else value
        for suffix in suffixes:
            path = KERNELS / f"kernels.{suffix}"
            plain, twin = device.load(path), device.load(path, defines=defines)
            for case in every:
                if not only or case.name in only:
                    times = _times(device, case, plain[case.name], twin[case.name], rounds)
                    work, ours = f"{case.name}, specialised, {LANGUAGES[suffix]}", times["ours"]
                    yield Row(work, target, "values by -D", ours, times["twin"], GOALS.get(target))
                    yield Row(work, target, "the plain kernel", ours, times["plain"])
            if not only or _CALLS in only:
                yield from _calls(device, target, plain["transpose"], LANGUAGES[suffix], rounds)


def _times(
    device: anydev.Device, case: Case, plain: anydev.Kernel, twin: anydev.Kernel, rounds: int
) -> dict[str, float]:
    """Time the three kernels on the same buffers, since their addresses can matter."""
    out = device.empty(case.size, np.float32)
    args = [out, *(device.upload(a) if isinstance(a, np.ndarray) else a for a in case.args)]
    special = plain.specialize(case.values, block=case.block)
    shape: dict[str, Any] = {"size": case.size, "block": case.block}
    launches: dict[str, Callable[[], object]] = {
        "ours": lambda: special(*args, size=case.size),
        "twin": lambda: twin(*args, **shape),
        "plain": lambda: plain(*args, *case.values.values(), **shape),
    }
    tolerance = 1e-4 * np.abs(case.expected).max()
    for name, launch in launches.items():
        out.fill(np.nan)
        launch()
        if not np.abs(out.numpy()[case.where] - case.expected).max() <= tolerance:
            raise AssertionError(f"{case.name} ({name}) gives a wrong result on {device.target}")
    count = 10 if "gpu" in device.features else 3
    return medians({name: _each(device, it, count) for name, it in launches.items()}, rounds)


def _calls(
    device: anydev.Device, target: str, plain: anydev.Kernel, language: str, rounds: int
) -> Iterator[Row]:
    out, image = device.zeros(1, np.float32), device.zeros(1, np.float32)
    special = plain.specialize({"columns": 1, "rows": 1}, block=_TILE)
    calls: dict[str, Callable[[], object]] = {
        "asking": lambda: plain.specialize({"columns": 1, "rows": 1}, block=_TILE),
        "ours": lambda: special(out, image, size=_TILE),
        "plain": lambda: plain(out, image, 1, 1, size=_TILE, block=_TILE),
    }
    times = medians({name: _each(device, call, 500) for name, call in calls.items()}, rounds)
    yield Row(f"specialising again, {language}", target, "30 µs", times["asking"], _ASKING_GOAL, 1)
    work = f"specialised launch, {language}"
    yield Row(work, target, "a plain launch", times["ours"], times["plain"])


def _each(device: anydev.Device, call: Callable[[], object], count: int) -> Callable[[], float]:
    def repeat() -> None:
        for _ in range(count):
            call()
        device.sync()

    def measure() -> float:
        time.sleep(0.002)  # The last contender's threads may still be spinning.
        return timed(repeat)() / count

    return measure


def main() -> None:
    known = (*_NAMES, _CALLS)
    parser = command_line(__doc__, GOALS, _ROUNDS, ", ".join(known))
    parser.add_argument("--language", action="append", choices=LANGUAGES)
    args = parse(parser, lambda: known)
    for row in run(args.target or GOALS, args.language or LANGUAGES, args.kernels, args.rounds):
        print(line(row), flush=True)


if __name__ == "__main__":
    with pocl.pinned():
        main()
