"""Checks that work is captured and replayed."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig

_N = 1000


def check_launches_fills_and_copies(rig: Rig) -> None:
    saxpy, x, y, z = rig.kernel("saxpy"), rig.ones(_N), rig.ones(_N), rig.ones(_N)
    bound = saxpy.bind(y, x, 100.0, _N, cover=_N)
    with rig.dev.capture() as graph:
        x.fill(2)
        saxpy(y, x, 3.0, _N, cover=_N)
        anydev.copy(z, y)
        bound()
    for buffer in (x, y, z):
        same(buffer, 1, "capturing runs nothing")
    graph.replay()
    graph.replay(stream=rig.dev.default_stream)
    same(y, 413)
    same(z, 213)


def check_views(rig: Rig) -> None:
    model, buffer = rig.uploaded((6, 50))
    with rig.dev.capture() as graph:
        rig.saxpy(buffer[1, 1:], buffer[2, 3:], 2.0, 40)
        anydev.copy(buffer[3:5, 5:25], buffer[:2, 10:30])
        anydev.copy(buffer[5, 1:], buffer[5, :-1])
        buffer[:2, 45:].fill(0)
    for _ in range(2):
        graph.replay()
        model[1, 1:41] += 2 * model[2, 3:43]
        model[3:5, 5:25] = model[:2, 10:30]
        model[5, 1:] = model[5, :-1].copy()
        model[:2, 45:] = 0
        same(buffer, model)


def check_params(rig: Rig) -> None:
    saxpy, x, y = rig.kernel("saxpy"), rig.ones(_N), rig.dev.zeros(_N, "float32")
    with rig.dev.capture() as graph:
        saxpy(y, x, anydev.Param("a", 1.0), anydev.Param("n", _N), cover=_N)
        saxpy(y, x, anydev.Param("a", 1.0), _N, cover=_N)
    stream = rig.dev.stream()
    rig.stall(stream)  # so that each change comes while earlier replays are still queued
    graph.replay(stream=stream)
    graph.replay({"a": 10, "n": _N}, stream=stream)
    graph.replay(params={"a": 100.0, "n": 10}, stream=stream)
    with raises(anydev.ArgumentError, "absent"):
        graph.replay({"absent": 1})
    with raises(anydev.ArgumentError, "n"):
        graph.replay({"a": 5.0, "n": 1.5})
    same(y, np.where(np.arange(_N) < 10, 222, 122))


def check_empty_graph(rig: Rig) -> None:
    y = rig.ones(_N)
    with rig.dev.capture() as graph:
        y[:0].fill(0)
        rig.kernel("saxpy")(y, y, 1.0, _N, cover=0)
    graph.replay()
    same(y, 1)


def check_graph_keeps_what_it_uses(rig: Rig) -> None:
    y, x, saxpy = rig.ones(_N), rig.ones(_N), rig.recompile("saxpy")["saxpy"]
    with rig.dev.capture() as graph:
        saxpy(y, x, 2.0, _N, cover=_N)
    del x, saxpy
    gc.collect()
    rig.scribble(_N)
    stream = rig.dev.stream()
    rig.stall(stream)
    graph.replay(stream=stream)
    del graph
    gc.collect(0)
    rig.scribble(_N)
    same(y, 3)


def check_replay_after_free_harms_nothing(rig: Rig) -> None:
    freed = rig.ones(_N)
    with rig.dev.capture() as graph:
        freed.fill(13)
    freed.free()
    newer = [rig.ones(_N) for _ in range(3)]
    with contextlib.suppress(anydev.ReleasedError):  # refusing is as safe as keeping the memory
        graph.replay()
    rig.dev.sync()
    for each in newer:
        same(each, 1)


def check_what_cannot_be_captured_raises(rig: Rig) -> None:
    saxpy, y, array = rig.kernel("saxpy"), rig.ones(_N), np.ones(_N, "float32")
    away = rig.other.zeros(_N, "float32")
    attempts: list[Callable[[], object]] = [
        lambda: saxpy(y, array, 2.0, _N, cover=_N),
        lambda: saxpy(y, anydev.Mirror(array), 2.0, _N, cover=_N),
        lambda: anydev.copy(y, array),
        lambda: anydev.copy(array, y),
        lambda: anydev.copy(y, away),
        y.numpy,
        rig.dev.sync,
        lambda: rig.dev.capture().__enter__(),
    ]
    for attempt in attempts:
        with raises(anydev.Error), rig.dev.capture():
            attempt()
    same(y, 1)
    rig.confirm_usable()


def check_other_threads_are_not_captured(rig: Rig) -> None:
    saxpy, x, y = rig.kernel("saxpy"), rig.ones(_N), rig.ones(_N)
    with rig.dev.capture() as graph, ThreadPoolExecutor(1) as thread:
        thread.submit(saxpy, y, x, 10.0, _N, cover=_N).result()
        same(thread.submit(y.numpy).result(), 11)
        saxpy(y, x, 100.0, _N, cover=_N)
    graph.replay()
    same(y, 111)
