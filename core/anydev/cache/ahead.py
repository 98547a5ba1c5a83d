"""Lets a thread hand its compiles to other threads, and come back for them later."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from functools import partial
from typing import Protocol, TypeVar

from anydev.cache import chain

T = TypeVar("T")


class Scheduler(Protocol):
    """Decides where the compiles of one thread run."""

    def missed(self, key: str, make: Callable[[], T], files: Collection[str]) -> T:
        """Return what `make` does, or have another thread call it and raise a `BaseException`."""


class _Current(threading.local):
    scheduler: Scheduler | None = None


current = _Current()


def obtain(
    key: str,
    use: Callable[[bytes], T | None],
    build: Callable[[], tuple[T, bytes | None]],
    files: Collection[str] = (),
    *,
    counted: bool = True,
) -> T:
    """Do what `chain.obtain` does, for a build that may run on any thread and reads these files."""
    if (scheduler := current.scheduler) is None:
        return chain.obtain(key, use, build, counted=counted)
    if (result := chain.find(key, use, [], counted=counted)) is not None:
        return result
    return scheduler.missed(key, partial(chain.obtain, key, use, build, counted=counted), files)
