"""Large transfers of ordinary host memory, through two pinned chunks.

A driver copies such memory through a small pinned buffer on one thread. Here several threads fill
or empty one chunk while the other is in flight. That needs the C extension; without it the
driver copies.
"""

from __future__ import annotations

import os
import threading
from functools import cache
from math import isqrt
from typing import Any

import numpy as np

from anydev import speedups
from anydev.errors import OutOfMemoryError
from anydev.memory.view import View
from anydev.plugin.commands import HostBytes, Region
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Queue
from anydev.runtime.tracker import Export

SMALLEST_BYTES = 640 << 10
"""Below this the driver is as fast."""

CHUNK_BYTES = 32 << 20
MOST_THREADS = 12
_SMALLEST_STEP_BYTES = 1 << 20
_BYTES_PER_THREAD = 128 << 10
_UNCACHED_BYTES = 256 << 20
"""No cache holds a download of this size."""

_STEP_COST_BYTES = {True: 1 << 20, False: 4 << 20}
"""What the bus could have moved in the time that one more step of an upload or download costs."""


class _Staging:
    """A device's pinned memory, which grows with its transfers to at most two whole chunks.

    Attributes:
        memory: It lasts as long as any view of it. A transfer takes it and gives it back only if
            all went well, since otherwise the device or a thread may still be using it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.memory: HostBytes | None = None

    def take(self, context: Context, nbytes: int) -> HostBytes:
        memory, self.memory = self.memory, None
        if memory is None or memory.size < nbytes:
            handle = context.hooks.pinned_alloc(nbytes)
            lease = context.tracker.hold_and_collect(handle, "pinned_free")
            memory = np.asarray(Export(context.tracker, lease, handle.__array_interface__))
        return memory


@cache
def _copier() -> Any:
    """Return the C extension's `copy(dst, src, threads, uncached)`, or None if it is not built."""
    return getattr(speedups.load("_copier"), "copy", None)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def transfer(view: View, data: HostBytes, queue: Queue, upload: bool, held: list[object]) -> bool:
    """Copy on an idle stream and return True, or False where the driver should do it after all.

    The caller keeps what is added to `held` alive until the work has ended.
    """
    if _copier() is None:
        return False
    context = view.layout.context
    staging = context.helpers.get("staging") or context.helpers.setdefault("staging", _Staging())
    if not staging.lock.acquire(blocking=False):
        return False
    try:
        # Large chunks delay the first transfer, and small ones add overhead. This balances them.
        step = 1 << isqrt(data.size * _STEP_COST_BYTES[upload]).bit_length() - 1
        step = min(CHUNK_BYTES, max(_SMALLEST_STEP_BYTES, step))
        try:
            memory = staging.take(context, 2 * step)
        except OutOfMemoryError:
            return False
        held.append(memory)
        _pipeline(view, data, queue, upload, memory, step)
        staging.memory = memory
        return True
    finally:
        staging.lock.release()


def _pipeline(
    view: View, data: HostBytes, queue: Queue, upload: bool, memory: HostBytes, step: int
) -> None:
    # Guarded like a hook, so that `release` waits before it frees the chunks.
    copy = view.layout.context.guard.protect(_copier())
    threads = max(1, min(MOST_THREADS, _cores(), min(step, data.size) // _BYTES_PER_THREAD))
    landed: tuple[HostBytes, HostBytes] | None = None
    for turn, start in enumerate(range(0, data.size, step)):
        part = data[start : start + step]
        chunk = memory[turn % 2 * step :][: part.size]
        piece = Region(view.lease.handle, view.layout.offset + start, part.size)
        if upload:
            copy(chunk, part, threads, True)  # uncached: DMA from a CPU's cache is slow
            if turn:
                queue.sync()
            queue.hooks.copy(piece, chunk, queue.handle, True)
        else:
            queue.hooks.copy(chunk, piece, queue.handle, True)
            if landed:
                copy(*landed, threads, data.size >= _UNCACHED_BYTES)
            queue.sync()
            landed = part, chunk
    if landed:
        copy(*landed, threads, data.size >= _UNCACHED_BYTES)
    else:
        queue.sync()
