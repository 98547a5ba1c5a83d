"""Fetches PyOpenCL's own tests, and runs them on anydev's platform or on Intel's CPU runtime."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from anydev.plugin import intel_cpu_runtime
from outside import fetching
from outside.opencl import clients, recording

# This small folder is all that the run needs, so it can be copied to a machine with no network.
FOLDER = fetching.FOLDER.with_name("pyopencl")
_BASELINE = FOLDER / "intel.json"
_RELEASES = Path(__file__).with_name("releases.txt")
_SECONDS_A_TEST = 600

Outcomes = dict[str, list[str]]
"""For each test, its outcome and the reason."""


def fetch() -> None:
    if f"pyopencl=={metadata.version('pyopencl')} " not in _RELEASES.read_text():
        raise RuntimeError(f"{_RELEASES} does not name the PyOpenCL that is installed")
    fetching.fetch(_RELEASES, FOLDER, "test/*", "mako/*")


def files() -> list[str]:
    return sorted(path.name for path in FOLDER.glob("test/test_*.py"))


def _run(file: str, platform: str, *launcher: str) -> tuple[Outcomes, int]:
    """Run a file's tests, going on after each crash. Also return the last process's status."""
    with tempfile.TemporaryDirectory() as folder:
        log, outcomes = Path(folder, "outcomes"), {}
        environment = os.environ | {
            "PYTHONPATH": clients.python_path(Path(__file__).parents[2], FOLDER),  # for SciPy
            "PYOPENCL_TEST": platform,
            "XDG_CACHE_HOME": folder,  # or PyOpenCL would find the last run's binaries
            recording.LOG: str(log),
        }
        command = [sys.executable, *launcher, "-m", "pytest", "-p", recording.__name__, "-q"]
        command += ["-c", os.devnull, "--rootdir", str(FOLDER), "-p", "no:cacheprovider"]
        command += ["--timeout", str(_SECONDS_A_TEST), "--timeout-method=thread", "--tb=short"]
        command += [str(FOLDER / "test" / file)]
        while True:
            done = subprocess.run(command, env=environment, cwd=folder, capture_output=True)
            output = (done.stdout + done.stderr).decode(errors="replace")
            before, outcomes = outcomes, recording.read(log)
            if not outcomes:
                raise RuntimeError(f"no test of {file} ran on {platform}:\n{output}")
            last = [*outcomes][-1]
            if outcomes[last][0] != "crashed" or last in before:
                return outcomes, done.returncode
            print(f"{last} crashed:\n{output[-6000:]}", file=sys.stderr)


def run_on_anydev(file: str, target: str) -> tuple[Outcomes, int]:
    return _run(file, "anydev", "-m", "anydev_icd", "--verbose", "--target", target)


def baseline() -> dict[str, Outcomes]:
    """Return the outcomes on Intel's runtime, by file."""
    return json.loads(_BASELINE.read_text()) if _BASELINE.exists() else {}


def record_baseline() -> None:
    """Run each file that has no outcomes yet on Intel's runtime."""
    known = baseline()
    with intel_cpu_runtime():
        for file in sorted({*files()} - {*known}):
            known[file], _ = _run(file, "Intel(R) OpenCL")
            _BASELINE.write_text(json.dumps(known, indent=1))
