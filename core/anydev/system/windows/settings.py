"""Reads the C-level settings of this process and thread, and sets unusual ones, for tests."""

from __future__ import annotations

import ctypes
import locale
import os
import signal

from anydev.system.windows.process import WHOLE_MODE, control_mode

READABLE = True
"""Whether `snapshot` works on this system."""
SCHEDULER_SIGNALS = (signal.SIGTERM,)

_UPWARD, _FLUSH_TO_ZERO = 0x200, 0x1000000
_SUBNORMAL_UNDERFLOW_INEXACT = 0x80003  # the exceptions that do not trap
_SIG_GET = ctypes.c_void_p(2)


def snapshot() -> dict[object, object]:
    """Read every setting. The key of a signal's handler is its number."""
    handler_of = ctypes.CDLL("ucrtbase").signal
    handler_of.restype = ctypes.c_void_p
    return {
        "os.environ": set(os.environ.items()),
        "the locale": locale.setlocale(locale.LC_ALL),
        "the working folder": os.getcwd(),
        "the floating-point mode": hex(control_mode(0, 0)),
        **{int(n): handler_of(n, _SIG_GET) for n in (signal.SIGINT, *SCHEDULER_SIGNALS)},
    }


def set_unusual_mode() -> None:
    """Round upward, flush to zero and trap."""
    ctypes.CDLL("ucrtbase")["_clearfp"]()
    control_mode(_UPWARD | _FLUSH_TO_ZERO | _SUBNORMAL_UNDERFLOW_INEXACT, WHOLE_MODE)
