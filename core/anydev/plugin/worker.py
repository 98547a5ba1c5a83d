"""Runs a compiler's Python code, and the libraries that it calls, in another interpreter."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import pickle
import socket
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from anydev.plugin import limits, processes, serving
from anydev.system import forking

# The fork makes it no child of the user's process, which may wait for all of its children.
_PROGRAM = """
import gc, os
if os.fork(): os._exit(0)
gc.disable()
from anydev.plugin.serving import serve
serve({module!a})
"""

_idle: dict[str, list[_Worker]] = {}
_alive: set[_Worker] = set()


@contextlib.contextmanager
def compiler_worker(module: str, function: str) -> Iterator[Callable[..., Any]]:
    """Call a Python function in a worker process, where it cannot crash or hang this one.

    Use it in a `with` statement. The worker imports the module while the block runs, and stays for
    later blocks. Where no worker can start, as in a frozen application or on a system without
    `fork`, the function runs in this process with no limits.

    Args:
        module: The module's name.
        function: The name of a function in it.

    Yields:
        A stand-in for the function. Its arguments and result are pickled, and warnings and anydev's
        errors come back. A call has the limits of `run_compiler`.

    Raises:
        CompileError: The worker cannot start, or a call passes a limit or fails in any other way.
    """
    command = processes.python_command(_PROGRAM.format(module=module))
    if command is None or not hasattr(os, "fork"):
        yield getattr(importlib.import_module(module), function)
        return
    idle = _idle.setdefault(module, [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = _Worker(command)

    def call(*args: Any) -> Any:
        nonlocal worker
        request = pickle.dumps((function, args, limits.SECONDS))
        while (reply := worker.ask(request)) is None:
            worker = _Worker(command)
        result, error, caught = pickle.loads(reply)
        for category, text in caught:
            warnings.warn(text, category, stacklevel=2)
        if error is not None:
            raise error
        return result

    try:
        yield call
    finally:
        if worker.busy:  # so its next reply would answer the wrong request
            worker.kill()
        else:
            worker.reap_starter()
            idle.append(worker)


class _Worker:
    """The connection to a worker process. It is `busy` from a request until the whole reply."""

    def __init__(self, command: list[str]) -> None:
        self.busy = False
        with processes.starting:
            (self._channel, requests), (self._log, log) = _connection(), _connection()
            self._sockets = {each: os.fstat(each.fileno()) for each in (self._channel, self._log)}
            with requests, log:
                self._starter = processes.start(
                    command,
                    stdin=requests,
                    stdout=log,
                    cwd="/",
                    env={**os.environ, "PYTHONINSPECT": ""},
                )
            _alive.add(self)

    def ask(self, request: bytes) -> bytes | None:
        """Return the reply, or None if the worker turns out to have ended while it was idle."""
        watch, log, reply = processes.Watch(limits.SECONDS), bytearray(), bytearray()
        self.busy, new = True, self._starter.returncode is None
        if all(map(self._is_ours, self._sockets)):
            with contextlib.suppress(OSError):  # the worker has ended, as the read will show
                self._channel.sendall(serving.framed(request), socket.MSG_NOSIGNAL)
            for file, data in watch.read(self._log, self._channel):
                (reply if file is self._channel else log).extend(data)
                # The first byte says that the job has begun.
                if message := serving.unframed(reply, 1):
                    self.busy = False
                    return message
        self.close()
        self.reap_starter()
        if reply or new:
            raise watch.explain(bytes(log))
        return None

    def reap_starter(self) -> None:
        """Reap the process that forked the worker, once the first block has ended."""
        if self._starter.returncode is None:
            processes.reap(self._starter)

    def kill(self) -> None:
        if self in _alive:
            processes.kill(self._starter)
            self.close()
            self.reap_starter()

    def close(self) -> None:
        _alive.discard(self)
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


def _close_all() -> None:
    """Close every channel. A worker ends once its channel has closed in all processes."""
    for worker in list(_alive):
        worker.close()
    _idle.clear()


atexit.register(_close_all)
forking.in_child(_close_all)
