"""Runs a compiler's Python code, and the libraries that it calls, in another interpreter."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import pickle
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from anydev.plugin import limits, processes, serving
from anydev.system import children, forking, workers

_PROGRAM = """
import gc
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
    later blocks. Where no worker can start, as in a frozen application, the function runs in this
    process with no limits.

    Args:
        module: The module's name.
        function: The name of a function in it.

    Yields:
        A stand-in for the function. Its arguments and result are pickled, and warnings and anydev's
        errors come back. A call has the limits of `run_compiler`.

    Raises:
        CompileError: The worker cannot start, or a call passes a limit or fails in any other way.
    """
    command = processes.python_command(workers.PRELUDE + _PROGRAM.format(module=module))
    if command is None:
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
            worker.settle()
            idle.append(worker)


class _Worker:
    """The connection to a worker process. It is `busy` from a request until the whole reply."""

    def __init__(self, command: list[str]) -> None:
        self.busy, self._new = False, True
        with children.starting, processes.starting(command):
            self._process = workers.Worker(command, {**os.environ, "PYTHONINSPECT": ""})
            _alive.add(self)

    def ask(self, request: bytes) -> bytes | None:
        """Return the reply, or None if the worker turns out to have ended while it was idle."""
        watch, log, reply = processes.Watch(limits.SECONDS), bytearray(), bytearray()
        self.busy, process = True, self._process
        if self in _alive and process.send(serving.framed(request), limits.SECONDS, limits.MEMORY):
            for file, data in watch.read(process.log, process.replies):
                (reply if file is process.replies else log).extend(data)
                # The first byte says that the job has begun.
                if message := serving.unframed(reply, 1):
                    self.busy = False
                    return message
        self.close()
        process.settle()
        if reply or self._new:
            raise watch.explain(bytes(log))
        return None

    def settle(self) -> None:
        """Note that a block has ended, after which the worker may end while it is idle."""
        self._new = False
        self._process.settle()

    def kill(self) -> None:
        if self in _alive:
            self._process.kill()
            self.close()
            self._process.settle()

    def close(self) -> None:
        _alive.discard(self)
        self._process.close()


def _close_all() -> None:
    """Close every channel. A worker ends once its channel has closed in all processes."""
    for worker in list(_alive):
        worker.close()
    _idle.clear()


atexit.register(_close_all)
forking.in_child(_close_all)
