"""What `cache.stats()` returns."""

from __future__ import annotations

from dataclasses import dataclass

from anydev.report import Report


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
