"""What a compiler's worker needs of the system. `workers` is the other end."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import resource
import sys
import time
from collections.abc import Callable

from anydev.system.posix import limits

assert sys.platform != "win32"

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def connect() -> tuple[int, int]:
    """Prepare this process, and return the descriptors of its requests and of its replies."""
    _signal.signal(_signal.SIGXCPU, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    return 0, 0  # standard input is a socket


def call_on_deep_stack(function: Callable[[], None]) -> None:
    """Call a function with the 8 MiB of stack that compilers expect, as the main thread has."""
    function()


def limit(seconds: float, nbytes: int) -> None:
    """Bound the processor time and the memory of the job that begins."""
    limits.apply(0, time.process_time() + seconds, nbytes)


def peak_memory() -> int:
    """Return the most bytes that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
