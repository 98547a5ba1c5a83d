"""Which bytes of `host-sanitize`'s buffers have been written. The table is in `written.c`.

Memory that is not tracked counts as written, whatever is copied into it.
"""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anydev_host.sanitizer import library

_PARAMETERS = {
    "track": (c_void_p, c_size_t),
    "forget": (c_void_p, c_size_t),
    "set": (c_void_p, c_size_t),
    "copy": (c_char_p,),
    "get": (c_void_p, c_size_t, c_void_p),
    "restart": (),
}


@functools.cache
def _function(name: str) -> Any:
    return ctypes.CFUNCTYPE(None, *_PARAMETERS[name])(library().address(f"written_{name}"))


def track(address: int, nbytes: int) -> None:
    """Start to track an allocation, as unwritten. Its address is a multiple of 64."""
    _function("track")(address, nbytes)


def forget(address: int, nbytes: int = 1) -> None:
    """Stop tracking every allocation that a range overlaps."""
    _function("forget")(address, nbytes)


def mark(address: int, nbytes: int) -> None:
    """Note that a range has been written."""
    _function("set")(address, nbytes)


def copy(box: bytes) -> None:
    """Give each byte of a copy's destination the state of its source. `box` is the runtime's."""
    _function("copy")(box)


def flags(address: int, nbytes: int) -> NDArray[np.bool_]:
    """Tell for each byte of a range whether it has been written."""
    found = np.empty(nbytes, np.bool_)
    _function("get")(address, nbytes, found.ctypes.data)
    return found


def _restart_in_child() -> None:
    if _function.cache_info().currsize:
        _function("restart")()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_in_child)
