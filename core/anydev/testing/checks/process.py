"""Exit, fork and Ctrl-C. Each runs one of `anydev.testing.child`'s scenes in a new process."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys

from anydev.testing import child, manifest
from anydev.testing.expect import Unsupported
from anydev.testing.rig import Rig

_PATIENCE_SECONDS = 200


def _play(rig: Rig, scene: str, given: object = None) -> str:
    """Run a scene, and return what it wrote to standard error."""
    if not manifest.entry_points(rig.dev.backend):
        raise Unsupported("a new process cannot open a backend that is not installed")
    done = subprocess.run(
        [sys.executable, "-m", child.__name__, scene, rig.dev.backend, str(rig.dev.target)],
        input=pickle.dumps((rig.manifest_path, pickle.dumps(given))),
        capture_output=True,
        timeout=_PATIENCE_SECONDS,
    )
    errors = done.stderr.decode(errors="replace")
    if done.returncode == child.UNSUPPORTED:
        raise Unsupported(done.stdout.decode().strip())
    assert done.returncode == 0, f"the process ended with status {done.returncode}\n{errors}"
    return errors


def _need_posix() -> None:
    if os.name != "posix":
        raise Unsupported("this system has neither fork nor signals")


def check_exit_is_quiet_with_unpickled_work_pending(rig: Rig) -> None:
    errors = _play(rig, "exit_untidily", (rig.kernel("saxpy"), rig.dev.upload(rig.data(100))))
    assert not errors, f"the process wrote to standard error:\n{errors}"


def check_fork(rig: Rig) -> None:
    _need_posix()
    errors = _play(rig, "fork")
    assert "Traceback" not in errors and "Exception ignored" not in errors, errors


def check_ctrl_c(rig: Rig) -> None:
    _need_posix()
    _play(rig, "interrupt")
