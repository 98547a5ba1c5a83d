"""Handles: the wrappers in which the core holds pyopencl's objects."""

from __future__ import annotations

from typing import Any

from anydev.plugin import Region


class Handle:
    """Holds a pyopencl object until `close`. `int()` gives its OpenCL handle."""

    __slots__ = ("address", "native")

    def __init__(self, native: Any) -> None:
        self.native = native
        self.address: int = native.int_ptr

    def __int__(self) -> int:
        return self.address

    def close(self) -> None:
        self.native = None


def buffer_at(region: Region) -> Any:
    """Return a buffer that starts where the region does, since OpenCL has no pointer arithmetic."""
    whole = region.handle.native
    return whole.get_sub_region(region.offset, region.nbytes) if region.offset else whole
