"""pyFAI, gputools, OpenCV and Halide give their reference results, from kernels that anydev ran."""

import json
from fnmatch import filter as matching

import pytest
from support.scripts import python

from outside.opencl import clients

# Each program checks its own results. But a client may fall back to its CPU code in silence, so
# each of these must be in the trace.
KERNELS = {
    "pyfai": "",
    "gputools": "",
    "opencv": "",
    "halide": "",
}


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("client", KERNELS)
def test_an_unchanged_program_runs_on_anydev(client, tmp_path):
    assert clients.installed(), "run `make test-outside`"
    trace = tmp_path / "trace.json"
    done = python(
        *("-m", "anydev_icd", "--verbose", "--target", "host"),
        clients.PROGRAMS / f"with_{client}.py",
        seconds=1150,
        ANYDEV_TRACE=trace,
        PYTHONPATH=clients.python_path(),
        XDG_CACHE_HOME=tmp_path,  # where the clients keep their binaries
    )
    (summary,) = [event for event in json.loads(trace.read_text()) if event["name"] == "summary"]
    ran = [row["kernel"] for row in summary["args"]["kernels"] if row["target"].startswith("host")]
    missing = [pattern for pattern in KERNELS[client].split() if not matching(ran, pattern)]
    assert ran and not missing, f"{missing} did not run:\n{done.stderr}"
