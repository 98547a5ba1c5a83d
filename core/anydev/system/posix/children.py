"""Starts, reads and ends child processes."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

from anydev.system.posix import limits

if TYPE_CHECKING:
    from pathlib import Path

assert sys.platform != "win32"

INTERPRETERS = ("bin/python{}.{}".format(*sys.version_info),)
"""Where Python's own program may be, from `sys.exec_prefix`."""
EXTENSIONS = "lib-dynload"
"""Where the standard library's extension modules are, from its folder."""
QUIET = 0
"""The `creationflags` of a process that must open no window."""

_SIGNAL_SECONDS = 0.05
# Some builds of Python for macOS have no `poll`.
_Selector = selectors.PollSelector if sys.platform == "linux" else selectors.DefaultSelector

starting = threading.RLock()
"""Holds off forks while a child's end of a pipe is open here: a copy would keep it from closing."""
os.register_at_fork(
    before=starting.acquire, after_in_parent=starting.release, after_in_child=starting.release
)


class Child:
    """A process out of reach of the terminal's signals. Its stdout and stderr both go to `log`.

    `settings` are `Popen`'s.
    """

    def __init__(self, command: Sequence[str | Path], **settings: Any) -> None:
        settings.setdefault("stdout", subprocess.PIPE)
        with starting:
            self._process = subprocess.Popen(
                command, stderr=subprocess.STDOUT, start_new_session=True, **settings
            )
        self.log = self._process.stdout

    def limit(self, seconds: float, nbytes: int) -> None:
        """Bound its processor time and its memory."""
        limits.apply(self._process.pid, seconds, nbytes)

    def kill(self) -> None:
        """End it, and the processes that it started."""
        with contextlib.suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def reap(self) -> int | None:
        """Wait for it, close `log`, and return its status unless that was lost."""
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(self._process.pid, 0)[1])
        except ChildProcessError:
            status = None
        finally:
            if self.log is not None:
                self.log.close()
        self._process.returncode = status or 0
        return status


def read(files: Sequence[Any]) -> Generator[list[tuple[Any, bytes]], None, None]:
    """Yield the files that have data, each with its data, until all have ended.

    It yields many times a second, also when nothing has come.
    """
    with _Selector() as selector:
        for file in files:
            selector.register(file, selectors.EVENT_READ)
        while selector.get_map():
            arrived = []
            # Ctrl-C may go to another thread, and so not end this wait.
            for key, _ in selector.select(_SIGNAL_SECONDS):
                data = b""
                with contextlib.suppress(ConnectionResetError):
                    data = os.read(key.fd, 1 << 20)
                if not data:
                    selector.unregister(key.fileobj)
                arrived.append((key.fileobj, data))
            yield arrived
