"""The compile cache: memory, then the user's folder, then a site's read-only folders."""

from __future__ import annotations

from anydev.cache import chain
from anydev.stats import CacheStats

__all__ = ["clear", "stats"]


def stats() -> CacheStats:
    """Count this process's cache hits and compiles, since it started or last called `clear`.

    Returns:
        A record of `memory_hits`, `disk_hits` (the user's folder or a read-only one) and
        `compiles`. Read it by attribute or by key, or pass it to `dict`.
    """
    return CacheStats(**chain.counts())


def clear() -> None:
    """Empty the memory cache and the user's folder, and set the counts to zero.

    Loaded modules keep working, and read-only folders are left alone. An entry that cannot be
    removed is skipped without an error.
    """
    chain.clear()
