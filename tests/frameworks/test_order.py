"""Launches and copies on PyTorch's and CuPy's GPU arrays run in order, and hold no memory.

One side of each pair of steps starts late, so a missing wait gives the wrong value.
"""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from frameworks.samples import KERNELS, TURNS, WAYS, values
from support.libraries import LATE, N

import anydev

pytestmark = pytest.mark.gpu

CURRENT = {"stream": "current"}
LONG = 4  # times LATE: a test that asks whether work is still running must not be outrun


def ones(gpu):
    return gpu.upload(np.ones(N, "f4"))


@pytest.mark.parametrize("way", WAYS)
def test_a_launch_follows_their_earlier_work(saxpy, library, their_stream, way):
    for turn in range(1, TURNS + 1):
        x, y = library.zeros(), library.zeros()
        library.fill_late(x, turn)
        saxpy(y, x, **way)
        assert values(y) == {2 * turn}


@pytest.mark.parametrize("way", WAYS)
def test_their_later_work_follows_a_launch(saxpy, library, their_stream, way):
    for turn in range(1, TURNS + 1):
        x, y = library.full(turn), library.zeros()
        saxpy(y, x, late=True, **way)
        x += x
        assert values(y + 1) == {2 * turn + 1}


def test_current_returns_at_once_and_runs_on_their_stream(gpu, saxpy, library, their_stream):
    x, y = library.full(1), library.zeros()
    for _ in range(TURNS):
        their_stream.synchronize()
        saxpy(y, x, late=LONG, **CURRENT)
        assert not library.idle(their_stream)
    assert values(y) == {2 * TURNS}


def test_current_does_not_wait_for_work_on_our_buffers(gpu, saxpy, library, their_stream):
    x, y, source = gpu.zeros(N, "f4"), library.zeros(), ones(gpu)
    for _ in range(TURNS):
        saxpy(x, source, late=LONG)
        earlier = gpu.default_stream.record()
        saxpy(y, x, **CURRENT)
        assert not earlier.done
        their_stream.synchronize()
    assert values(y) == {2 * sum(2 * (turn + 1) for turn in range(TURNS))}


def test_no_stream_waits(saxpy, library, their_stream):
    x, y, other = library.full(1), library.zeros(), library.stream()
    for turn in range(1, TURNS + 1):
        saxpy(y, x, late=True)
        with library.using(other):
            assert values(y) == {2 * turn}


def test_the_current_stream_is_asked_for_at_each_call(saxpy, library):
    for stream in [library.current(), library.stream(), library.stream()] * 2:
        with library.using(stream):
            x, y = library.zeros(), library.zeros()
            library.fill_late(x, 3)
            saxpy(y, x, **CURRENT)
            assert values(y) == {6}


def test_each_thread_has_its_own_current_stream(saxpy, library):
    def work(value):
        with library.using(library.stream()):
            x, y = library.zeros(), library.zeros()
            library.fill_late(x, value)
            for _ in range(200):
                saxpy(y, x, **CURRENT)
            return values(y)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [{400 * value} for value in range(8)]


def test_their_stream_may_be_dropped_after_a_launch(gpu, saxpy, library):
    own = gpu.zeros(N, "f4")
    for _ in range(TURNS):
        with library.using(library.stream()):
            saxpy(own, library.full(1), late=True, **CURRENT)
        gc.collect()
    assert values(own) == {2 * TURNS}
    gpu.sync()


def test_a_new_stream_follows_a_dropped_one_that_may_have_had_its_handle(gpu, saxpy, library):
    own, one, out = gpu.zeros(N, "f4"), library.full(1), library.zeros()
    library.sync()
    for turn in range(1, TURNS + 1):
        with library.using(library.stream()):
            saxpy(own, one, late=True, **CURRENT)
        with library.using(library.stream()):
            saxpy(out, own, **CURRENT)
        library.sync()
        assert values(out) == {2 * turn * (turn + 1)}


def test_our_buffers_alone_take_the_default_stream(gpu, saxpy, library, their_stream):
    x, y = ones(gpu), gpu.zeros(N, "f4")
    their_stream.synchronize()
    saxpy(y, x, late=LONG, **CURRENT)
    assert library.idle(their_stream) and not gpu.default_stream.record().done
    assert values(y) == {2}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("step", ["launch", "fill", "copy", "zeros", "view"])
def test_a_launch_follows_earlier_work_on_our_buffer(gpu, saxpy, library, their_stream, step, way):
    one, spare = ones(gpu), gpu.zeros(N, "f4")
    for _ in range(TURNS):
        y, x = library.zeros(), gpu.upload(np.full(N, 7, "f4"))
        gpu.sync()
        saxpy(spare, one, late=True)  # holds back all that follows on the default stream
        if step == "launch":
            saxpy(x, one)
        elif step == "fill":
            x.fill(5)
        elif step == "copy":
            anydev.copy(x, one)
        elif step == "view":
            x[:].fill(5)
        else:
            del x  # so that the pool gives out a block which holds sevens
            x = gpu.zeros(N, "f4")
        saxpy(y, x, **way)
        assert values(y) == {2 * {"launch": 9, "fill": 5, "copy": 1, "view": 5, "zeros": 0}[step]}


@pytest.mark.parametrize("step", ["numpy", "launch", "bound", "replay", "fill", "copy", "export"])
def test_later_work_on_our_buffer_follows_a_launch(gpu, saxpy, library, their_stream, step):
    x, own, out = library.full(3), gpu.zeros(N, "f4"), gpu.zeros(N, "f4")
    bound = gpu.load(KERNELS)["saxpy"].bind(out, own, 2.0, N, cover=N)
    with gpu.capture() as graph:
        bound()
    steps = {  # what to do, where to look, and what is there
        "numpy": (lambda: None, own, 6),
        "launch": (lambda: saxpy(out, own), out, 12),
        "bound": (bound, out, 12),
        "replay": (graph.replay, out, 12),
        "fill": (lambda: own.fill(5), own, 5),
        "copy": (lambda: anydev.copy(out, own), out, 6),
        "export": (lambda: None, None, 6),
    }
    work, result, expected = steps[step]
    for _ in range(TURNS):
        own.fill(0)
        out.fill(0)
        saxpy(own, x, late=True, **CURRENT)
        work()
        with library.using(library.stream()):
            assert values(library.from_dlpack(own) if result is None else result) == {expected}


@pytest.mark.parametrize("step", ["fill", "upload"])
def test_our_buffer_is_not_overwritten_before_it_is_read(gpu, saxpy, library, their_stream, step):
    for _ in range(TURNS):
        y, own = library.zeros(), ones(gpu)
        saxpy(y, own, late=True, **CURRENT)
        own.fill(9) if step == "fill" else anydev.copy(own, np.full(N, 9, "f4"))
        assert values(y) == {2} and values(own) == {9}


@pytest.mark.parametrize("end", ["drop", "free", "trim"])
def test_the_pool_does_not_reuse_our_buffer_under_a_launch(gpu, saxpy, library, their_stream, end):
    for _ in range(TURNS):
        y, read, written = library.zeros(), ones(gpu), gpu.zeros(N, "f4")
        saxpy(y, read, late=True, **CURRENT)
        saxpy(written, y, **CURRENT)
        if end == "free":
            read.free()
            written.free()
        del read, written
        if end == "trim":
            gpu.trim()
        fresh = [gpu.zeros(N, "f4") for _ in range(4)]
        assert values(y) == {2}
        assert [values(buffer) for buffer in fresh] == [{0}] * 4


def test_device_sync_waits_for_a_launch_on_our_buffer(gpu, saxpy, library, their_stream):
    x, own = library.full(1), gpu.zeros(N, "f4")
    for _ in range(TURNS):
        saxpy(own, x, late=True, **CURRENT)
        gpu.sync()
        assert library.idle(their_stream)


def test_a_dropped_array_goes_back_at_once_and_is_still_read(saxpy, library, their_stream):
    for turn in range(1, TURNS + 1):
        y = library.zeros()
        gc.collect()
        before, x = library.allocated(), library.full(turn)
        address, alive = library.address(x), weakref.ref(x)
        saxpy(y, x, late=True, **CURRENT)
        del x
        assert alive() is None and library.allocated() <= before
        successors = [library.full(100)]
        while library.address(successors[-1]) != address:
            assert len(successors) < 1000
            successors.append(library.full(100))
        assert values(y) == {2 * turn}
        del successors


@pytest.mark.parametrize("own", [False, True], ids=["theirs alone", "with our buffer"])
def test_a_loop_that_runs_ahead_of_the_gpu_takes_no_more_memory(gpu, saxpy, library, own):
    y = gpu.zeros(N, "f4") if own else library.zeros()
    saxpy(y, library.zeros(), late=LONG, **CURRENT)
    before = library.allocated()
    for _ in range(300):
        saxpy(y, library.full(1), **CURRENT)
        assert library.allocated() <= before
    assert values(y) == {600}


def test_a_borrowed_stream_keeps_their_arrays_until_the_work_ends(gpu, saxpy, library):
    side = library.stream()
    stream = gpu.stream(native=side)
    for turn in range(1, TURNS + 1):
        y, x = library.zeros(), library.full(turn)
        saxpy(y, x, late=True, stream=stream)
        del x  # their allocator knows nothing of the side stream
        successors = [library.full(100) for _ in range(8)]
        stream.sync()
        assert values(y) == {2 * turn} and values(successors[0]) == {100}


def test_a_copy_from_their_array(gpu, saxpy, library, their_stream):
    own, out = gpu.zeros(N, "f4"), gpu.zeros(N, "f4")
    for turn in range(1, TURNS + 1):
        theirs = library.zeros()
        out.fill(0)
        library.fill_late(theirs, turn, LONG * LATE)
        anydev.copy(own, theirs, **CURRENT)
        assert not library.idle(their_stream)
        theirs += theirs
        saxpy(out, own)
        assert values(out) == {2 * turn}


def test_a_copy_to_their_array(gpu, saxpy, library, their_stream):
    one = ones(gpu)
    for _ in range(TURNS):
        own, theirs = gpu.zeros(N, "f4"), library.zeros()
        saxpy(own, one, late=True)
        anydev.copy(theirs, own, **CURRENT)
        own.fill(9)
        assert values(theirs + 1) == {3}

        library.fill_late(theirs, 5)
        anydev.copy(theirs, own, **CURRENT)
        own.fill(0)
        assert values(theirs) == {9}


def test_a_copy_between_their_arrays_holds_neither(library, their_stream):
    for turn in range(1, TURNS + 1):
        dst, src = library.zeros(), library.zeros()
        library.fill_late(src, turn)
        anydev.copy(dst, src, **CURRENT)
        alive = weakref.ref(src)
        del src
        assert alive() is None
        assert values(dst) == {turn}
