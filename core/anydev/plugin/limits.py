"""Limits the time and memory of a compiler's process."""

from __future__ import annotations

import contextlib
import math
import sys

SECONDS = 300
"""The processor time for one job."""
_MEMORY = 4 << 30


def apply(pid: int, seconds: float) -> None:
    """Bound a process's memory and total processor time. A lower cap on memory stays."""
    if sys.platform != "linux":
        return
    import resource

    wanted = {
        resource.RLIMIT_AS: memory(),
        resource.RLIMIT_CPU: math.ceil(seconds),
        resource.RLIMIT_CORE: 0,
    }
    with contextlib.suppress(OSError):  # it has ended already
        for kind, soft in wanted.items():
            hard = resource.getrlimit(kind)[1]
            resource.prlimit(pid, kind, (soft if hard < 0 else min(soft, hard), hard))


def memory() -> int:
    """Return the cap on its address space: 4 GiB, or this process's own if that is lower."""
    if sys.platform != "linux":
        return _MEMORY
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return _MEMORY if cap < 0 else min(cap, _MEMORY)
