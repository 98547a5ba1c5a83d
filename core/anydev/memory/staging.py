"""Large transfers of ordinary host memory, through two pinned chunks.

A driver copies such memory through a small pinned buffer on one thread. Here several threads fill
or empty one chunk while the other is in flight.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np

from anydev import extensions
from anydev.errors import OutOfMemoryError
from anydev.lifetime import Export, Queue
from anydev.plugin.commands import HostBytes, Region

if TYPE_CHECKING:
    from anydev.context import Context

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
            lease = context.own(context.hooks.pinned_alloc(nbytes), "pinned_free")
            memory = np.asarray(Export(context, lease, lease.handle.__array_interface__))
        return memory


def _copy_with_python_threads(dst: HostBytes, src: HostBytes, threads: int, uncached: bool) -> None:
    """Stand in for the extension. Starting a thread takes as long as copying a megabyte."""
    count = max(1, min(threads, dst.size >> 22))
    mine, *others = zip(np.array_split(dst, count), np.array_split(src, count), strict=True)
    started = []
    try:
        for part in others:
            thread = threading.Thread(target=np.copyto, args=part, name="anydev-staging")
            try:
                thread.start()
                started.append(thread)
            except RuntimeError:  # at exit, or past the system's limit on threads
                thread.run()
        np.copyto(*mine)
    finally:
        for thread in started:
            thread.join()


@cache
def _copier() -> Callable[[HostBytes, HostBytes, int, bool], None]:
    extension = extensions.load("memory._copier")
    return extension.copy if extension else _copy_with_python_threads


def _copy(context: Context, dst: HostBytes, src: HostBytes, threads: int, uncached: bool) -> None:
    """Fill or empty a chunk. This counts as a hook call, so that `release` waits to free it."""
    call = object()
    try:
        context.calls.add(call)
        if context.obstacle is not None:
            context.obstacle(call)
        _copier()(dst, src, threads, uncached)
        context.calls.discard(call)  # Ctrl-C could come before a `finally` had done it
    except BaseException:
        context.calls.discard(call)
        raise


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def transfer(
    queue: Queue, region: Region, data: HostBytes, upload: bool, held: list[object]
) -> bool:
    """Copy on an idle stream and return True, or False where the driver should do it after all.

    The caller keeps what is added to `held` alive until the work has ended.
    """
    context = queue.context
    staging = context.helpers.get("staging") or context.helpers.setdefault("staging", _Staging())
    if not staging.lock.acquire(blocking=False):
        return False
    try:
        # Nothing overlaps the first chunk, and each chunk has its cost: this balances the two.
        step = 1 << isqrt(data.size * _STEP_COST_BYTES[upload]).bit_length() - 1
        step = min(CHUNK_BYTES, max(_SMALLEST_STEP_BYTES, step))
        try:
            memory = staging.take(context, 2 * step)
        except OutOfMemoryError:
            return False
        held.append(memory)
        _pipeline(queue, region, data, memory, step, upload)
        staging.memory = memory
        return True
    finally:
        staging.lock.release()


def _pipeline(
    queue: Queue, region: Region, data: HostBytes, memory: HostBytes, step: int, upload: bool
) -> None:
    copy, hooks = partial(_copy, queue.context), queue.context.hooks
    threads = max(1, min(MOST_THREADS, _cores(), min(step, data.size) // _BYTES_PER_THREAD))
    landed: tuple[HostBytes, HostBytes] | None = None
    for turn, start in enumerate(range(0, data.size, step)):
        part = data[start : start + step]
        chunk = memory[turn % 2 * step :][: part.size]
        piece = Region(region.handle, region.offset + start, part.size)
        if upload:
            copy(chunk, part, threads, True)  # the bus reads a core's cache slowly
            if turn:
                queue.sync()
            hooks.copy(piece, chunk, queue.handle, True)
        else:
            hooks.copy(chunk, piece, queue.handle, True)
            if landed:
                copy(*landed, threads, data.size >= _UNCACHED_BYTES)
            queue.sync()
            landed = part, chunk
    if landed:
        copy(*landed, threads, data.size >= _UNCACHED_BYTES)
    else:
        queue.sync()
