"""Large transfers of ordinary host memory, by threads that work through pinned chunks.

A driver copies such memory through one small pinned buffer on one thread. Here each thread has a
stream and two chunks: it fills or empties one while the other is in flight.
"""

from __future__ import annotations

import os
import queue as queues
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from anydev.errors import OutOfMemoryError
from anydev.plugin.work import HostBytes, Region

if TYPE_CHECKING:
    from anydev.context import Context

CHUNK_BYTES = 4 << 20
_SMALLEST_CHUNK = 1 << 20
MOST_THREADS = 12

_jobs: queues.SimpleQueue[Callable[[], None]] = queues.SimpleQueue()
_threads: list[threading.Thread] = []


class _Lane:
    """One thread's two chunks, each with a stream so that it can be waited for alone."""

    def __init__(self, context: Context) -> None:
        hooks = context.hooks
        self.hooks = hooks
        self.halves = [
            (
                context.hold(hooks.pinned_alloc(CHUNK_BYTES), "pinned_free"),
                context.hold(hooks.stream_create(None), "stream_destroy"),
            )
            for _ in range(2)
        ]

    def run(self, region: Region, data: HostBytes, spans: Iterator[slice], upload: bool) -> None:
        flying: list[tuple[HostBytes, Any, slice]] = []
        try:
            for turn, span in enumerate(spans):
                memory, stream = (lease.handle for lease in self.halves[turn % 2])
                chunk = memory[: data[span].size]
                piece = Region(region.handle, region.offset + span.start, chunk.size)
                if upload:
                    np.copyto(chunk, data[span])
                flying.append((chunk, stream, span))
                self.hooks.copy(*((piece, chunk) if upload else (chunk, piece)), stream, True)
                if len(flying) == 2:
                    self._land(*flying.pop(0), data, upload)
        finally:
            for flight in flying:
                self._land(*flight, data, upload)

    def _land(self, chunk: HostBytes, stream: Any, span: slice, data: HostBytes, up: bool) -> None:
        self.hooks.sync(stream)
        if not up:
            np.copyto(data[span], chunk)


class _Staging:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lanes: list[_Lane] = []


def _serve() -> None:
    while True:
        _jobs.get()()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def transfer(context: Context, region: Region, data: HostBytes, upload: bool) -> bool:
    """Copy and return True, or return False where the driver should do it after all."""
    staging: _Staging = context.helpers.setdefault("staging", _Staging())
    # At exit an obstacle stops daemon threads, ours among them.
    if context.obstacle is not None or not staging.lock.acquire(blocking=False):
        return False
    try:
        count = max(1, min(MOST_THREADS, _cores(), data.size // (2 * _SMALLEST_CHUNK)))
        try:
            while len(staging.lanes) < count:
                staging.lanes.append(_Lane(context))
        except OutOfMemoryError:
            return False
        _run(staging.lanes[:count], region, data, upload)
        return True
    finally:
        staging.lock.release()


def _run(lanes: list[_Lane], region: Region, data: HostBytes, upload: bool) -> None:
    step = min(CHUNK_BYTES, max(_SMALLEST_CHUNK, data.size // (4 * len(lanes)) >> 16 << 16))
    spans = [slice(start, start + step) for start in range(0, data.size, step)]
    shared = iter(spans)  # a list's iterator can be shared between threads
    results: queues.SimpleQueue[BaseException | None] = queues.SimpleQueue()

    def job(lane: _Lane) -> None:
        try:
            lane.run(region, data, shared, upload)
            results.put(None)
        except BaseException as error:
            spans.clear()
            results.put(error)

    _threads[:] = [thread for thread in _threads if thread.is_alive()]  # none is, after a fork
    while len(_threads) < len(lanes) - 1:
        _threads.append(threading.Thread(target=_serve, name="anydev-staging", daemon=True))
        _threads[-1].start()
    for lane in lanes[1:]:
        _jobs.put(partial(job, lane))
    job(lanes[0])
    errors: list[BaseException | None] = []
    interrupt = None
    while len(errors) < len(lanes):  # the threads use the caller's memory, so none may be left
        try:
            errors.append(results.get())
        except KeyboardInterrupt as error:
            spans.clear()
            interrupt = error
    if failure := interrupt or next(filter(None, errors), None):
        raise failure
