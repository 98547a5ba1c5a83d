"""Compiling a source again, and compiling large generated CUDA C++ for the first time."""

from __future__ import annotations

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import generated
import numpy as np
from harness import Row, find, medians, timed
from peers import SOURCES, optional

import anydev

_BUDGET = 30e-6
_CALLS = 200


def run() -> Iterator[Row]:
    for target in ("host", "opencl", "sycl", "cuda"):
        if device := find(target):
            yield from _again(device)
    if (device := find("cuda")) and (cupy := optional("cupy")):
        yield _again_beside_cupy(device, cupy)
        for shape in generated.SHAPES:
            yield _first(device, cupy, shape)


def _each(work: Callable[[], object]) -> Callable[[], float]:
    batch = timed(lambda: [work() and None for _ in range(_CALLS)])
    return lambda: batch() / _CALLS


def _again(device: anydev.Device) -> Iterator[Row]:
    """Each module is dropped at once, as in a function that compiles what it launches."""
    language, suffix = ("cuda", "cu") if device.backend == "cuda" else ("opencl-c", "cl")
    path = SOURCES / f"saxpy.{suffix}"
    source = path.read_text()
    with tempfile.TemporaryDirectory() as folder:
        header, including = Path(folder, "name.h"), f'#include "name.h"\n{source}'
        header.write_text("#define saxpy before\n")
        forms = {
            "compile again": lambda: device.compile(source, language),
            "compile again, and a kernel": lambda: device.compile(source, language)["saxpy"],
            "compile again, defines and options": lambda: device.compile(
                source, language, defines={"TILE": 16, "REAL": "float"}, options=["-DFAST"]
            ),
            "compile again, a header": lambda: device.compile(
                including, language, include_dirs=[folder]
            ),
            "load a file again": lambda: device.load(path),
        }
        times = medians({work: _each(form) for work, form in forms.items()}, 9)
        header.write_text("#define saxpy edited\n")
        if device.compile(including, language, include_dirs=[folder]).kernels != ("edited",):
            raise AssertionError(f"an edited header went unseen on {device.target}")
    for work, seconds in times.items():
        yield Row(work, device.backend, "a fixed 30 µs", seconds, _BUDGET, 1.0)


def _again_beside_cupy(device: anydev.Device, cupy: Any) -> Row:
    """CuPy looks for no edited header, so this row has no goal."""
    source = (SOURCES / "saxpy.cu").read_text()
    contenders = {
        "ours": _each(lambda: device.compile(source, "cuda")["saxpy"]),
        "theirs": _each(lambda: cupy.RawKernel(source, "saxpy").kernel),
    }
    return Row("compile again, and a kernel", "cuda", "CuPy", **medians(contenders, 9))


def _first(device: anydev.Device, cupy: Any, shape: str) -> Row:
    """Time each side from a source with a new name in it, which no cache has, to a result."""
    n = 256
    x = np.random.default_rng(0).random(n + generated.PADDING, np.float32)
    results = {}

    def ours(source: str, name: str) -> Any:
        kernel, y = device.compile(source, "cuda")[name], device.empty(n, "float32")
        if [each.name for each in kernel.signature or ()] != ["y", "x", "n"]:
            raise AssertionError(f"the parameters of {shape} are not known")
        kernel(y, device.upload(x), n, grid=1, block=n)
        return y.numpy()

    def theirs(source: str, name: str) -> Any:
        kernel, y = cupy.RawModule(code=source).get_function(name), cupy.empty(n, "float32")
        kernel((1,), (n,), (y, cupy.asarray(x), np.int32(n)))
        return y.get()

    def cold(side: Callable[[str, str], Any]) -> Callable[[], float]:
        def measure() -> float:
            tag = uuid.uuid4().hex
            source = generated.SHAPES[shape](tag)
            return timed(lambda: results.update({side: side(source, f"run_{tag}")}))()

        return measure

    with tempfile.TemporaryDirectory() as folder:
        caches = {"ANYDEV_CACHE_DIR": f"{folder}/anydev", "CUPY_CACHE_DIR": f"{folder}/cupy"}
        with mock.patch.dict(os.environ, caches):
            times = medians({"ours": cold(ours), "theirs": cold(theirs)}, 3)
    np.testing.assert_allclose(results[ours], results[theirs], rtol=1e-4)
    return Row(f"first compile, {shape}", "cuda", "CuPy", **times, goal=1.2)
