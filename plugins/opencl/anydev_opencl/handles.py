"""The form in which pyopencl's objects go to the core."""

from __future__ import annotations

from typing import Any


class Handle:
    """A pyopencl object, which `close` lets go of. `int()` gives its OpenCL handle."""

    __slots__ = ("address", "native")

    def __init__(self, native: Any) -> None:
        self.native = native
        self.address: int = native.int_ptr

    def __int__(self) -> int:
        return self.address

    def close(self) -> None:
        self.native = None
