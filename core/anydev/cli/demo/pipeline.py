"""Runs the filters on one device, times them and checks them."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

import anydev
from anydev.cli.demo import reference
from anydev.cli.demo.reference import BINS, Filtered, Words

_T = TypeVar("_T")

_SOURCE = Path(__file__).with_name("filters.cl")
_PIXELS_PER_ITEM = 64  # as in the source
_REPEATS = 3

STAGES = ("compile", "copies", *Filtered._fields)


@dataclass(frozen=True)
class Run:
    """The filters' results, and the seconds that each of the `STAGES` took."""

    results: Filtered
    seconds: dict[str, float]


def on_device(dev: anydev.Device, pixels: Words) -> Run:
    """Run the filters. A kernel's time is its best of a few launches, each waited for."""
    height, width = pixels.shape
    module, loading = _timed(lambda: dev.load(_SOURCE))
    (blur, edges, histogram), linking = _timed(lambda: [module[name] for name in Filtered._fields])
    image, uploading = _timed(lambda: dev.upload(pixels))
    blurred, strength = dev.zeros(pixels.shape, "uint32"), dev.zeros(pixels.shape, "uint32")
    counts = dev.empty(BINS, "uint32")

    def count() -> None:
        counts.fill(0)
        histogram(counts, blurred, pixels.size, cover=-(-pixels.size // _PIXELS_PER_ITEM))

    def best(launch: Callable[[], object]) -> float:
        def run() -> None:
            launch()
            dev.sync()

        dev.sync()
        return min(_timed(run)[1] for _ in range(_REPEATS))

    seconds = {
        "blur": best(lambda: blur(blurred, image, width, height, cover=(width, height))),
        "edges": best(lambda: edges(strength, blurred, width, height, cover=(width, height))),
        "histogram": best(count),
    }
    results, downloading = _timed(
        lambda: Filtered(blurred.numpy(), strength.numpy(), counts.numpy())
    )
    return Run(results, seconds | {"compile": loading + linking, "copies": uploading + downloading})


def in_numpy(pixels: Words) -> Run:
    """Run the reference filters."""
    seconds = {}
    blurred, seconds["blur"] = _timed(lambda: reference.blur(pixels))
    strength, seconds["edges"] = _timed(lambda: reference.edges(blurred))
    counts, seconds["histogram"] = _timed(lambda: reference.histogram(blurred))
    return Run(Filtered(blurred, strength, counts), seconds)


def differences(results: Filtered, expected: Filtered) -> list[str]:
    """Describe each result that differs from the expected one."""
    return [
        f"{name} differs from NumPy in {wrong:,} of {want.size:,} values"
        for name, got, want in zip(Filtered._fields, results, expected, strict=True)
        if (wrong := np.count_nonzero(got != want))
    ]


def _timed(work: Callable[[], _T]) -> tuple[_T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start
