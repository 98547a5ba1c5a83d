"""Ten times the work takes about ten times as many of Python's lines."""

import sys

import numpy as np
import pytest

import anydev


def lines_run(action):
    count = 0

    def trace(frame, event, arg):
        nonlocal count
        count += 1
        return trace if frame.f_globals["__name__"].startswith("anydev.") else None

    usual = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(usual)
    return count


def streams_on_one_buffer(dev, add, n):
    rows, streams = dev.zeros((n, 16), "int32"), [dev.stream() for _ in range(n)]
    for row, stream in zip(rows, streams, strict=True):
        add(row, row, 1, 16, cover=16, stream=stream)
    for row in rows:
        row.numpy()


def streams_on_one_mirror(dev, add, n):
    total, one = anydev.Mirror(np.zeros(16, "int32")), dev.upload(np.ones(16, "int32"))
    streams = [dev.stream() for _ in range(n)]
    for stream in streams:
        add(total, one, 1, 16, cover=16, stream=stream)
    for stream in streams:
        stream.sync()
    total.copy_to_host()
    assert total.host[0] == n


def busy_streams_made_and_dropped(dev, add, n):
    kept = dev.zeros(16, "int32")
    for _ in range(n):
        kept.fill(1, dev.stream())


def a_dropped_module_whose_streams_end_in_turn(dev, add, n):
    add, x = dev.compile("add", "fake")["add"], dev.zeros(16, "int32")
    streams = [dev.stream() for _ in range(n)]
    for stream in streams:
        add(x, x, 1, 16, cover=16, stream=stream)
    del add
    for stream in streams:
        stream.sync()


def events_on_busy_streams(dev, add, n):
    streams = [dev.stream() for _ in range(n)]
    return [stream.record() for stream in streams for _ in range(2)]


def old_buffers_behind_many_events(dev, add, n):
    _second, buffers = dev.stream(), [dev.empty(16, "int32") for _ in range(n)]
    for buffer in buffers:
        buffer.fill(1)
    events = [dev.default_stream.record() for _ in range(n)]
    buffers.clear()
    return events, [dev.empty(16, "int32") for _ in range(n)]


def modules_dropped_while_busy(dev, add, n):
    x = dev.zeros(16, "int32")
    for _ in range(n):
        dev.compile("add", "fake")["add"](x, x, 1, 16, cover=16)


def busy_blocks_over_the_pools_limit(dev, add, n):
    dev.pool_limit = 0
    for size in range(n):
        dev.empty(256 * (size + 1), "uint8").fill(1)


def busy_pinned_arrays(dev, add, n):
    x = dev.zeros(16, "int32")
    for _ in range(n):
        anydev.copy(x, dev.pinned(16, "int32"), dev.default_stream)


def busy_blocks_wanted_by_another_stream(dev, add, n):
    first, second = dev.stream(), dev.stream()
    for stream in (first, second):
        buffers = [dev.empty(16, "int32") for _ in range(n)]
        spares = [dev.empty(16, "int32") for _ in range(n * (stream is first))]
        for buffer in buffers + spares:
            buffer.fill(1, stream)
        del buffers, spares


def textures(dev, add, n):
    for make in (dev.empty, dev.empty, dev.workspace):
        [make((2, 2, 4), "int32", "global.texture") for _ in range(n)]


def a_graph_within_a_graph(dev, add, n):
    x = dev.zeros(16, "int32")
    with dev.capture() as inner:
        for step in range(n):
            add(x, x, anydev.Param(f"a{step}", 1), 16, cover=16)
    with dev.capture() as outer:
        inner.replay()
    outer.replay({f"a{step}": 2 for step in range(n)})


def mirrors_and_release(dev, add, n):
    mirrors = [anydev.Mirror(np.zeros(16, "int32")) for _ in range(n)]
    streams = [dev.stream() for _ in range(n)]
    for mirror, stream in zip(mirrors, streams, strict=True):
        add(mirror, mirror, 1, 16, cover=16, stream=stream)
    dev.release()


@pytest.mark.parametrize(
    "work",
    [
        streams_on_one_buffer, streams_on_one_mirror,
        busy_streams_made_and_dropped, events_on_busy_streams,
        a_dropped_module_whose_streams_end_in_turn, old_buffers_behind_many_events,
        modules_dropped_while_busy, busy_blocks_over_the_pools_limit, busy_pinned_arrays,
        busy_blocks_wanted_by_another_stream, textures, a_graph_within_a_graph, mirrors_and_release,
    ],
)  # fmt: skip
def test_work_grows_in_proportion(lazy, work):
    dev, _ = lazy

    def cost(n):
        dev.release()
        add = dev.compile("add", "fake")["add"]
        return lines_run(lambda: work(dev, add, n))

    assert cost(300) < 15 * cost(30)
