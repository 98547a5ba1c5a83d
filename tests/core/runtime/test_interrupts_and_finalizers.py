"""Finalizers and Ctrl-C, which come at moments that no caller chose."""

import gc
import itertools
import sys

import numpy as np
import pytest
from support.workload import observer

import anydev


@pytest.fixture
def dev():
    dev = anydev.device("host")
    dev.release()
    yield dev
    dev.release()


class Cycle:
    def __init__(self, last_act, *held):
        self.last_act, self.held, self.me = last_act, held, self

    def __del__(self):
        self.last_act(*self.held)


@pytest.mark.parametrize("recycled", [False, True])
def test_a_finalizer_in_a_cycle_still_owns_its_buffer_and_stream(dev, recycled):
    seen = []

    def save(buffer, stream):
        other = dev.zeros(8, "int32")
        dev.sync()
        seen.append(
            (buffer.numpy().tolist(), stream._queue in dev._context.tracker.queues, other.size)
        )

    if recycled:
        dev.empty((8,), np.dtype("int32"))
    Cycle(save, dev.upload(np.full(8, 5, "int32")), dev.stream())
    gc.collect()
    assert seen == [([5] * 8, True, 8)]
    assert dev.memory_stats().in_use == 0


def test_a_finalizer_in_a_cycle_still_holds_an_imported_array(dev):
    array, counts = np.ones(4), []
    alone = sys.getrefcount(array)
    Cycle(lambda buffer: counts.append(sys.getrefcount(array)), anydev.from_dlpack(array))
    gc.collect()
    assert counts[0] > alone == sys.getrefcount(array)


def use_the_pools(dev):
    kinds = [((300,), "global"), ((900,), "global"), ((2, 2, 4), "global.texture")]
    buffers = [dev.workspace(shape, "int32", scope) for shape, scope in kinds * 2]
    for value, buffer in enumerate(buffers):
        buffer.fill(value)
    return all((buffer.numpy() == value).all() for value, buffer in enumerate(buffers))


def interrupt(dev):
    raise KeyboardInterrupt


@pytest.mark.parametrize("intruder", [interrupt, use_the_pools, anydev.Device.trim])
def test_the_pools_survive_an_intruder_at_every_step(dev, intruder):
    def intrude(frame, event, arg):
        nonlocal left
        if frame.f_code.co_name in ("shelve", "unshelve") and (left := left - 1) == 0:
            intruder(dev)

    for step in itertools.count(1):
        left = step
        assert use_the_pools(dev)
        sys.setprofile(intrude)
        try:
            assert use_the_pools(dev)
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        assert use_the_pools(dev)
        dev.trim()
        if left > 0:
            break
    assert step > 10


def test_a_finalizer_that_frees_memory_cannot_shrink_another_callers_block(dev):
    def intrude(frame, event, arg):
        if frame.f_code.co_name == "_at_least" and event == "return" and small:
            small.clear()
            dev.memory_stats()

    small = [dev.empty(1, "uint8")]
    dev.empty(4096, "uint8")
    sys.setprofile(intrude)
    try:
        buffer = dev.empty(4000, "uint8")
    finally:
        sys.setprofile(None)
    assert not small and buffer._lease.resource.capacity >= 4000


@pytest.mark.parametrize("caller", ["__enter__", "__exit__"])
def test_ctrl_c_on_either_side_of_a_capture_ends_it(dev, caller):
    def intrude(frame, event, arg):
        if (frame.f_code.co_name, frame.f_back.f_code.co_name) == ("refresh", caller):
            raise KeyboardInterrupt

    buffer = dev.zeros(2, "int32")
    sys.setprofile(intrude)
    try:
        with pytest.raises(KeyboardInterrupt), dev.capture():
            buffer.fill(1)
    finally:
        sys.setprofile(None)
    buffer.fill(2)
    assert buffer.numpy().tolist() == [2, 2]


@pytest.mark.parametrize("moved", [False, True])
def test_a_mirror_that_loses_its_twin_during_a_launch_says_so(dev, observing, moved):
    mirror = anydev.Mirror(np.zeros(4, "int32"))
    kernel = dev.compile("kernel void one(global int* p) { p[get_global_id(0)] = 1; }")["one"]

    def intrude():
        yield
        mirror.device_malloc("host-debug") if moved else mirror.device_free()

    refused = pytest.raises(anydev.ReleasedError, match="freed or moved the mirror's twin")
    with observing(observer({"launch": intrude})), refused:
        kernel(mirror, size=4)
    assert not mirror.device_dirty
    kernel(mirror, size=4)
    mirror.device_free()
    assert mirror.host.tolist() == [1] * 4
