"""Calls functions of the system's DLLs."""

from __future__ import annotations

import ctypes
import functools
from typing import Any


@functools.cache
def system_function(library: str, name: str, *prototype: Any) -> Any:
    """Return a function, given its result type and parameter types."""
    return ctypes.CFUNCTYPE(*prototype)((name, ctypes.CDLL(library)))
