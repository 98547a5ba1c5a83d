"""The records that `memory_stats` and `cache.stats` return. Pickles name this module."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Report:
    """Figures that can be read as attributes or by key, and turned into a `dict`."""

    def keys(self) -> list[str]:
        """List the names of the figures, so that `dict(stats)` works.

        Returns:
            The attributes' names, in order.
        """
        return [field.name for field in fields(self)]

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of the figures.

        Returns:
            An iterator over `keys`.
        """
        return iter(self.keys())

    def __getitem__(self, key: str) -> Any:
        """Read a figure by its name, as in a dict.

        Args:
            key: The attribute's name.

        Returns:
            The figure.

        Raises:
            KeyError: No figure has that name.
        """
        if key not in self.keys():
            raise KeyError(key)
        return getattr(self, key)


@dataclass(frozen=True)
class MemoryStats(Report):
    """A device's memory, in bytes. Pinned host memory counts only in `driver_allocations`.

    Attributes:
        in_use: What live buffers and textures asked for.
        pooled: What anydev holds beyond that, ready for reuse.
        peak: The most that `in_use` has been since the device was opened or released.
        driver_allocations: How many times the driver has been asked for memory since then.
        free: What the driver has left, or None if it cannot tell.
        total: The device's memory, or None if the driver cannot tell.
    """

    in_use: int
    pooled: int
    peak: int
    driver_allocations: int
    free: int | None
    total: int | None


@dataclass(frozen=True)
class CacheStats(Report):
    """Where this process's modules came from.

    Attributes:
        memory_hits: Found in this process's memory.
        disk_hits: Found in the user's folder or a read-only one.
        compiles: Built by a compiler or a driver.
    """

    memory_hits: int
    disk_hits: int
    compiles: int
