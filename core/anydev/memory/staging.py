"""Large transfers of ordinary host memory, through two pinned chunks.

A driver copies such memory through a small pinned buffer on one thread. Here several threads fill
or empty one chunk while the other is in flight. That needs the C extension; without it the
driver copies.
"""

from __future__ import annotations

import os
import threading
import time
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

_WAKING_BYTES = 2 << 20
"""Below this the driver has done a transfer before sleeping threads could help."""

_BURST_SECONDS = 500e-6
"""How long the threads stay awake after a copy."""

CHUNK_BYTES = 32 << 20
MOST_THREADS = 12
_SMALLEST_STEP_BYTES = 1 << 20
_BYTES_PER_THREAD = 128 << 10
_DEMOTED_BYTES = 64 << 20
"""From this size on, demoting the chunks of a download costs more than it saves."""

_STEP_COST_BYTES = {True: 1 << 20, False: 4 << 20}
"""What the bus could have moved in the time that one more step of an upload or download costs."""

_last_small = 0.0
"""When the last transfer under `_WAKING_BYTES` began."""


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
    """Return the C extension, or None if it is not built."""
    return speedups.load("_copier")


def _threads(nbytes: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(MOST_THREADS, cores or 1, nbytes // _BYTES_PER_THREAD))


def pays(nbytes: int) -> bool:
    """Tell whether to stage a transfer of `SMALLEST_BYTES` or more.

    A small one pays only if the threads are awake. One that closely follows another wakes them.
    """
    global _last_small
    small = nbytes < _WAKING_BYTES
    if small:
        before, _last_small = _last_small, time.perf_counter()
        if _last_small - before > _BURST_SECONDS:
            return False
    threads = _threads(nbytes)  # one alone is slower than the driver
    return threads > 1 and _copier() is not None and (not small or _copier().rouse(threads))


def transfer(
    view: View, data: HostBytes, queue: Queue, upload: bool, held: list[object], short_cut: bool
) -> bool:
    """Copy on an idle stream and return True, or False where the driver should do it after all.

    The caller keeps what is added to `held` alive until the work has ended. `short_cut` allows
    `anydev_transfer`.
    """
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
        _pipeline(view, data, queue, upload, memory, step, short_cut)
        staging.memory = memory
        return True
    finally:
        staging.lock.release()


def _pipeline(
    view: View,
    data: HostBytes,
    queue: Queue,
    upload: bool,
    memory: HostBytes,
    step: int,
    short_cut: bool,
) -> None:
    # Guarded like a hook, so that `release` waits before it frees the chunks.
    copy = view.layout.context.guard.protect(_copier().copy)
    threads, handle = _threads(min(step, data.size)), view.lease.handle
    if not upload:
        _copier().rouse(threads)  # they wake while the first chunk is in flight
    demote = data.size < _DEMOTED_BYTES
    landed: tuple[HostBytes, HostBytes] | None = None
    for turn, start in enumerate(range(0, data.size, step)):
        part, offset = data[start : start + step], view.layout.offset + start
        chunk = memory[turn % 2 * step :][: part.size]
        if upload:
            copy(chunk, part, threads, False)
            if turn:
                queue.sync()
        # Nothing overlaps an upload's last chunk, or a download's first.
        alone = start + step >= data.size if upload else not turn
        if alone and short_cut:
            queue.hooks.transfer(handle, offset, chunk, upload, queue.handle)
        else:
            piece = Region(handle, offset, part.size)
            queue.hooks.copy(*((piece, chunk) if upload else (chunk, piece)), queue.handle, True)
            if landed:
                copy(*landed, threads, demote)
            if alone or landed:
                queue.sync()
        landed = None if upload else (part, chunk)
    if landed:
        copy(*landed, threads, demote)
