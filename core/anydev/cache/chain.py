"""The cache's look-up: memory, then the user's folder, then the read-only folders, else a build.

A hit is copied into the faster tiers.
"""

from __future__ import annotations

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from anydev.cache import disk, locks, settings
from anydev.system import forking

T = TypeVar("T")
Tier = Literal["memory", "user", "site"]

_MEMORY_BYTES = 128 * 2**20
_MEMORY_ENTRIES = 512

_lock = threading.Lock()
_memory: OrderedDict[str, bytes] = OrderedDict()
_counts = {"memory_hits": 0, "disk_hits": 0, "compiles": 0}


def make_key(parts: Iterable[str | bytes]) -> str:
    """Hash everything that a result depends on. Lengths are hashed too, so parts cannot merge."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()


def obtain(
    key: str,
    use: Callable[[bytes], T | None],
    build: Callable[[], tuple[T, bytes | None]],
    *,
    counted: bool = True,
) -> T:
    """Return the cached result for a key, or build and store it.

    Of the threads and processes that miss together, one builds and the others use what it stored.

    Args:
        key: From `make_key`.
        use: Turns a stored payload into the result, or returns None to refuse it as stale.
        build: Returns the result, and the payload to store or None.
        counted: Whether the hit or the build appears in the statistics.
    """
    refused: list[bytes] = []
    while (result := find(key, use, refused, counted=counted)) is None:
        with locks.building(key):
            if any(payload not in refused for _, payload in _candidates(key)):
                continue  # built while we waited; use it outside the lock, alongside the others
            result, payload = build()
            store(key, payload, counted=counted)
            break
    return result


def find(
    key: str, use: Callable[[bytes], T | None], refused: list[bytes], *, counted: bool = True
) -> T | None:
    """Return the cached result or None. Payloads in `refused` are skipped, and new ones added."""
    for tier, payload in _candidates(key):
        if payload in refused:
            continue
        result = use(payload)
        if result is None:
            refused.append(payload)
            continue
        if tier == "site":
            disk.write(key, payload)
        _remember(key, payload)
        if counted:
            _count("memory_hits" if tier == "memory" else "disk_hits")
        return result
    return None


def hit(key: str, payload: bytes) -> bool:
    """Count a hit for a caller who kept the result of a payload, if memory still has that."""
    with _lock:
        if _memory.get(key) is not payload:
            return False
        _memory.move_to_end(key)
        _counts["memory_hits"] += 1
    return True


def store(key: str, payload: bytes | None, *, counted: bool = True) -> None:
    """Count a build, and store its payload unless that is None."""
    if counted:
        _count("compiles")
    if payload is not None:
        _remember(key, payload)
        disk.write(key, payload)


def support_file(key: Sequence[str | bytes], build: Callable[[], bytes]) -> bytes:
    """Return what `build` makes for a plugin, through the cache but outside its statistics."""

    def build_once() -> tuple[bytes, bytes]:
        data = build()
        return data, data

    return obtain(make_key(["support", *key]), bytes, build_once, counted=False)


def counts() -> dict[str, int]:
    """Return the numbers of hits and compiles so far."""
    with _lock:
        return dict(_counts)


def clear() -> None:
    """Empty the memory cache and the user's folder, and set the counts to zero."""
    with _lock:
        _memory.clear()
        _counts.update(dict.fromkeys(_counts, 0))
    disk.clear()


def _candidates(key: str) -> Iterator[tuple[Tier, bytes]]:
    if (payload := _memory.get(key)) is not None:
        yield "memory", payload
    if (payload := disk.read_own(key)) is not None:
        yield "user", payload
    for folder in settings.readonly_folders():
        if (payload := disk.read(folder, key)) is not None:
            yield "site", payload


def _remember(key: str, payload: bytes) -> None:
    with _lock:
        known = _memory.pop(key, None) is payload
        _memory[key] = payload
        if not known:
            total = sum(map(len, _memory.values()))
            while total > _MEMORY_BYTES or len(_memory) > _MEMORY_ENTRIES:
                total -= len(_memory.popitem(last=False)[1])


def _count(event: str) -> None:
    with _lock:
        _counts[event] += 1


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


forking.in_child(_renew_lock)
