"""The time from OpenCL C that no cache has seen to the end of its first launch."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import Row, find, medians, timed

import anydev

_SOURCE = (Path(__file__).with_name("kernels") / "hundred_lines.cl").read_text()
_GLOBALS = re.compile(r"\b(Moments|pixel|measure|gradient|bilateral|tone|denoise)\b")


def run() -> Iterator[Row]:
    host = anydev.device("host")
    contenders = {"short": _cold(host, 1), "long": _cold(host, 10)}
    if pocl := find("opencl-cpu-pocl"):
        contenders["PoCL"] = _cold(pocl, 1)
    times = medians(contenders, 3)
    if pocl:
        yield Row("cold compile, 100 lines", "host", "PoCL", times["short"], times["PoCL"], 1.0)
    yield Row("cold compile, 1,000 lines", "host", "100 lines", times["long"], times["short"], 10)


def _cold(device: anydev.Device, copies: int) -> Callable[[], float]:
    """Each kernel must run, since PoCL writes its machine code only then."""
    image = np.random.default_rng(0).random((16, 16), np.float32)

    def build_and_run() -> None:
        tags = [uuid.uuid4().hex for _ in range(copies)]
        module = device.compile("".join(_GLOBALS.sub(rf"\1_{tag}", _SOURCE) for tag in tags))
        for tag in tags:
            out, change = np.zeros_like(image), np.zeros(1, np.float32)
            module[f"denoise_{tag}"](
                out, change, image, 16, 16, 2, 1, size=(16, 16), block=(16, 16)
            )
            if not np.isclose(change[0], np.abs(out - image).sum(), rtol=1e-4) or not out.all():
                raise AssertionError(f"denoise gives a wrong result on {device.target}")

    return timed(build_and_run)
