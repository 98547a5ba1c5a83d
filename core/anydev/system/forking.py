"""Lets a forked child import and exit, whatever its parent's threads and drivers were doing."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from functools import cache


def in_child(function: Callable[[], object]) -> None:
    """Have every forked child run a function first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)


@cache
def protect_children() -> None:
    """From now on, have forked children end without the C exit handlers that they inherit.

    A driver's handlers wait for threads that only the parent has: Intel's CPU runtime then hangs,
    and Mesa crashes.
    """
    if sys.platform == "linux":
        in_child(_skip_inherited_handlers)


def _skip_inherited_handlers() -> None:
    import ctypes

    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # glibc's, the one way for a handler to learn the exit status
        # Handlers run last first: the child's own, then a flush of C's files, then `_exit`.
        libc.on_exit(libc["_exit"], None)
        libc["__cxa_atexit"](libc.fflush, None, None)


def _abandon_imports() -> None:
    """Forget the imports that other threads were in, which nobody here will ever finish.

    Compilers and backends are imported on first use, and Python would wait on their locks forever.
    """
    locks = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {})
    for name, reference in list(locks.items()):
        if getattr(reference(), "owner", None) not in (None, threading.get_ident()):
            del locks[name]
            sys.modules.pop(name, None)


in_child(_abandon_imports)
