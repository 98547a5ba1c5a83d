"""Lets a forked child exit although its parent had started a driver."""

from __future__ import annotations

import os
import sys
from functools import cache


@cache
def protect_children() -> None:
    """From now on, have forked children end without the C exit handlers that they inherit.

    A driver's handlers wait for threads that only the parent has: Intel's CPU runtime then hangs,
    and Mesa crashes.
    """
    if sys.platform == "linux":
        os.register_at_fork(after_in_child=_skip_inherited_handlers)


def _skip_inherited_handlers() -> None:
    import ctypes

    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # glibc's, the one way for a handler to learn the exit status
        # Handlers run last first: the child's own, then a flush of C's files, then `_exit`.
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)
