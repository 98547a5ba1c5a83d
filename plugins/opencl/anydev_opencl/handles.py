"""Ownership of pyopencl's objects."""

from __future__ import annotations

import ctypes
from typing import Any

# pyopencl releases an object when it is collected. At exit, in a forked child or after a device
# fault, that hangs or prints warnings. So a set that outlives the interpreter holds each object
# until the core says that it is done with it.
_open: set[Handle] = set()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_open))


class Handle:
    """A pyopencl object that lives until `close`. `int()` gives its OpenCL handle."""

    __slots__ = ("address", "native")

    def __init__(self, native: Any) -> None:
        self.native = native
        self.address: int = native.int_ptr
        _open.add(self)

    def __int__(self) -> int:
        return self.address

    def close(self) -> None:
        self.native = None
        _open.discard(self)
