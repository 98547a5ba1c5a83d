"""`anydev.trace` and `ANYDEV_TRACE`: an ordinary observer that writes a file for Perfetto."""

from __future__ import annotations

import atexit
import os
import sys
import warnings
from weakref import WeakSet

from anydev.errors import ArgumentError
from anydev.names import publish
from anydev.registry import discovery
from anydev.system import forking
from anydev.tracing.file import TraceFile
from anydev.tracing.observer import Tracer

_running: WeakSet[Tracer] = WeakSet()


class Trace:
    """A `with` block that records device work to a file. Make one with `anydev.trace`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"trace takes the path of the file to write, not {path!r}")
        self._path = os.fspath(path)
        self._name = f"trace {id(self)}"
        self._tracer: Tracer | None = None

    def __enter__(self) -> Trace:
        """Open the file and start recording.

        Returns:
            The trace itself.

        Raises:
            ArgumentError: The file cannot be written, or the trace has run before.
        """
        if self._tracer is not None:
            raise ArgumentError("a trace runs once. Call anydev.trace(path) for another.")
        self._tracer = Tracer(TraceFile(self._path), self._on_device)
        _running.add(self._tracer)
        discovery.add(discovery.read(self._tracer, self._name))
        return self

    def __exit__(self, *exception: object) -> None:
        """Stop recording, wait for the traced work, and finish the file."""
        assert self._tracer is not None
        _running.discard(self._tracer)
        discovery.remove(self._name)
        self._tracer.close()

    def summary(self) -> str:
        """Sum up the launches by kernel and device. The sums are complete once the block has ended.

        Returns:
            A table as text, costliest kernel first: its launches, and their total, mean, least
            and greatest device time. It is empty if no kernel ran.
        """
        return "" if self._tracer is None else self._tracer.summary.table()

    def _on_device(self) -> None:
        """Run when a device is first seen."""

    def __repr__(self) -> str:
        return f"<anydev Trace to {self._path}>"


def trace(path: str | os.PathLike[str]) -> Trace:
    """Make a `with` block that records what every thread does on every device.

    The file is JSON in Chrome's trace format, which Perfetto opens. It has the compiles, the
    driver's allocations and the waits on a track for each thread, and the launches, copies and
    fills on one for each stream. Launches are slower during the block, and leaving it waits for the
    traced work. To trace a whole program, set the environment variable `ANYDEV_TRACE` to a path.

    Args:
        path: The file to write. It is replaced, unless another process is tracing to it: then the
            two share it.

    Returns:
        A trace, which starts when its `with` block does. Its `summary` is a table by kernel.

    Raises:
        ArgumentError: `path` is not a path.

    Examples:
        >>> idle = anydev.device().compile("kernel void idle() {}")["idle"]
        >>> with anydev.trace("trace.json") as trace:
        ...     for _ in range(3):
        ...         idle(size=1)
        >>> print(trace.summary())
        kernel  target  launches  total_ms  mean_us  min_us  max_us
        idle    host    3 ...
    """
    return Trace(path)


class ProcessTrace(Trace):
    """A trace that runs until the process exits, and then prints its summary."""

    def start(self) -> None:
        try:
            self.__enter__()
            self._on_device()
        except ArgumentError as error:
            warnings.warn(f"ANYDEV_TRACE is ignored: {error}", stacklevel=1)

    def _on_device(self) -> None:
        # Reading the last marks needs the driver, whose package may have an exit handler too.
        atexit.unregister(self._finish)
        atexit.register(self._finish)

    def _finish(self) -> None:
        self.__exit__()
        if table := self.summary():
            print(f"anydev trace of process {os.getpid()}: {self._path}\n{table}", file=sys.stderr)


def _after_fork() -> None:
    for tracer in _running:
        tracer.restart()


publish("anydev", trace)
forking.in_child(_after_fork)
