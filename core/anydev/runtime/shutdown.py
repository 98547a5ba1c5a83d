"""What happens to the open devices when the process forks or exits."""

from __future__ import annotations

import atexit
import ctypes
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from anydev.plugin.services import wait_until
from anydev.runtime.context import Context, open_contexts
from anydev.runtime.guard import Guard
from anydev.system import forking

_EXIT_SECONDS = 10.0


def run_first_at_exit() -> None:
    """Put our exit handler before any that a driver's package has registered so far."""
    atexit.unregister(_at_exit)
    atexit.register(_at_exit)


def _immortalize(thing: object) -> None:
    """Keep an object past the interpreter's end, so that no vendor's destructor runs on it."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def _reset_locks(context: Context) -> None:
    context.tracker.reset_locks()
    context.helpers.pop("staging", None)


def _after_fork() -> None:
    for context in list(open_contexts):
        _reset_locks(context)
        context.guard.calls.clear()
        context.guard.fast_path_state[1] = 0
        if not context.info.fork_safe:
            open_contexts.discard(context)
            _immortalize(context)
            context.guard.close(context.adapter.fork_error)


def _at_exit() -> None:
    """Let work end and stop daemon threads: drivers crash if unloaded under either."""
    deadline = time.monotonic() + _EXIT_SECONDS
    working = [each for each in list(open_contexts) if each.guard.raise_if_closed is None]
    for context in working:
        context.guard.raise_if_closed = partial(_park_daemon, context.guard)
        context.guard.refresh()
    for context in working:
        with suppress(Exception, KeyboardInterrupt):
            _drain(context, deadline)
    for context in list(open_contexts):
        _immortalize(context)


def _drain(context: Context, deadline: float) -> None:
    def wait(done: Callable[[], bool]) -> None:
        wait_until(lambda: done() or time.monotonic() > deadline)

    wait(context.guard.is_idle)
    _reset_locks(context)
    for resource in [*context.tracker.live, *context.tracker.dropped]:
        resource.mark_all_abandoned()
    for queue in list(context.tracker.queues):
        wait(partial(queue.finished, queue.used))


def _park_daemon(guard: Guard, call: object) -> None:
    if threading.current_thread().daemon:
        guard.calls.discard(call)
        threading.Event().wait()


forking.in_child(_after_fork)
