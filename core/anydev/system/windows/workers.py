"""Starts a compiler's worker and carries requests to it. `serving` is the other end."""

from __future__ import annotations

import contextlib
import msvcrt
import os
import subprocess
import sys

assert sys.platform == "win32"

from anydev.system.windows import children

PRELUDE = ""
"""What the worker's program begins with."""


class Worker:
    """A worker process. It prints to `log`, and its answers come on `replies`."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        # Requests do not go to standard input: while a thread waits to read that, a library that
        # is being loaded can hang.
        (requests, self._requests), (self.replies, replies) = children.pipe(), children.pipe()
        with requests, replies, contextlib.ExitStack() as on_failure:
            on_failure.enter_context(self._requests)
            on_failure.enter_context(self.replies)
            handles = [msvcrt.get_osfhandle(end.fileno()) for end in (requests, replies)]
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            self._child = children.Child(
                command,
                stdin=subprocess.DEVNULL,
                cwd=sys.exec_prefix,  # a folder that a process stands in cannot be removed
                env=env | {"_ANYDEV_PIPES": " ".join(map(str, handles))},
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            )
            on_failure.pop_all()
        self.log = self._child.log

    def send(self, request: bytes, seconds: float, nbytes: int) -> bool:
        """Send a job with these limits, and tell whether `log` and `replies` can be read."""
        self._child.limit(seconds, nbytes)
        rest = memoryview(request)
        with contextlib.suppress(OSError):  # the worker has ended, as the read will show
            while rest:
                rest = rest[self._requests.write(rest) :]
        return True

    def settle(self) -> None:
        """Do nothing, since no other process stands between this one and the worker."""

    def kill(self) -> None:
        """End the worker at once."""
        self._child.kill()

    def close(self) -> None:
        """Close the connection, and end the worker."""
        self._requests.close()
        self.replies.close()
        self._child.kill()
        self._child.reap()
