"""Keeps drivers and the caller's process from changing each other's floating-point mode and locale.

Drivers take no signals here, so there are none to lend.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_crt = ctypes.PyDLL("ucrtbase")  # these calls are brief, so they keep the GIL
_wsetlocale, _thread_locale, control_mode = (
    _crt[name] for name in ("_wsetlocale", "_configthreadlocale", "_control87")
)
_wsetlocale.restype = ctypes.c_wchar_p

_NO_TRAPS, _ROUNDING, _SUBNORMALS = 0x8001F, 0x300, 0x3000000
WHOLE_MODE = _NO_TRAPS | _ROUNDING | _SUBNORMALS
_LC_ALL, _LC_NUMERIC = 0, 4
_PER_THREAD = 1


@contextmanager
def preserving_settings() -> Iterator[None]:
    """Run a driver in the default floating-point mode, and then undo what it did to the process."""
    mode, locale = control_mode(0, 0), _wsetlocale(_LC_ALL, None)
    try:
        control_mode(_NO_TRAPS, WHOLE_MODE)
        yield
    finally:
        control_mode(mode, WHOLE_MODE)
        # Compilers switch to the C locale. Any other is the choice of another of the threads.
        if _wsetlocale(_LC_ALL, None) == "C" != locale:
            _wsetlocale(_LC_ALL, locale)


def call_in_default_mode(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function with this thread in the default floating-point mode and C's numerals."""
    mode, numerals, scope = control_mode(0, 0), _wsetlocale(_LC_NUMERIC, None), _thread_locale(0)
    try:
        control_mode(_NO_TRAPS, WHOLE_MODE)
        if numerals != "C":
            _thread_locale(_PER_THREAD)
            _wsetlocale(_LC_NUMERIC, "C")
        return function(*args)
    finally:
        control_mode(mode, WHOLE_MODE)
        if numerals != "C":
            _wsetlocale(_LC_NUMERIC, numerals)
            _thread_locale(scope)


def lend_signals(signals: Iterable[int], borrower: object) -> None:
    """Do nothing."""


def reclaim_signals(borrower: object) -> None:
    """Do nothing."""
