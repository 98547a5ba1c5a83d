"""Calls functions of the Windows API."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

assert sys.platform == "win32"

# Not `ctypes.windll`, whose functions' signatures are shared with the rest of the program.
kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
ntdll = ctypes.WinDLL("ntdll")


def check(result: Any) -> Any:
    """Return the result of a function of `kernel32`, or raise its `OSError` if that is zero."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
