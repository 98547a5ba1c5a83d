"""Exit, fork and Ctrl-C. Each runs one of `anydev.testing.child`'s scenes in a new process."""

from __future__ import annotations

import os

from anydev.testing.child import play
from anydev.testing.expect import Unsupported
from anydev.testing.rig import Rig


def _need_posix() -> None:
    if os.name != "posix":
        raise Unsupported("this system has neither fork nor signals")


def check_exit_is_quiet_with_unpickled_work_pending(rig: Rig) -> None:
    given = rig.kernel("saxpy"), rig.dev.upload(rig.data(100))
    errors = play(rig, "exit_untidily", given).stderr
    assert not errors, f"the process wrote to standard error:\n{errors}"


def check_fork(rig: Rig) -> None:
    _need_posix()
    errors = play(rig, "fork").stderr
    assert "Traceback" not in errors and "Exception ignored" not in errors, errors


def check_ctrl_c(rig: Rig) -> None:
    _need_posix()
    play(rig, "interrupt")
