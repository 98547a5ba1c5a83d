"""OpenCL programs on anydev's platform, beside the same on PoCL and on Intel's CPU runtime.

Each platform gets a process of its own, and the processes take turns. The whole jobs are the
programs of tests/outside/opencl, whose packages `make test-outside` installs.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import pocl
from harness import Row, medians

from anydev.plugin import intel_cpu_runtime

# This folder has an `outside` too.
with mock.patch.object(sys, "path", [str(Path(__file__).parents[1] / "tests"), *sys.path]):
    from outside.opencl import clients

WORKER = Path(__file__).with_name("opencl_worker.py")
OURS = "anydev"
ROUNDS = 15
# A runtime's threads spin for a while after their work, which would slow the next in turn.
PAUSE = 0.05
LAUNCHES = {
    "wait": "4 arguments, launch, event.wait()",
    "finish": "4 arguments, launch, finish()",
    # Without them, PyOpenCL throws and catches a C++ exception for each scalar, on any platform.
    "typed": "the same with set_scalar_arg_dtypes",
}
JOBS = {
    "with_pyfai": "pyFAI, integrate a Pilatus 2M frame",
    "with_gputools": "gputools, Gaussian of 128x256x256",
    "with_opencv": "OpenCV, edges of a 1080p frame",
    "with_halide": "Halide, unsharp mask of 2560x1536",
}


def peers() -> dict[str, str]:
    """Return the library of each other platform that is here."""
    registered = [pocl.PINNED, Path("/etc/OpenCL/vendors/pocl.icd")]
    found = {"PoCL": next((icd.read_text().strip() for icd in registered if icd.is_file()), None)}
    with intel_cpu_runtime() as found["Intel"]:
        return {name: library for name, library in found.items() if library}


@contextmanager
def worker(job: str, library: str | None) -> Iterator[Callable[[], float]]:
    """Start a job on a library's platform, or on ours. Yield a function that takes one figure."""
    with tempfile.TemporaryDirectory() as vendors:
        environment = os.environ | {
            "PYTHONPATH": clients.python_path(clients.PROGRAMS),
            "PYTHONWARNINGS": "ignore",
            "OCL_ICD_VENDORS": vendors,
            "gputools_use_gpu": "0",  # or it warns
        }
        environment.pop("OCL_ICD_FILENAMES", None)
        launcher = [] if library else ["-m", "anydev_icd", "--target", "host"]
        if library:
            Path(vendors, "peer.icd").write_text(f"{library}\n")
            # OpenCV and Halide need a loader, and Intel's wheels bring one.
            folders = os.environ.get("LD_LIBRARY_PATH"), f"{sys.prefix}/lib"
            environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
            environment["OPENCV_OPENCL_DEVICE"] = ":CPU:0"
        command, pipe = [sys.executable, *launcher, WORKER, job], subprocess.PIPE
        with subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, text=True
        ) as child:

            def measure() -> float:
                time.sleep(PAUSE)
                print(file=child.stdin, flush=True)
                if not (answer := child.stdout.readline()):
                    raise RuntimeError(f"{job} failed on {library or OURS}")
                return float(answer)

            yield measure


def race(job: str, others: dict[str, str]) -> dict[str, float]:
    with ExitStack() as stack:
        platforms = {OURS: None, **others}
        started = {name: stack.enter_context(worker(job, each)) for name, each in platforms.items()}
        return medians(started, ROUNDS)


def launches(others: dict[str, str]) -> Iterator[Row]:
    for job, work in LAUNCHES.items():
        times = race(job, others)
        for peer in others:
            yield Row(work, "host", peer, times[OURS], times[peer], 0.5 if peer == "PoCL" else None)


def whole_jobs(others: dict[str, str]) -> Iterator[Row]:
    rows = []
    for job, work in JOBS.items():
        times = race(job, others)
        best = min(others, key=times.__getitem__)
        rows.append(Row(work, "host", best, times[OURS], times[best]))
        yield rows[-1]
    ours = statistics.geometric_mean(row.ours for row in rows)
    theirs = statistics.geometric_mean(row.theirs for row in rows)
    yield Row("geometric mean of those jobs", "host", "the faster of each", ours, theirs, 0.7)


def memory() -> Row:
    """Flat is within 1%, which is under a byte a call. Pools and caches fill beforehand."""
    with worker("mix", None) as resident_after_100_000_calls:
        warm, *_, last = [resident_after_100_000_calls() for _ in range(15)][4:]
    return Row("resident after a million calls", "host", "before them", last, warm, 1.01, "bytes")


def run() -> Iterator[Row]:
    if others := peers():
        yield from launches(others)
        if clients.installed():
            yield from whole_jobs(others)
        else:
            print("OpenCL's whole jobs are left out until `make test-outside` installs the clients")
    yield memory()
