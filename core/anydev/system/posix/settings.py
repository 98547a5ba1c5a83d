"""Reads the C-level settings of this process and thread, and sets unusual ones, for tests."""

from __future__ import annotations

import ctypes
import locale
import os
import platform
import resource
import signal
import sys
from itertools import count, takewhile
from pathlib import Path

assert sys.platform != "win32"

READABLE = sys.platform == "linux"
"""Whether `snapshot` works on this system."""
SCHEDULER_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP, signal.SIGXCPU)

_X86, _ARM = (platform.machine() == name for name in ("x86_64", "aarch64"))
# In x86-64's `fenv_t`, and in the MXCSR register.
_X87, _MXCSR = slice(0, 2), slice(28, 32)
_RAISED, _FLUSH_TO_ZERO = 0x3F, 0x8040
_UPWARD, _INVALID_ZERO_OVERFLOW = 0x800, 0x0D
# In AArch64's `fenv_t`, and in the FPCR register. Most Arm cores cannot trap.
_FPCR = slice(0, 4)
_FPCR_UPWARD, _FPCR_FLUSH, _FPCR_FLUSH_HALVES = 1 << 22, 1 << 24, 1 << 19
# glibc adds this flag to whatever it installs, so an inherited SIG_IGN gains it when put back.
_SA_RESTORER = 0x04000000


def _read_struct(function: str, *first: object) -> ctypes.Array[ctypes.c_char]:
    """Call a libc function whose last argument is a struct to fill, and return the struct."""
    record = ctypes.create_string_buffer(256)
    ctypes.CDLL(None)[function](*first, record)
    return record


def snapshot() -> dict[object, object]:
    """Read every setting. The key of a signal's handler is its number."""
    if sys.platform != "linux":
        raise NotImplementedError
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    entries = takewhile(lambda entry: entry is not None, (environ[i] for i in count()))
    status = Path("/proc/thread-self/status").read_text().splitlines()
    mode = _read_struct("fegetenv").raw
    found: dict[object, object] = {
        "the signal mask": signal.pthread_sigmask(signal.SIG_BLOCK, ()),
        "the signal stack": _read_struct("sigaltstack", None).raw,
        "C's environment": set(entries),
        "os.environ": set(os.environ.items()),
        "the locale": locale.setlocale(locale.LC_ALL),
        "the limits": [resource.getrlimit(kind) for kind in range(16)],
        "the working folder": os.getcwd(),
        "the umask and name": [line for line in status if line.startswith(("Umask", "Name"))],
        "the affinity": os.sched_getaffinity(0),
        "the priority": (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0)),
        "the rounding mode": ctypes.CDLL(None).fegetround(),
    }
    if _X86:
        found["the x87 mode"] = mode[_X87]
        found["MXCSR"] = hex(int.from_bytes(mode[_MXCSR], "little") & ~_RAISED)
    if _ARM:
        found["FPCR"] = mode[_FPCR].hex()
    for number in signal.valid_signals():
        action = _read_struct("sigaction", number, None).raw
        handler, mask = action[:8], action[8:16]
        flags = int.from_bytes(action[136:140], "little") & ~_SA_RESTORER
        found[int(number)] = (handler.hex(), mask.hex(), hex(flags)) if any(handler) else "default"
    return found


def set_unusual_mode() -> None:
    """Round upward, flush to zero and, on x86-64, trap."""
    if _ARM:
        mode = _read_struct("fegetenv")
        unusual = _FPCR_UPWARD | _FPCR_FLUSH | _FPCR_FLUSH_HALVES
        mode[_FPCR] = unusual.to_bytes(4, "little")  # type: ignore[call-overload]
        ctypes.CDLL(None).fesetenv(mode)
    if _X86:
        libc = ctypes.CDLL(None)
        libc.feclearexcept(_RAISED)
        libc.fesetround(_UPWARD)
        libc.feenableexcept(_INVALID_ZERO_OVERFLOW)
        mode = _read_struct("fegetenv")
        flushing = int.from_bytes(mode.raw[_MXCSR], "little") | _FLUSH_TO_ZERO
        mode[_MXCSR] = flushing.to_bytes(4, "little")  # type: ignore[call-overload]
        libc.fesetenv(mode)
