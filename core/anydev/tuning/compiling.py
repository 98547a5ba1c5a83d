"""Compiles many choices at once, while the user's `build` stays on the caller's thread.

A call of `build` that misses the cache hands the compile to another thread, and is ended by
`Postponed`. The search calls it again once the compile is done, and it then finds the code.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from typing import TypeVar

from anydev.cache import ahead
from anydev.errors import ArgumentError, CompileError

T = TypeVar("T")

_MOST_THREADS = 16
_FEWEST_COMPILES = 4
_BATCH = 8
"""Choices that are compiled ahead for each thread. The memory cache must hold them all."""
WORTHWHILE_SECONDS = 2.0
"""A search whose compiles will take less than this never ends a call of `build` early."""
_CLOCK_TICK = 0.02
"""How far a file's time may lag behind the clock."""
_POLL_SECONDS = 0.1


class Postponed(BaseException):
    """Ends a call of `build` whose compile has gone to another thread."""


def thread_count() -> int:
    """Return how many compiles may run at once."""
    if text := os.environ.get("ANYDEV_TUNE_THREADS", "").strip():
        if not text.isdecimal() or not int(text):
            raise ArgumentError(f"ANYDEV_TUNE_THREADS is a number from 1 up, not {text!r}")
        return int(text)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


class Compilers:
    """The compiles of one search.

    Attributes:
        threads: How many may run at once. It becomes 1 once more turn out to be of no use.
    """

    def __init__(self) -> None:
        self.threads = thread_count()
        self._since = time.time() - _CLOCK_TICK
        self._pool: ThreadPoolExecutor | None = None
        self._running: dict[str, Future[CompileError | None]] = {}
        self._ended: dict[str, CompileError | None] = {}
        self._may_postpone = self._postponed = False
        self._calls, self._building, self._compiling = 0, 0.0, 0.0

    @property
    def busy(self) -> bool:
        """Whether compiles may be running, and so would disturb a timing."""
        return bool(self._running)

    def next_batch(self, choices: int, seconds: float) -> int:
        """Return how many choices to compile together, given the choices and the time left."""
        each = self._compiling / max(self._calls, 1)
        if self.threads == 1 or not self._pays_off(min(each * min(choices, 1 << 60), seconds)):
            return 1
        if seconds < _FEWEST_COMPILES * each:  # no time would be left to try them
            return 1
        if self._pool is None:  # little is lost if `build` turns out not to repeat itself
            return self.threads
        # A budget must last for several batches, since each steers the next.
        return self.threads * max(1, int(min(_BATCH, seconds / (_BATCH * each or 1))))

    def _pays_off(self, expected: float) -> bool:
        return expected >= WORTHWHILE_SECONDS and 2 * self._compiling > self._building

    def call(self, build: Callable[[], T], may_postpone: bool) -> T:
        """Call the user's code. Raise `Postponed` if it was, even where that code caught it."""
        self._may_postpone, self._postponed = may_postpone, False
        outer, started = ahead.current.scheduler, time.perf_counter()
        try:
            ahead.current.scheduler = self
            result = build()
        except Exception:
            if not self._postponed:
                raise
        finally:
            ahead.current.scheduler = outer
            if not may_postpone:
                self._calls += 1
                self._building += time.perf_counter() - started
        if self._postponed:
            raise Postponed
        return result

    def missed(self, key: str, make: Callable[[], T], files: Collection[str]) -> T:
        """Compile now, or start the compile and raise `Postponed`."""
        if any(map(self._is_new, files)):  # `build` writes headers, so compiles cannot overlap
            self.give_up()
        if (error := self._ended.get(key)) is not None:
            raise CompileError(error.args[0], error.log)
        if self._may_postpone and self.threads > 1 and key not in self._ended:
            if key not in self._running:
                self._pool = self._pool or ThreadPoolExecutor(self.threads, "anydev tuner")
                self._running[key] = self._pool.submit(_attempt, make)
            self._postponed = True
            raise Postponed
        started = time.perf_counter()
        try:
            return make()
        finally:
            self._compiling += time.perf_counter() - started

    def _is_new(self, path: str) -> bool:
        try:
            return self._since <= os.stat(path).st_mtime <= time.time() + _CLOCK_TICK
        except OSError:
            return True

    def give_up(self) -> None:
        """Compile on the caller's thread from now on, and trust no error of the others."""
        self.threads = 1
        self.wait(0.0, lambda: None)
        self._ended.clear()

    def wait(self, deadline: float, tick: Callable[[], None]) -> None:
        """Wait until no compile runs. None starts after the deadline."""
        pending = set(self._running.values())
        while pending:
            if time.perf_counter() > deadline:
                pending = {future for future in pending if not future.cancel()}
            pending = wait_for(pending, _POLL_SECONDS).not_done
            tick()
        for key, future in self._running.items():
            if not future.cancelled():
                self._ended[key] = future.result()
        self._running.clear()

    def close(self) -> None:
        """Start no more compiles. After Ctrl-C, those that have begun end by themselves."""
        if ahead.current.scheduler is self:  # Ctrl-C came as `call` was ending
            ahead.current.scheduler = None
        if self._pool is not None:
            self._pool.shutdown(wait=not self._running, cancel_futures=True)


def _attempt(make: Callable[[], object]) -> CompileError | None:
    """Compile into the cache, and return the compiler's refusal if there is one."""
    try:
        make()
    except CompileError as error:
        # One with no log may be a compiler that was killed for the memory that the others took.
        return CompileError(error.args[0], error.log) if error.log else None
    except Exception:  # `build` meets it again when it compiles for itself
        pass
    return None
