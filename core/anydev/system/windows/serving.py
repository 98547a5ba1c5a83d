"""What a compiler's worker needs of the system. `workers` is the other end."""

from __future__ import annotations

import ctypes
import msvcrt
import os
import sys
import threading
from collections.abc import Callable

assert sys.platform == "win32"

from anydev.system.windows._api import check, kernel32

_THIS_PROCESS = ctypes.c_void_p(-1)
_Counters = ctypes.c_uint64 * 9  # a PROCESS_MEMORY_COUNTERS, whose second word is the peak


def connect() -> tuple[int, int]:
    """Prepare this process, and return the descriptors of its requests and of its replies."""
    requests, replies = (
        msvcrt.open_osfhandle(int(handle), os.O_NOINHERIT)
        for handle in os.environ.pop("_ANYDEV_PIPES").split()
    )
    for descriptor in (requests, replies):
        os.set_inheritable(descriptor, False)
    return requests, replies


def call_on_deep_stack(function: Callable[[], None]) -> None:
    """Call a function with the 8 MiB of stack that compilers expect. The main thread has less."""
    threading.stack_size(8 << 20)
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def limit(seconds: float, nbytes: int) -> None:
    """Do nothing, since the process that sent the job has set its limits."""


def peak_memory() -> int:
    """Return the most bytes that this process has held."""
    counters = _Counters()
    check(kernel32.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters)))
    return int(counters[1])
