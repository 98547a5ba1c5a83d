"""The pool's two promises, over several kinds of program, and its ways of running short."""

import gc
import random

import pytest
from support.fakes import Listing

import anydev

MIB = 1 << 20
SIZES = {
    "log-uniform": lambda chance, step: int(2 ** chance.uniform(12, 26)),
    "uniform": lambda chance, step: chance.randint(1, 64 * MIB),
    "narrow": lambda chance, step: chance.randint(8 * MIB, 16 * MIB),
    "powers of two": lambda chance, step: 1 << chance.randint(16, 26),
    "three sizes": lambda chance, step: chance.choice((MIB, 3 * MIB, 10 * MIB)),
    "mostly one size": lambda chance, step: chance.choices((1, 5, 25), (90, 8, 2))[0] * MIB,
    "heavy tail": lambda chance, step: int(4096 * chance.paretovariate(1.1)),
    "tiny and huge": lambda chance, step: chance.randint(1, 40 * MIB if step % 9 else 8192),
    "growing": lambda chance, step: int(MIB * 1.002**step * chance.uniform(1, 2)),
}


@pytest.fixture
def fake(register):
    backend = Listing()
    return anydev.device(register(backend)), backend


def program(dev, sizes, most_live, chance, steps):
    """Allocate, and free one buffer at random or now and then all. Yield the live bytes."""
    live = []
    for step in range(steps):
        if chance.random() < 0.05:
            live.clear()
        elif len(live) == most_live:
            del live[chance.randrange(most_live)]
        live.append(dev.empty(SIZES[sizes](chance, step), "uint8"))
        yield sum(buffer.nbytes for buffer in live)


@pytest.mark.parametrize("sizes", SIZES)
def test_random_sizes_hold_at_most_half_again_their_peak(fake, sizes):
    dev, backend = fake
    for most_live in (1, 3, 30):
        dev.release()
        held = peak = 0
        for live in program(dev, sizes, most_live, random.Random(most_live), 1200):
            held, peak = max(held, backend.held), max(peak, live)
        stats = dev.memory_stats()
        assert held <= 1.5 * peak
        assert (stats.in_use, stats.pooled, stats.peak) == (0, backend.held, peak)
        assert stats.driver_allocations < 1200 / 2


@pytest.mark.parametrize("sizes", SIZES)
def test_a_steady_loop_makes_no_driver_allocations(fake, sizes):
    dev, backend = fake
    for most_live, steps in ((1, 3), (4, 12), (20, 150)):
        dev.release()
        counts = []
        for _ in range(8):
            list(program(dev, sizes, most_live, random.Random(steps), steps))
            counts.append(backend.mallocs)
        assert counts[3] == counts[-1]


def test_a_steady_loop_over_many_textures_makes_no_driver_allocations(lazy):
    dev, counts = lazy[0], []
    for _ in range(6):
        for side in range(1, 60):
            dev.empty((side, 60 - side, 4), "float32", "global.texture")
        counts.append(dev.memory_stats().driver_allocations)
    assert counts[3] == counts[-1]


def test_a_loop_may_pass_the_budget_but_what_follows_it_may_not(fake):
    dev, backend = fake
    counts = []
    for _ in range(8):
        dev.empty(100 * MIB, "uint8")
        assert [dev.empty(10 * MIB, "uint8") for _ in range(10)]
        counts.append(backend.mallocs)
    assert counts[3] == counts[-1] and backend.held > 150 * MIB
    dev.empty(30 * MIB, "uint8")
    assert backend.held <= 150 * MIB


def test_a_small_buffer_does_not_pin_a_large_block(fake):
    dev, backend = fake
    dev.empty(100 * MIB, "uint8")
    half = dev.empty(49 * MIB, "uint8")
    small = dev.empty(2 * MIB, "uint8")
    half.free()
    assert dev.empty(98 * MIB, "uint8") and small and backend.held <= 150 * MIB


def test_running_short_frees_the_pool_and_cycles_and_then_tells_the_sizes(fake):
    dev, backend = fake
    backend.capacity = 100 * MIB
    kept = dev.empty(10 * MIB, "uint8")
    gc.disable()
    try:
        cycle = [dev.empty(50 * MIB, "uint8")]
        cycle.append(cycle)
        del cycle
        dev.empty(80 * MIB, "uint8")
    finally:
        gc.enable()
    with pytest.raises(anydev.OutOfMemoryError, match=r"95.0 MiB\) asked.*10.0 MiB\) in use.*free"):
        dev.empty(95 * MIB, "uint8")
    assert backend.held == kept.nbytes


def test_trim_waits_for_the_memory_of_a_dropped_graph(lazy):
    dev, backend = lazy
    with dev.capture() as graph:
        dev.empty(1000, "int32").fill(1)
    graph.replay()
    del graph
    dev.trim()
    assert not [thing for thing in backend.live if thing.kind in ("memory", "graph")]


def test_a_host_far_ahead_of_two_streams_holds_a_bounded_number_of_blocks(lazy):
    dev, _ = lazy
    producer, consumer, result = dev.stream(), dev.stream(), dev.zeros(100, "int32")
    for value in range(100):
        temporary = dev.empty(100, "int32")
        temporary.fill(value, stream=producer)
        consumer.wait(producer.record())
        anydev.copy(result, temporary, stream=consumer)
    assert dev.memory_stats().driver_allocations < 25
    assert (result.numpy() == 99).all()
