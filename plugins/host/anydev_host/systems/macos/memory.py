"""Memory for buffers."""

from __future__ import annotations

from anydev_host.systems.posix import allocate, free, map_pages, unmap_pages

__all__ = ["allocate", "free", "map_pages", "prefer_huge_pages", "unmap_pages"]


def prefer_huge_pages(address: int, nbytes: int) -> None:
    """Apple silicon has none."""
