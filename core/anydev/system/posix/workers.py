"""Starts a compiler's worker and carries requests to it. `serving` is the other end."""

from __future__ import annotations

import contextlib
import os
import socket
import sys

from anydev.system.posix import children

assert sys.platform != "win32"

# The worker is to be no child of the user's process, which may wait for all of its children.
_FORK = """
import os
if os.fork(): os._exit(0)
"""
# macOS's frameworks may not be used after a fork.
_SPAWN = """
import os, sys
if os.environ.pop("_ANYDEV_STARTER", None):
    os.posix_spawn(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ)
    os._exit(0)
"""
PRELUDE = _FORK if sys.platform == "linux" else _SPAWN
"""What the worker's program begins with."""
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)  # which a Python built for an older macOS lacks


class Worker:
    """A worker process. It prints to `log`, and its answers come on `replies`."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        self._reaped = False
        with children.starting:
            (self.replies, requests), (self.log, log) = _connection(), _connection()
            self._sockets = {each: os.fstat(each.fileno()) for each in (self.replies, self.log)}
            with requests, log:
                self._starter = children.Child(
                    command, stdin=requests, stdout=log, cwd="/", env=env | {"_ANYDEV_STARTER": "1"}
                )

    def send(self, request: bytes, seconds: float, nbytes: int) -> bool:
        """Send a job, and tell whether `log` and `replies` can be read. It sets its own limits."""
        if not all(map(self._is_ours, self._sockets)):
            return False
        with contextlib.suppress(OSError):  # the worker has ended, as the read will show
            self.replies.sendall(request, _NO_SIGPIPE)
        return True

    def settle(self) -> None:
        """Reap the process that started the worker, if that is still to do."""
        if not self._reaped:
            self._starter.reap()
            self._reaped = True

    def kill(self) -> None:
        """End the worker at once."""
        self._starter.kill()

    def close(self) -> None:
        """Close the connection. The worker ends once all processes have done so."""
        for each in self._sockets:
            if self._is_ours(each):
                each.close()
            else:
                each.detach()

    def _is_ours(self, connection: socket.socket) -> bool:
        """Tell whether a socket's descriptor is still the one that we opened.

        A daemon closes all of its descriptors, and their numbers then go to its own files.
        """
        try:
            return os.path.samestat(os.fstat(connection.fileno()), self._sockets[connection])
        except OSError:
            return False


def _connection() -> tuple[socket.socket, socket.socket]:
    """Make a pair of sockets. Unlike a pipe, they can be written with no risk of SIGPIPE."""
    ends = socket.socketpair()
    for end in ends:
        end.setblocking(True)
    return ends
