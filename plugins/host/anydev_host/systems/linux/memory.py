"""Memory for buffers."""

from __future__ import annotations

from ctypes import c_int, c_size_t, c_void_p

from anydev_host.systems.posix import allocate, free, map_pages, system_function, unmap_pages

__all__ = ["allocate", "free", "map_pages", "prefer_huge_pages", "unmap_pages"]

_MADV_HUGEPAGE = 14


def prefer_huge_pages(address: int, nbytes: int) -> None:
    system_function("madvise", c_int, c_void_p, c_size_t, c_int)(address, nbytes, _MADV_HUGEPAGE)
