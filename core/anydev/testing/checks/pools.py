"""Checks the memory pool, its statistics, and what happens when memory runs out."""

from __future__ import annotations

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy

_MIB = 2**20


def check_statistics(rig: Rig) -> None:
    dev, before = rig.dev, rig.idle_stats()
    buffer = dev.empty(8 * _MIB, "uint8")
    during = dev.memory_stats()
    assert 8 * _MIB <= during.in_use - before.in_use <= 10 * _MIB, during
    assert during.peak >= during.in_use
    assert during.driver_allocations == before.driver_allocations + 1
    assert during.free is None or during.total is None or 0 <= during.free <= during.total
    buffer.free()
    after = dev.memory_stats()
    assert after.in_use == before.in_use and after.pooled >= 8 * _MIB, after
    dev.trim()
    assert dev.memory_stats().pooled == before.pooled


def check_steady_loop_allocates_nothing(rig: Rig) -> None:
    dev, values = rig.dev, rig.data(3000)

    def steps(count: int) -> int:
        for _ in range(count):
            x, y = dev.upload(values), dev.zeros(3000, "float32")
            with dev.workspace(3000, "float32") as spare:
                anydev.copy(spare, x)
                rig.saxpy(y, spare, 2.0, 3000)
            same(y, 2 * values)
        return dev.memory_stats().driver_allocations

    assert steps(5) == steps(30)


def check_random_sizes_waste_little(rig: Rig) -> None:
    dev, start = rig.dev, rig.idle_stats()
    live: list[anydev.Buffer] = []
    most_live = most_held = 0
    for _ in range(600):
        if len(live) == 40:
            live.pop(rig.rng.integers(40)).free()
        live.append(dev.empty(int(2 ** rig.rng.uniform(8, 22)), "uint8"))
        now = dev.memory_stats()
        most_live = max(most_live, sum(buffer.nbytes for buffer in live))
        most_held = max(most_held, now.in_use + now.pooled - start.in_use - start.pooled)
    assert most_held <= 1.5 * most_live, f"held {most_held} bytes for a peak of {most_live}"


def check_live_buffers_never_overlap(rig: Rig) -> None:
    live: dict[int, anydev.Buffer] = {}
    for mark in range(120):
        if len(live) == 20:
            del live[int(rig.rng.choice(list(live)))]
        live[mark] = rig.dev.empty(int(2 ** rig.rng.uniform(0, 17)), "uint8")
        live[mark].fill(mark)
    for mark, buffer in live.items():
        same(buffer, mark)


def check_limit(rig: Rig) -> None:
    dev, earlier = rig.dev, rig.dev.pool_limit
    floor = rig.idle_stats().pooled
    try:
        dev.pool_limit = floor + 9 * _MIB
        for buffer in [dev.empty(4 * _MIB, "uint8") for _ in range(6)]:
            buffer.free()
        assert floor < dev.memory_stats().pooled <= floor + 9 * _MIB
        dev.pool_limit = 0
        assert dev.memory_stats().pooled <= floor
        rig.confirm_usable()
        with raises(anydev.ArgumentError):
            dev.pool_limit = -1
    finally:
        dev.pool_limit = earlier


def check_out_of_memory_empties_the_pool_and_retries(rig: Rig) -> None:
    rig.reclaim()
    rig.dev.empty(4 * _MIB, "uint8").free()
    with Spy(rig.dev, refusals=1) as spy:
        buffer = rig.dev.zeros(9 * _MIB, "uint8")
    assert not spy.refusals and spy.calls["free"], spy.calls
    same(buffer, 0)


def check_out_of_memory_leaves_the_device_usable(rig: Rig) -> None:
    dev, before = rig.dev, rig.idle_stats().in_use
    with Spy(dev, refusals=1000), raises(anydev.OutOfMemoryError, "in use"):
        dev.empty(9 * _MIB, "uint8")
    for size in (dev.limits.max_allocation + 1, 2**62, 2**64 + 8):
        with raises(anydev.OutOfMemoryError):
            dev.empty(size, "uint8")
    assert dev.memory_stats().in_use == before
    rig.confirm_usable()


def check_pinned_memory_is_pooled(rig: Rig) -> None:
    with Spy(rig.dev) as spy:
        for _ in range(20):
            rig.dev.pinned(_MIB, "uint8")[:] = 1
    assert spy.calls["pinned_alloc"] <= 1, spy.calls
    tail = rig.dev.pinned(_MIB, "uint8")[100:]
    tail[:] = 2
    rig.dev.trim()
    rig.dev.pinned(_MIB, "uint8")[:] = 3
    same(tail, 2, "a slice keeps its pinned memory")
