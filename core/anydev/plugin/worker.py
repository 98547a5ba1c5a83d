"""Running a compiler's Python code, and the libraries that it calls, in another interpreter."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from anydev.plugin import limits, processes, serving

# The fork makes it no child of the user's process, which may wait for all of its children. The
# standard library goes first, since a folder of the user's may hold a `types.py`.
_PROGRAM = f"""
import gc, os, sys
if os.fork(): os._exit(0)
gc.disable()
standard = os.path.dirname(os.__file__)
sys.path[:0] = [standard, os.path.join(standard, "lib-dynload"), *sys.argv[2:]]
from {serving.__name__} import serve
serve(sys.argv[1])
"""

_idle: dict[str, list[_Worker]] = {}
_alive: set[_Worker] = set()


@contextlib.contextmanager
def compiler_worker(module: str, function: str) -> Iterator[Callable[..., Any]]:
    """Give a function that calls a module's `function` in a worker process.

    The worker imports the module while the block runs, and stays for later blocks. Arguments and
    results are pickled, and warnings and anydev's errors come back. A call has the limits of
    `run_compiler`, and raises `CompileError` if it passes one or fails in any other way.
    """
    python = _interpreter()
    if python is None:
        yield getattr(importlib.import_module(module), function)
        return
    idle = _idle.setdefault(module, [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = _Worker(python, module)

    def call(*args: Any) -> Any:
        nonlocal worker
        request = pickle.dumps((function, args, limits.SECONDS))
        while (reply := worker.ask(request)) is None:
            worker = _Worker(python, module)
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
            worker.settle()
            idle.append(worker)


def _interpreter() -> str | None:
    """Find Python. In an application that embeds it, `sys.executable` is the application."""
    if getattr(sys, "frozen", False) or not hasattr(os, "fork"):
        return None
    installed = os.path.join(sys.exec_prefix, "bin", "python{}.{}".format(*sys.version_info))
    named = os.path.basename(sys.executable or "").lower().startswith("python")
    return next(filter(os.path.isfile, [*[sys.executable] * named, installed]), None)


class _Worker:
    """The near end of a worker process. It is `busy` from a request until the whole reply."""

    def __init__(self, python: str, module: str) -> None:
        self.busy = False
        path = []
        for entry in sys.path:
            with contextlib.suppress(OSError, TypeError):  # the working folder has been deleted
                path.append(os.path.abspath(entry))
        with processes.starting:
            (self._channel, requests), (self._log, log) = _connection(), _connection()
            self._sockets = {each: os.fstat(each.fileno()) for each in (self._channel, self._log)}
            with requests, log:
                self._starter = processes.start(
                    [python, "-P", "-c", _PROGRAM, module, *path],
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
        self.settle()
        if reply or new:
            raise watch.explain(bytes(log))
        return None

    def settle(self) -> None:
        """Reap the process that forked the worker, once the first block has ended."""
        if self._starter.returncode is None:
            processes.reap(self._starter)

    def kill(self) -> None:
        if self in _alive:
            processes.kill(self._starter)
            self.close()
            self.settle()

    def close(self) -> None:
        _alive.discard(self)
        for each in self._sockets:
            if self._is_ours(each):
                each.close()
            else:
                each.detach()

    def _is_ours(self, connection: socket.socket) -> bool:
        """A daemon closes all of its descriptors, and their numbers then go to its own files."""
        try:
            return os.path.samestat(os.fstat(connection.fileno()), self._sockets[connection])
        except OSError:
            return False


def _connection() -> tuple[socket.socket, socket.socket]:
    """Unlike a pipe, a socket can be written with no risk of SIGPIPE."""
    ends = socket.socketpair()
    for end in ends:
        end.setblocking(True)
    return ends


def _let_go() -> None:
    """Close every channel. A worker ends once its channel has closed in all processes."""
    for worker in list(_alive):
        worker.close()
    _idle.clear()


atexit.register(_let_go)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
