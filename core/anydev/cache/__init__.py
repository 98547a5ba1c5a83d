"""The compile cache: memory, then the user's folder, then a site's read-only folders."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from anydev.stats import CacheStats

__all__ = ["clear", "stats"]


def stats() -> CacheStats:
    """Count the hits and compiles since the process started or last called `clear`."""
    from anydev.cache import chain
    from anydev.stats import CacheStats

    return CacheStats(**chain.counts())


def clear() -> None:
    """Empty the memory cache and the user's folder, and set the counts to zero.

    Loaded modules keep working, and read-only folders are left alone.
    """
    from anydev.cache import chain

    chain.clear()
