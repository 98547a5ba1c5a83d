"""`anydev.trace` and `ANYDEV_TRACE`: an ordinary observer that writes a file for Perfetto."""

from __future__ import annotations

import atexit
import os
import sys
import warnings
from collections.abc import Callable
from weakref import WeakSet

from anydev.errors import ArgumentError
from anydev.names import publish
from anydev.registry import discovery
from anydev.tracing.file import TraceFile
from anydev.tracing.observer import Tracer

_running: WeakSet[Tracer] = WeakSet()


class Trace:
    """What `anydev.trace` returns."""

    def __init__(self, path: str | os.PathLike[str], on_device: Callable[[], None]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"trace takes the path of the file to write, not {path!r}")
        self._path = os.fspath(path)
        self._on_device = on_device
        self._name = f"trace {id(self)}"
        self._tracer: Tracer | None = None

    def __enter__(self) -> Trace:
        if self._tracer is not None:
            raise ArgumentError("a trace runs once. Call anydev.trace(path) for another.")
        self._tracer = Tracer(TraceFile(self._path), self._on_device)
        _running.add(self._tracer)
        discovery.add(discovery.read(self._tracer, self._name))
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._tracer is not None
        _running.discard(self._tracer)
        discovery.remove(self._name)
        self._tracer.close()

    def summary(self) -> str:
        """Return a table of each kernel's launches and device time, complete after the block."""
        return "" if self._tracer is None else self._tracer.summary.table()

    def __repr__(self) -> str:
        return f"<anydev Trace to {self._path}>"


def trace(path: str | os.PathLike[str]) -> Trace:
    """Return a `with` block that records what every thread does on every device.

    The file is in Chrome's trace format. It has the compiles, the driver's allocations and the
    waits on a track for each thread, and the launches, copies and fills on one for each stream.
    Leaving the block waits for the traced work. Processes that trace at one time can share a file.
    """
    return Trace(path, lambda: None)


def trace_process(path: str) -> None:
    """Trace from now until the process exits, and then print the summary."""

    def finish() -> None:
        running.__exit__()
        if table := running.summary():
            print(f"anydev trace of process {os.getpid()}: {path}\n{table}", file=sys.stderr)

    def finish_first() -> None:
        # Reading the last marks needs the driver, whose package may have an exit handler too.
        atexit.unregister(finish)
        atexit.register(finish)

    try:
        running = Trace(path, finish_first).__enter__()
    except ArgumentError as error:
        warnings.warn(f"ANYDEV_TRACE is ignored: {error}", stacklevel=1)
        return
    finish_first()


def _after_fork() -> None:
    for tracer in _running:
        tracer.restart()


publish("anydev", trace)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
