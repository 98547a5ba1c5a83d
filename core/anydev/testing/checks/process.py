"""Checks exit, fork and Ctrl-C, each with a scenario of `anydev.testing.child` in a new process."""

from __future__ import annotations

import os

from anydev.testing.child import run_scenario
from anydev.testing.expect import assume
from anydev.testing.rig import Rig


def check_exit_is_quiet_with_unpickled_work_pending(rig: Rig) -> None:
    given = rig.kernel("saxpy"), rig.dev.upload(rig.data(100))
    errors = run_scenario(rig, "exit_without_clean_up", given).stderr
    assert not errors, f"the process wrote to standard error:\n{errors}"


def check_fork(rig: Rig) -> None:
    assume(hasattr(os, "fork"), "this system has no fork")
    errors = run_scenario(rig, "fork").stderr
    assert "Traceback" not in errors and "Exception ignored" not in errors, errors


def check_ctrl_c(rig: Rig) -> None:
    run_scenario(rig, "interrupt")
