"""Checks events, and the order of work on streams."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy

_PATIENCE_SECONDS = 60


def _expect_wait_ends_work(rig: Rig, wait: Callable[[anydev.Stream], object]) -> None:
    """Expect a queued download to be complete after `wait`, with nothing else to wait for it."""
    stream, work = rig.dev.stream(), rig.slow_work()
    landed = rig.dev.pinned(work.state.shape, "uint32")
    landed[:] = 0
    anydev.copy(landed, work.start(stream).state, stream=stream)
    wait(stream)
    same(landed, work.expected)


def check_stream_sync_waits(rig: Rig) -> None:
    _expect_wait_ends_work(rig, anydev.Stream.sync)


def check_device_sync_waits_for_every_stream(rig: Rig) -> None:
    _expect_wait_ends_work(rig, lambda _: rig.dev.sync())


def check_event_sync_waits(rig: Rig) -> None:
    _expect_wait_ends_work(rig, lambda stream: stream.record().sync())


def check_polling_an_event_gets_there(rig: Rig) -> None:
    def poll(stream: anydev.Stream) -> None:
        event, deadline = stream.record(), time.monotonic() + _PATIENCE_SECONDS
        while not event.done:
            assert time.monotonic() < deadline, "the event never became done"
            time.sleep(0.001)

    _expect_wait_ends_work(rig, poll)


def check_one_stream_runs_in_order(rig: Rig) -> None:
    saxpy = rig.kernel("saxpy")
    for stream in (None, rig.dev.default_stream, rig.dev.stream()):
        x, y = rig.dev.zeros(5000, "float32"), rig.dev.zeros(5000, "float32")
        rig.stall(stream)
        x.fill(1, stream=stream)
        for _ in range(10):
            saxpy(y, x, 2.0, 5000, cover=5000, stream=stream)
            anydev.copy(x, y, stream=stream)
        same(x, 2 * 3**9)


def check_wait_orders_two_streams(rig: Rig) -> None:
    first, second, work = rig.dev.stream(), rig.dev.stream(), rig.slow_work()
    seen = rig.dev.zeros(work.state.shape, "uint32")
    work.start(first)
    second.wait(first.record())  # the event is dropped while the stream waits for it
    anydev.copy(seen, work.state, stream=second)
    same(seen, work.expected)


def check_host_copies_wait_for_every_stream(rig: Rig) -> None:
    first, second, work = rig.dev.stream(), rig.dev.stream(), rig.slow_work()
    same(work.start(first).state[1:], work.expected, "numpy()")
    array = np.zeros(work.state.shape, "uint32")
    anydev.copy(array, work.start(first).state, stream=second)
    same(array, work.expected, "download")
    array[:] = 5
    anydev.copy(work.start(first).state, array, stream=second)
    array[:] = 6
    same(work.state, 5, "upload")


def check_new_buffers_are_ready_on_every_stream(rig: Rig) -> None:
    dev, stream, ones = rig.dev, rig.dev.stream(), np.ones(5000, "float32")
    pinned, source, away = dev.pinned(5000, "float32"), dev.upload(ones), rig.other.upload(ones)
    pinned[:] = 1
    makers: dict[str, Callable[[], anydev.Buffer]] = {
        "upload": lambda: dev.upload(ones),
        "upload from pinned": lambda: dev.upload(pinned),
        "to": lambda: source.to(dev),
        "to from another device": lambda: away.to(dev),
    }
    for name, make in makers.items():
        rig.scribble(5000)
        rig.stall()
        y = dev.zeros(5000, "float32")
        rig.saxpy(y, make(), 2.0, 5000, stream=stream)
        same(y, 2, name)


def check_pinned_copies_follow_the_stream(rig: Rig) -> None:
    stream, values = rig.dev.stream(), rig.data(5000)
    sent, received = rig.dev.pinned(5000, "float32"), rig.dev.pinned(5000, "float32")
    x, y = rig.dev.zeros(5000, "float32"), rig.dev.zeros(5000, "float32")
    sent[:] = values
    rig.stall(stream)
    anydev.copy(x, sent, stream=stream)
    rig.saxpy(y, x, 2.0, 5000, stream=stream)
    anydev.copy(received, y, stream=stream)
    stream.sync()
    same(received, 2 * values)


def check_elapsed_time(rig: Rig) -> None:
    stream, work = rig.dev.stream(), rig.slow_work()
    began = time.perf_counter()
    start = stream.record()
    work.start(stream)
    end = stream.record()
    seconds = end.elapsed_since(start)
    outside = time.perf_counter() - began
    assert start.done and end.done
    # Wide enough for any load and any drift between the clocks, but not for the wrong unit.
    assert 0 < seconds < 2 * outside + 0.01, f"{seconds} s within a span of {outside} s"


def check_foreign_events_and_streams_raise(rig: Rig) -> None:
    theirs = rig.other.default_stream.record()
    with raises(anydev.ArgumentError):
        rig.dev.default_stream.record().elapsed_since(theirs)
    with raises(anydev.ArgumentError):
        rig.dev.zeros(4, "int32").fill(1, stream=rig.other.default_stream)


def check_dropped_streams_are_destroyed(rig: Rig) -> None:
    buffer = rig.dev.zeros(1000, "int32")
    with Spy(rig.dev) as spy:
        for index in range(1000):
            stream = rig.dev.stream()
            if index % 10 == 0:
                buffer[index : index + 10].fill(index, stream=stream)
    alive = spy.calls["stream_create"] - spy.calls["stream_destroy"]
    assert alive < 300, f"{alive} of 1000 dropped streams are still there"
    same(buffer, np.arange(1000) // 10 * 10)
