"""Every call works from any thread, and from several at once."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

import anydev
from anydev.testing.expect import same
from anydev.testing.rig import Rig

_T = TypeVar("_T")
_THREADS = 8
_N = 2000


def _on_new_thread(call: Callable[..., _T], *args: Any, **keywords: Any) -> _T:
    """Make a call the first thing that a new thread does."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call, *args, **keywords).result()


def _on_many_threads(work: Callable[[int], None]) -> None:
    """Start `work(index)` on every thread at the same moment."""
    gate = threading.Barrier(_THREADS)

    def start(index: int) -> None:
        gate.wait()
        work(index)

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(start, range(_THREADS)))


def check_any_call_may_be_a_threads_first(rig: Rig) -> None:
    dev, values = rig.dev, rig.data(_N)
    _on_new_thread(dev.trim)
    module = _on_new_thread(rig.recompile, "saxpy")
    saxpy = _on_new_thread(module.__getitem__, "saxpy")
    x, y = _on_new_thread(dev.upload, values), _on_new_thread(dev.zeros, _N, "float32")
    stream, pinned = _on_new_thread(dev.stream), _on_new_thread(dev.pinned, _N, "float32")
    start = _on_new_thread(stream.record)
    _on_new_thread(y.fill, 1, stream=stream)
    _on_new_thread(saxpy, y, x, 2.0, _N, cover=_N, stream=stream)
    _on_new_thread(anydev.copy, x, y, stream=stream)
    _on_new_thread(anydev.copy, pinned, x, stream=stream)
    end = _on_new_thread(stream.record)
    _on_new_thread(dev.default_stream.wait, end)
    assert _on_new_thread(end.elapsed_since, start) >= 0
    assert _on_new_thread(getattr, end, "done")
    with dev.capture() as graph:
        saxpy(y, x, 1.0, _N, cover=_N)
    for call in (end.sync, stream.sync, graph.replay, dev.sync, saxpy.occupancy, dev.memory_stats):
        _on_new_thread(call)
    same(pinned, 1 + 2 * values)
    same(_on_new_thread(y.numpy), 2 + 4 * values)
    held = [graph, start, end, stream, pinned]
    del graph, start, end, stream, pinned, call
    for ending in (held.clear, x.free, y.free, module.unload, dev.trim):
        _on_new_thread(ending)
    rig.confirm_usable()


def check_eight_threads_launch_one_kernel(rig: Rig) -> None:
    dev, saxpy = rig.dev, rig.kernel("saxpy")

    def work(index: int) -> None:
        stream, count = dev.stream() if index % 2 else None, _N - index
        x, y = dev.upload(np.full(_N, index + 1, "float32")), dev.zeros(_N, "float32")
        for _ in range(40):
            saxpy(y, x, index + 2, count, cover=count, stream=stream)
        same(y, 40 * (index + 1) * (index + 2) * (np.arange(_N) < count), f"thread {index}")

    _on_many_threads(work)


def check_eight_threads_share_the_pool(rig: Rig) -> None:
    dev = rig.dev

    def work(index: int) -> None:
        stream = dev.stream()
        for turn in range(15):
            mark = 100 * index + turn
            source, result = dev.empty(_N, "int32"), dev.empty(_N, "int32")
            source.fill(mark, stream=stream)
            anydev.copy(result, source, stream=stream)
            source.free()
            if turn == index:
                dev.trim()
            same(result, mark, f"thread {index}")

    _on_many_threads(work)


def check_eight_threads_compile_one_source(rig: Rig) -> None:
    rig.kernel("saxpy")
    modules: list[anydev.Module] = []
    _on_many_threads(lambda _: modules.append(rig.recompile("saxpy")))
    for module in modules[::3]:
        rig.confirm_usable(module["saxpy"])
