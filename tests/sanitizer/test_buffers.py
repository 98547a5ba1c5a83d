"""`host-sanitize` knows exactly which bytes of its buffers have been written."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.scripts import run_script

import anydev
from anydev_host.sanitizer import written


@pytest.fixture
def dev():
    return anydev.device("host-sanitize")


def flags(buffer):
    """Tell for each byte of a contiguous buffer whether it counts as written."""
    found = written.flags(buffer._live().start(), buffer.nbytes)
    return found.reshape(*buffer.shape, buffer.dtype.itemsize)


def only(buffer, index):
    expected = np.zeros_like(flags(buffer))
    expected[index] = True
    return expected


def random_slice(rng, length, count):
    step = int(rng.choice([1, 1, 2, 3, -1])) if 3 * count <= length else 1
    span = (count - 1) * abs(step) + 1
    low = int(rng.integers(length - span + 1))
    high = low + span - 1
    return slice(low, high + 1, step) if step > 0 else slice(high, low - 1 if low else None, step)


def test_new_buffers_are_unwritten_even_if_their_block_was_used(dev):
    for make in (dev.empty, dev.workspace, dev.empty):
        for size in (1, 1000, 3 << 20):
            old = dev.zeros(size, "uint8")
            address = old._live().start()
            assert flags(old).all()
            del old
            new = make(size, "uint8")
            assert new._live().start() == address
            assert not flags(new).any()
            new.numpy()  # a download is no fault, and writes nothing
            assert not flags(new).any()
            del new


def test_a_block_that_is_swapped_for_an_idle_one_is_unwritten(dev):
    dev.trim()
    streams, idle, busy = [dev.stream(), dev.stream()], *(dev.zeros(1 << 24, "u1") for _ in "ab")
    dev.sync()
    del idle
    busy.fill(1, stream=streams[0])
    del busy
    new = dev.empty(1 << 24, "uint8")
    new[5:9].fill(2, stream=streams[1])
    assert np.flatnonzero(flags(new)).tolist() == [5, 6, 7, 8]


def test_freed_memory_is_forgotten(dev):
    for end in (dev.trim, dev.release):
        buffer = dev.empty(1000, "uint8")
        address = buffer._live().start()
        buffer.free()
        end()
        assert written.flags(address, 1000).all()


@pytest.mark.parametrize("shape", [(1, 5000), (12, 150)])
def test_fills_uploads_and_copies_agree_with_a_model(dev, shape):
    rng, streams = np.random.default_rng(0), [dev.default_stream, dev.stream()]
    for _ in range(15):
        buffers = [dev.empty(shape, "uint8") for _ in range(2)]
        models = [np.zeros(shape, bool) for _ in buffers]
        for _ in range(12):
            counts = [int(rng.integers(1, length // rng.choice([1, 3]) + 2)) for length in shape]
            counts = np.minimum(counts, shape).tolist()
            to, from_ = (tuple(map(random_slice, [rng] * 2, shape, counts)) for _ in "ab")
            (dst, src), stream = rng.integers(2, size=2), streams[rng.integers(2)]
            match rng.integers(5):
                case 0:
                    buffers[dst][to].fill(7, stream=stream)
                    models[dst][to] = True
                case 1:
                    anydev.copy(buffers[dst][to], np.ones(counts, "uint8"), stream)
                    models[dst][to] = True
                case _:
                    anydev.copy(buffers[dst][to], buffers[src][from_], stream)
                    models[dst][to] = models[src][from_].copy()
            buffers[src][from_].numpy()
            dev.sync()
            for buffer, model in zip(buffers, models, strict=True):
                np.testing.assert_array_equal(flags(buffer)[..., 0], model)


def test_every_source_writes_exactly_its_destination(dev):
    values = np.ones((2, 3, 4), "float32")
    pinned = dev.pinned(values.shape, "float32")
    sources = [
        pinned, values.astype(">f4"), dev.upload(values, "global.texture"),
        dev.empty(values.shape, "float32", "image2d"), anydev.from_dlpack(values, dev),
        *(anydev.device(other).empty(values.shape, "float32") for other in ("host", "host-debug")),
    ]  # fmt: skip
    for source in sources:
        for index in (np.s_[1:3, :3], np.s_[::2, 1:]):
            buffer = dev.empty((4, 4, 4), "float32")
            anydev.copy(buffer[index], source, dev.default_stream)
            np.testing.assert_array_equal(flags(buffer), only(buffer, index))
            dev.sync()


def test_a_fill_with_a_struct_writes_its_padding_too(dev):
    buffer = dev.empty(20_000, np.dtype("u1,f8,u2", align=True))
    buffer[1:-1].fill((1, 2.5, 3))
    np.testing.assert_array_equal(flags(buffer), only(buffer, np.s_[1:-1]))


def test_copies_on_the_device_keep_the_state_and_copies_through_the_host_do_not(dev):
    buffer = dev.empty(10, "int32")
    buffer[2:5].fill(1)
    for same in (buffer.to(dev), dev.upload(buffer)):
        np.testing.assert_array_equal(flags(same), only(buffer, np.s_[2:5]))
    for other in (buffer.to("host").to(dev), pickle.loads(pickle.dumps(buffer))):
        assert flags(other).all()


def test_a_graph_writes_when_it_is_replayed(dev):
    first, second = dev.empty(8, "int32"), dev.empty(8, "int32")
    with dev.capture() as graph:
        first[:2].fill(1)
        anydev.copy(second[4:], first[:4])
    assert not flags(first).any()
    for _ in range(2):
        graph.replay()
        np.testing.assert_array_equal(flags(second), only(second, np.s_[4:6]))


def test_a_mirror_writes_its_twin_when_it_uploads(dev):
    mirror = anydev.Mirror(np.ones(9))
    assert not flags(mirror.device_malloc(dev)).any()
    assert flags(mirror.copy_to_device()).all()


def test_memory_that_others_may_write_counts_as_written_until_it_is_allocated_again(dev):
    keep = dev.compile("int *kept; void keep(int *p) { kept = p; }", "c")["keep"]
    ways = [lambda view: view.native, np.from_dlpack, keep, keep]  # a second call could go by C
    ways += [lambda view, other=other: anydev.from_dlpack(view, other) for other in ("host", "cpu")]
    for share in ways:
        buffer, unwritten = dev.empty(64, "int32"), dev.empty(64, "int32")
        assert not flags(buffer).any()
        share(buffer[8:16])
        anydev.copy(buffer, unwritten)
        assert flags(buffer).all()
        assert not flags(unwritten).any()
        del buffer, unwritten


def test_looking_for_an_array_interface_shares_nothing(dev):
    buffer = dev.empty(4, "int32")
    assert not hasattr(buffer, "__cuda_array_interface__")
    np.asarray(buffer), np.from_dlpack(buffer, copy=True), repr(buffer)
    assert not flags(buffer).any()


def test_threads_keep_their_own_buffers_true(dev):
    def work(seed):
        stream = dev.stream()
        for size in np.random.default_rng(seed).integers(2, 3000, 100).tolist():
            buffer = dev.empty(size, "uint8")
            buffer[size // 2 :].fill(1, stream=stream)
            assert flags(buffer).sum() == size - size // 2

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_keeps_the_table_and_never_waits_for_a_thread_that_is_gone():
    script = """
        import os, signal, threading, warnings, anydev
        from anydev_host.sanitizer import written

        warnings.simplefilter("ignore", DeprecationWarning)
        dev = anydev.device("host-sanitize")
        kept = dev.empty(1 << 22, "uint8")
        kept[:3].fill(1)
        address = kept._live().start()

        def in_child(check):
            if not (child := os.fork()):
                signal.alarm(20)
                os._exit(not check())
            assert os.waitpid(child, 0)[1] == 0

        def hold_the_lock():
            while not done:
                written.flags(address, kept.nbytes)

        in_child(lambda: written.flags(address, 9).sum() == 3)
        done, thread = False, threading.Thread(target=hold_the_lock)
        thread.start()
        try:
            for _ in range(3):
                in_child(lambda: not written.flags(dev.empty(9, "u1")._live().start(), 9).any())
        finally:
            done = True
    """
    run_script(script)
