"""Queued work keeps its memory and modules alive, and a freed object raises when it is used."""

from __future__ import annotations

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig

_N = 5000


def check_freeing_an_owner_ends_its_views(rig: Rig) -> None:
    buffer, live = rig.dev.zeros(8, "f4"), rig.dev.zeros(8, "f4")
    view = buffer[:]
    rig.saxpy(live, view, 2.0, 8)
    buffer.free()
    buffer.free()
    for dead in (buffer, view):
        with raises(anydev.ReleasedError):
            dead.numpy()
        with raises(anydev.ReleasedError):
            dead.fill(1)
        with raises(anydev.ReleasedError):
            anydev.copy(live, dead)
        with raises(anydev.ReleasedError):
            rig.saxpy(live, dead, 2.0, 8)
        assert repr(dead)


def check_freeing_a_view_ends_only_that_view(rig: Rig) -> None:
    values, buffer = rig.uploaded(_N)
    first, second = buffer[:10], buffer[:20]
    first.free()
    rig.scribble(_N)
    with raises(anydev.ReleasedError):
        first.numpy()
    same(second, values[:20])
    same(buffer, values)


def check_a_view_keeps_its_memory(rig: Rig) -> None:
    values = rig.data(_N)
    view = rig.dev.upload(values)[5:]
    gc.collect()
    rig.scribble(_N)
    same(view, values[5:])


def check_with_frees(rig: Rig) -> None:
    before = rig.idle_stats().in_use
    with rig.dev.zeros(_N, "float32") as buffer:
        same(buffer, 0)
    with raises(anydev.ReleasedError):
        buffer.numpy()
    assert rig.dev.memory_stats().in_use == before


def check_launch_inputs_outlive_their_names(rig: Rig) -> None:
    saxpy, stream = rig.kernel("saxpy"), rig.dev.stream()
    for on in (stream, None):
        for free in (False, True):
            values, x = rig.uploaded(_N)
            y = rig.dev.zeros(_N, "float32")
            rig.stall(on)
            saxpy(y, x, 2.0, _N, cover=_N, stream=on)
            if free:
                x.free()
            del x
            gc.collect(0)
            rig.scribble(_N)
            same(y, 2 * values, f"{on}, freed: {free}")


def check_copy_source_outlives_another_threads_free(rig: Rig) -> None:
    values, source = rig.uploaded(_N)
    stream, result = rig.dev.stream(), rig.dev.zeros(_N, "float32")
    rig.stall(stream)
    anydev.copy(result, source, stream=stream)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(source.free).result()
        thread.submit(rig.scribble, _N).result()
    same(result, values)


def check_pending_writes_miss_the_next_owner(rig: Rig) -> None:
    stream = rig.dev.stream()
    rig.reclaim()
    freed = rig.dev.zeros(_N, "float32")
    rig.stall(stream)
    freed.fill(13, stream=stream)
    freed.free()
    newer = [rig.ones(_N) for _ in range(3)]
    stream.sync()
    for each in newer:
        same(each, 1)


def check_host_arrays_outlive_their_names(rig: Rig) -> None:
    stream, values = rig.dev.stream(), rig.data(_N)
    for pin in (True, False):
        result = rig.dev.zeros(_N, "float32")
        source = rig.dev.pinned(_N, "float32") if pin else np.empty(_N, "float32")
        source[:] = values
        rig.stall(stream)
        anydev.copy(result, source, stream=stream)
        del source
        gc.collect(0)
        for each in [rig.dev.pinned(_N, "float32") for _ in range(3)]:
            each[:] = 101
        rig.scribble(_N)
        same(result, values, f"pinned: {pin}")


def check_module_outlives_unload(rig: Rig) -> None:
    module, stream = rig.recompile("saxpy"), rig.dev.stream()
    x, y = rig.ones(_N), rig.dev.zeros(_N, "float32")
    saxpy = module["saxpy"]
    rig.stall(stream)
    saxpy(y, x, 2.0, _N, cover=_N, stream=stream)
    module.unload()
    same(y, 2)


def check_work_outlives_its_stream(rig: Rig) -> None:
    work = rig.stall(rig.dev.stream())
    gc.collect(0)
    rig.dev.trim()
    same(work.state, work.expected)
