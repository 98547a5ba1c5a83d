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

# The fork makes it no child of the user's process, which may wait for all of its children.
_PROGRAM = f"""
import gc, os, sys
if os.fork(): os._exit(0)
gc.disable()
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
        if worker in _alive:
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
    """The near end of a worker process."""

    def __init__(self, python: str, module: str) -> None:
        path = os.pathsep.join(os.path.abspath(each) for each in sys.path if isinstance(each, str))
        with processes.starting:
            self._channel, theirs = socket.socketpair()
            self._channel.setblocking(True)
            theirs.setblocking(True)
            with theirs:
                self._starter = processes.start(
                    [python, "-P", "-c", _PROGRAM, module],
                    stdin=theirs,
                    cwd="/",
                    env={**os.environ, "PYTHONPATH": path, "PYTHONINSPECT": ""},
                )
            _alive.add(self)

    def ask(self, request: bytes) -> bytes | None:
        """Return the reply, or None if the worker turns out to have ended while it was idle."""
        watch, log, reply = processes.Watch(limits.SECONDS), bytearray(), bytearray()
        try:
            with contextlib.suppress(OSError):  # the worker has ended, as the read will show
                self._channel.sendall(serving.framed(request), socket.MSG_NOSIGNAL)
            for file, data in watch.read(self._starter.stdout, self._channel):
                (reply if file is self._channel else log).extend(data)
                # The first byte says that the job has begun.
                if message := serving.unframed(reply, 1):
                    return message
        except BaseException:
            processes.kill(self._starter)
            self._end()
            raise
        new = self._starter.returncode is None
        self._end()
        if reply or new:
            raise watch.explain(bytes(log))
        return None

    def settle(self) -> None:
        """Reap the process that forked the worker, once the first block has ended."""
        if self._starter.returncode is None:
            processes.reap(self._starter)

    def close(self) -> None:
        _alive.discard(self)
        self._channel.close()
        self._starter.stdout.close()  # type: ignore[union-attr]

    def _end(self) -> None:
        self.close()
        self.settle()


def _let_go() -> None:
    """Close every channel. A worker ends once its channel has closed in all processes."""
    for worker in list(_alive):
        worker.close()
    _idle.clear()


atexit.register(_let_go)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
