"""Lets one thread or process build a key while the others wait for its result.

The locks only avoid duplicate work, so a build goes ahead where locking fails.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Iterator

from anydev.cache import disk
from anydev.system import files, forking

# A holder that is stopped, rather than dead, keeps its lock. After this long, build without it.
PATIENCE_SECONDS = 120.0

_guard = threading.Lock()
_held: weakref.WeakValueDictionary[str, threading.RLock] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def building(key: str) -> Iterator[None]:
    """Hold the lock for building `key`, first waiting for any other thread or process."""
    with _guard:
        lock = _held.setdefault(key, threading.RLock())
    with lock:
        folder = disk.writable_folder()
        path = os.path.join(folder or "", f"{key}.lock")
        descriptor = _lock_file(path) if folder else None
        try:
            yield
        finally:
            if descriptor is not None:
                files.drop_lock_file(path, descriptor)


def _lock_file(path: str) -> int | None:
    """Lock a file and return its descriptor, or None where that fails or takes too long."""
    start = time.monotonic()
    with contextlib.suppress(OSError):
        while (waited := time.monotonic() - start) < PATIENCE_SECONDS:
            if (descriptor := files.take_lock_file(path)) is not None:
                return descriptor
            time.sleep(min(0.002 + waited / 20, 0.1))
    return None


def _forget_other_threads() -> None:
    global _guard, _held
    _guard, _held = threading.Lock(), weakref.WeakValueDictionary()


forking.in_child(_forget_other_threads)
