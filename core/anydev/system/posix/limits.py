"""Limits a process's time and memory. On macOS, a process can limit only its own time."""

from __future__ import annotations

import contextlib
import math
import resource
import sys

assert sys.platform != "win32"


def apply(pid: int, seconds: float, nbytes: int) -> None:
    """Bound the memory and total processor time of a process, or with 0 of this one."""
    wanted = {
        resource.RLIMIT_AS: memory(nbytes),
        resource.RLIMIT_CPU: math.ceil(seconds),
        resource.RLIMIT_CORE: 0,
    }
    with contextlib.suppress(OSError):  # it has ended already
        for kind, soft in wanted.items():
            hard = resource.getrlimit(kind)[1]
            limit = soft if hard < 0 else min(soft, hard), hard
            if sys.platform == "linux":
                resource.prlimit(pid, kind, limit)
            elif not pid and kind != resource.RLIMIT_AS:  # which macOS's own mappings would pass
                resource.setrlimit(kind, limit)


def memory(nbytes: int) -> int:
    """Return the cap that `apply` sets: what is asked, or this process's own if that is lower."""
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return nbytes if cap < 0 else min(cap, nbytes)
