"""Waits that Ctrl-C can interrupt, and a cache for a plugin's own support code."""

from __future__ import annotations

import _thread
import contextlib
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from anydev.system import forking

if TYPE_CHECKING:
    from queue import SimpleQueue

    _Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], None], SimpleQueue[Exception | None]]]

_SPIN_SECONDS = 2e-3
_LONGEST_SLEEP = 5e-3
_POLL_SECONDS = 100e-6
_SIGNAL_SECONDS = 0.05

_idle_waiters: list[_Inbox] = []
forking.in_child(_idle_waiters.clear)


def wait_until(done: Callable[[], bool]) -> None:
    """Poll until some work has ended, in a way that Ctrl-C interrupts.

    It spins at first, since a sleep takes longer than a small kernel, and then sleeps for a
    fiftieth of the time waited so far.

    Args:
        done: Tells, without waiting, whether the work has ended. What it raises is passed on.
    """
    if done():
        return
    start = time.perf_counter()
    while not done():
        waited = time.perf_counter() - start
        if waited > _SPIN_SECONDS:
            time.sleep(min(waited / 50, _LONGEST_SLEEP))


def wait_blocking(done: Callable[[], bool], block: Callable[[], None]) -> None:
    """Wait in a driver's blocking call, in a way that Ctrl-C interrupts.

    Prefer it to `wait_until` for a driver that puts the waiting thread to work, as Intel's CPU
    runtime does. The main thread polls for a moment, and then has another thread block.

    Args:
        done: Tells, without waiting, whether the work has ended.
        block: Waits for the work with the GIL released. It may still be running after an
            interruption. What either function raises is passed on.
    """
    if threading.get_ident() != threading.main_thread().ident or sys.is_finalizing():
        return block()  # no signal handler runs here
    deadline = time.perf_counter() + _POLL_SECONDS
    while not done():
        if time.perf_counter() > deadline:
            return _block_on_helper_thread(block)


def _block_on_helper_thread(block: Callable[[], None]) -> None:
    """Run `block` on another thread, while this one stays free to handle signals."""
    from queue import Empty, SimpleQueue

    if _idle_waiters:
        inbox = _idle_waiters.pop()
    else:
        inbox = SimpleQueue()
        try:
            _thread.start_new_thread(_serve, (inbox,))
        except RuntimeError:  # at exit, or past the system's limit on threads
            return block()
    outcome: SimpleQueue[Exception | None] = SimpleQueue()
    inbox.put((block, outcome))
    while True:
        with contextlib.suppress(Empty):
            error = outcome.get(timeout=_SIGNAL_SECONDS)
            break
    if error is not None:
        raise error


def _serve(inbox: _Inbox) -> None:
    while True:
        block, outcome = inbox.get()
        failure = None
        try:
            block()
        except Exception as error:
            failure = error
        del block
        _idle_waiters.append(inbox)
        outcome.put(failure)


def cached(key: Sequence[str | bytes], build: Callable[[], bytes]) -> bytes:
    """Build a plugin's own support code once, and keep it in the compile cache.

    It does not count in `cache.stats()`.

    Args:
        key: The plugin's name, and then everything that the result depends on.
        build: Makes the bytes. It is called only on a miss. If it raises, nothing is kept.

    Returns:
        What `build` made, now or earlier.
    """
    from anydev.cache.chain import support_file

    return support_file(key, build)
