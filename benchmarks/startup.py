"""What a new process pays before its first result."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from unittest import mock

from harness import Row, find, medians
from peers import SOURCES

IMPORT = """
import sys, time, numpy
start = time.perf_counter()
__import__(sys.argv[1])
print(time.perf_counter() - start, *{name.partition(".")[0] for name in sys.modules})
"""
VENDORS = {"cuda", "cupy", "dpctl", "llvmlite", "pyopencl", "wgpu"}


def import_time(name: str) -> float:
    seconds, *loaded = subprocess.check_output(
        [sys.executable, "-c", IMPORT, name], text=True
    ).split()
    if name == "anydev" and (vendors := VENDORS.intersection(loaded)):
        raise AssertionError(f"import anydev loaded {vendors}")
    return float(seconds)


def first_result(library: str) -> float:
    command = [sys.executable, SOURCES / f"first_result_{library}.py"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        answer = child.stdout.readline()
        seconds = time.perf_counter() - start
    if child.returncode or float(answer) != 3 * 1024:
        raise AssertionError(f"{library} printed {answer!r} and exited with {child.returncode}")
    return seconds


def run() -> Iterator[Row]:
    # Every library gets its bytecode cached, as after an ordinary installation.
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ):
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        yield from compare()


def compare() -> Iterator[Row]:
    if find_spec("pyopencl"):
        times = medians({name: partial(import_time, name) for name in ("anydev", "pyopencl")}, 5)
        yield Row("import, after NumPy", "any", "import pyopencl", *times.values(), 0.3)
    if find("cuda") and find_spec("cupy"):
        times = medians({name: partial(first_result, name) for name in ("anydev", "cupy")}, 5)
        yield Row("process start to first result", "cuda", "CuPy", *times.values(), 0.9)
