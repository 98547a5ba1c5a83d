"""The thread that makes all of an adapter's wgpu calls.

wgpu aborts the process if one thread waits a few seconds for the OpenGL context that another
holds, and Mesa's OpenGL runs a whole kernel inside the call that submits it. With one thread in
wgpu, neither matters: launches return at once, and Ctrl-C finds the caller waiting in Python.
"""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from anydev_wgpu.errors import translate

_T = TypeVar("_T")

STACK_BYTES = 16 << 20
"""The shader compiler recurses, so what it survives must not depend on `ulimit -s`."""

_BACKLOG = 1024
_SIGNAL_SECONDS = 0.05  # on Windows, signals do not interrupt a wait for a lock


class Job(Generic[_T]):
    """A call that the worker will make."""

    def __init__(self, work: Callable[[], _T]) -> None:
        self.done = False
        self._work = work
        self._outcome: Any = None
        self._failed = False
        self._running = threading.Lock()
        self._running.acquire()

    def run(self) -> None:
        """Make the call, and drop its references before waking those who wait for it."""
        try:
            self._outcome = self._work()
        except Exception as error:
            # The frames in a traceback hold wgpu's objects, which this thread must finalize.
            self._outcome, self._failed = translate(error.with_traceback(None)), True
        del self._work
        self.done = True
        self._running.release()

    def wait(self) -> bool:
        """Wait a moment for the call, and tell whether it has been made."""
        if not self.done and self._running.acquire(timeout=_SIGNAL_SECONDS):
            self._running.release()
        return self.done

    def result(self) -> _T:
        """Wait for the call, and return or raise as it did."""
        while not self.wait():
            pass
        if self._failed:
            raise self._outcome
        return self._outcome  # type: ignore[no-any-return]


class Worker:
    """Runs jobs in order."""

    def __init__(self, stack_bytes: int = STACK_BYTES) -> None:
        self._jobs: queue.SimpleQueue[Job[Any]] = queue.SimpleQueue()
        usual = threading.stack_size(stack_bytes)
        try:
            threading.Thread(target=self._serve, name="anydev-wgpu", daemon=True).start()
        finally:
            threading.stack_size(usual)

    def post(self, work: Callable[[], _T]) -> Job[_T]:
        """Queue a call. If too many are queued already, wait for it."""
        job = Job(work)
        self._jobs.put(job)
        if self._jobs.qsize() > _BACKLOG:
            job.result()
        return job

    def _serve(self) -> None:
        while True:
            self._jobs.get().run()
