"""A pytest plugin that logs each test's outcome, in a way that outlives a driver's crash.

A test is logged as crashed before it starts. A second run with the same log takes up the rest.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import pytest

LOG = "TEST_OUTCOMES_PATH"
_DEVICE = re.compile(r"<context factory for <.*?>>|<pyopencl\.(Device|Platform) '.*?'( at \w+)?>")


def read(log: Path) -> dict[str, list[str]]:
    """Return each test's outcome and the reason for it, by a name that is free of the device's."""
    return dict(map(json.loads, log.read_text().splitlines())) if log.exists() else {}


def _name(nodeid: str) -> str:
    return _DEVICE.sub("device", nodeid.rpartition("test/")[2])


def _write(nodeid: str, outcome: str, reason: str = "") -> None:
    with open(os.environ[LOG], "a", encoding="utf-8") as log:
        print(json.dumps([_name(nodeid), [outcome, reason]]), file=log)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    done = read(Path(os.environ[LOG]))
    items[:] = [item for item in items if _name(item.nodeid) not in done]


def pytest_runtest_logstart(nodeid: str) -> None:
    _write(nodeid, "crashed")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        said = f"{report.capstderr[-1000:]}\n{report.longreprtext[-3000:]}"
        _write(report.nodeid, "failed", said)
    elif hasattr(report, "wasxfail") and report.skipped:
        _write(report.nodeid, "xfailed", report.wasxfail)
    elif report.skipped:
        _write(report.nodeid, "skipped", report.longrepr[2].removeprefix("Skipped: "))
    elif report.when == "call":
        _write(report.nodeid, "passed")
