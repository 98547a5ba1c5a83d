"""The thread that makes an adapter's wgpu calls.

wgpu aborts the process if one thread waits a few seconds for the OpenGL context that another
holds, and Mesa's OpenGL runs a whole kernel inside the call that submits it. With one thread in
wgpu, neither matters: launches return at once, and Ctrl-C finds the caller waiting in Python.

Waking that thread costs as much as a launch. So on other APIs, a caller makes the calls that
cannot block by itself, while the thread is idle.
"""

from __future__ import annotations

import queue
import threading
from collections import deque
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
        """Make the call, and drop its references."""
        try:
            self._outcome = self._work()
        except Exception as error:
            # The frames in a traceback hold wgpu's objects, which this thread must finalize.
            self._outcome, self._failed = translate(error.with_traceback(None)), True
        del self._work

    def finish(self) -> None:
        """Wake those who wait for the call."""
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
        self._jobs: deque[Job[Any]] = deque()  # a job stays here until it has run
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._gate = threading.Lock()
        self._guest: int | None = None  # the thread that is in `try_here`
        usual = threading.stack_size(stack_bytes)
        try:
            threading.Thread(target=self._serve, name="anydev-wgpu", daemon=True).start()
        finally:
            threading.stack_size(usual)

    def post(self, work: Callable[[], _T]) -> Job[_T]:
        """Queue a call. If too many are queued already, wait for it."""
        job = Job(work)
        if self._guest == threading.get_ident():
            # This is a signal's handler or a finalizer, and the thread would wait for it to return.
            job.run()
            job.finish()
            return job
        self._jobs.append(job)
        self._bell.put(None)
        if len(self._jobs) > _BACKLOG:
            job.result()
        return job

    def try_here(self, work: Callable[[], bool]) -> bool:
        """Make a brief call on this thread if no job is left. Return its result, or else False."""
        this = threading.get_ident()
        if self._jobs or self._guest == this:
            return False
        with self._gate:
            try:
                self._guest = this
                return not self._jobs and work()
            finally:
                self._guest = None

    def _serve(self) -> None:
        while True:
            self._bell.get()
            while self._jobs:
                with self._gate:  # lets a guest leave; no other enters while there is a job
                    job = self._jobs[0]
                job.run()
                self._jobs.popleft()
                job.finish()
                del job
