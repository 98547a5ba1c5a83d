"""What the conformance suite cannot provoke on a real device: faults, interrupts and slow leaks."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.fakes import ADD_SOURCE, Lazy
from support.scripts import python
from support.workload import observer

import anydev
from anydev.plugin import hookimpl
from anydev.runtime import context


class Eager(Lazy):
    """Its work ends as soon as anything asks, so nothing need ever pile up."""

    @hookimpl
    def anydev_event_done(self, event):
        self.anydev_event_sync(event)
        return True


def test_a_blocks_next_holder_follows_every_stream_that_read_it(lazy):
    dev, _ = lazy
    source, streams = dev.upload(np.ones(8, "int32")), (dev.stream(), dev.stream())
    clones = [source.to(dev, stream) for stream in streams]
    source.free()
    dev.empty(8, "int32").fill(2, stream=streams[1])
    streams[1].sync()
    assert all((clone.numpy() == 1).all() for clone in clones)


def test_pinned_memory_is_not_reused_under_a_queued_copy(lazy):
    dev, _ = lazy
    stream, results = dev.stream(), [dev.empty(8, "int32") for _ in range(4)]
    for value, result in enumerate(results):
        pinned = dev.pinned(8, "int32")
        pinned[:] = value
        anydev.copy(result, pinned, stream=stream)
        del pinned
    assert [result.numpy()[0] for result in results] == [0, 1, 2, 3]


def test_work_that_was_queued_before_its_call_failed_keeps_its_memory(lazy, observing):
    dev, _ = lazy

    def fill():
        yield
        raise anydev.LaunchError("too late")

    doomed, stream = dev.empty(8, "int32"), dev.stream()
    with observing(observer({"fill": fill})), pytest.raises(anydev.LaunchError):
        doomed.fill(13, stream=stream)
    doomed.free()
    heir = dev.upload(np.ones(8, "int32"))
    stream.sync()
    assert (heir.numpy() == 1).all()


def test_allocating_beside_a_second_stream_piles_up_no_events(register):
    dev = anydev.device(register(backend := Eager()))
    _second = dev.stream()
    for _ in range(500):
        dev.empty(8, "int32").fill(1)
    assert len(backend.live) < 100


def test_a_mirror_that_changes_streams_piles_up_no_events(register):
    dev = anydev.device(register(backend := Eager()))
    add, streams = dev.compile("add", "fake")["add"], (dev.stream(), dev.stream())
    total, one = anydev.Mirror(np.zeros(1, "int32")), dev.upload(np.ones(1, "int32"))
    for step in range(500):
        add(total, one, 1, 1, cover=1, stream=streams[step % 2])
    assert len(backend.live) < 200
    total.copy_to_host()
    assert total.host == [500]


def test_borrowed_memory_is_let_go_without_a_wait(register):
    dev = anydev.device(register(Eager()))
    records = dev.empty(8, "i4,f8,i1")
    for _ in range(100):
        records.fill((1, 2.0, 3))  # no pattern is this long, so each fill uploads an array
    assert len(dev._context.tracker.dropped) + len(dev._context.tracker.collector.waiting) < 5


def test_wrapped_memory_is_let_go_once_its_work_has_been_read(host):
    array = np.zeros(8, "int32")
    gone, result = weakref.ref(array), host.empty(8, "int32")
    anydev.copy(result, host.wrap(array.ctypes.data, 8, "int32", array))
    del array
    result.numpy()
    assert gone() is None


def test_every_call_after_a_fault_cites_it_and_clean_up_calls_no_driver(register, observing):
    dev = anydev.device(register(backend := Lazy()))
    add, x, stream = dev.compile("add", "fake")["add"], dev.zeros(8, "int32"), dev.stream()
    bound, event = add.bind(x, x, 1, 8, cover=8), stream.record()
    dev.empty(8, "int32").free()

    def fault():
        yield
        raise anydev.DeviceLostError("an illegal address")

    with observing(observer({"sync": fault})), pytest.raises(anydev.DeviceLostError) as first:
        dev.sync()
    before = set(backend.live)
    calls = [
        lambda: dev.empty(8, "int32"), lambda: add(x, x, 1, 8, cover=8), lambda: x.fill(0), x.numpy,
        lambda: dev.compile("add", "fake"), bound, event.sync, stream.sync, dev.stream, dev.sync,
        dev.trim, dev.memory_stats, dev.capture().__enter__,
    ]  # fmt: skip
    for call in calls:
        with pytest.raises(anydev.DeviceLostError, match="earlier fault: an illegal") as later:
            call()
        assert later.value.__cause__ is first.value
    x.free(), add.module.unload(), dev.release(), gc.collect(0)
    assert backend.live == before


def test_an_interrupted_release_leaves_the_device_usable_and_ends_later(lazy, monkeypatch):
    dev, _ = lazy
    old = dev.zeros(8, "int32")

    def interrupted(done):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(context, "wait_until", interrupted)
        dev.release()
    with pytest.raises(anydev.ReleasedError):
        old.numpy()
    assert not dev.zeros(8, "int32").numpy().any()


def test_threads_that_race_with_release_get_right_data_or_a_released_error(host, add, restless):
    stop, right = threading.Event(), threading.Semaphore(0)

    def work(value):
        while not stop.is_set():
            try:
                y, stream = host.zeros(64, "int32"), host.stream()
                x = host.upload(np.full(64, value, "int32"))
                for _ in range(20):
                    kernels[-1](y, x, 1, 64, cover=64, stream=stream)
                    host.empty(64, "int32").fill(-1)
                assert (y.numpy() == 20 * value).all()
                right.release()
            except anydev.ReleasedError:
                pass

    kernels = [add]
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(work, value) for value in range(4)]
        try:
            for _ in range(15):
                while not right.acquire(timeout=0.1) and not any(job.done() for job in jobs):
                    pass
                host.release()
                kernels.append(host.compile(ADD_SOURCE)["add"])
        finally:
            stop.set()
        [job.result() for job in jobs]


def test_a_short_soak_holds_memory_flat(pytestconfig):
    soak = pytestconfig.rootpath / "benchmarks" / "soak.py"
    assert "\nflat after" in python(soak, "host", "--operations", 30_000).stdout


@pytest.mark.parametrize(
    "mistake",
    [
        lambda add, buffer: add(buffer, buffer, 1, 4, size=-1),
        lambda add, buffer: add(buffer, buffer, "one", 4, size=4),
        lambda add, buffer: add.bind(buffer, buffer[::2], 1, 4, size=4),
        lambda add, buffer: buffer.fill("one"),
        lambda add, buffer: buffer.__dlpack__(dl_device=(2, 0)),
        lambda add, buffer: anydev.copy(buffer, np.zeros(4, "int32"), stream=0),
    ],
)
def test_a_traceback_keeps_no_freed_memory(host, add, mistake):
    gc.collect()
    before = host.memory_stats().in_use
    with pytest.raises(anydev.Error) as caught, host.empty(4, "int32") as buffer:
        mistake(add, buffer)
    assert caught.tb is not None and host.memory_stats().in_use == before
