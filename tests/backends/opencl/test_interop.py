import numpy as np
import pyopencl as cl
import pytest
from backends.opencl.drivers import SAMPLE, TARGETS

import anydev


@pytest.fixture(params=TARGETS)
def dev(request):
    return anydev.device(request.param)


def test_pyopencl_shares_a_queue_and_a_view(dev):
    queue = cl.CommandQueue(dev.native)
    stream = dev.stream(native=queue)
    whole = dev.zeros(1024, "float32")
    view = whole[512:516]
    cl.enqueue_fill_buffer(queue, view.native, np.float32(2), 0, view.nbytes)
    dev.load(SAMPLE)["saxpy"](view, view, 2, 4, size=4, stream=stream)
    assert whole.numpy()[511:517].tolist() == [0, 6, 6, 6, 6, 0]
    with pytest.raises(anydev.UnsupportedError, match="multiple of"):
        _ = whole[1:].native


def test_a_queue_without_profiling_is_still_timed(dev):
    stream = dev.stream(native=cl.CommandQueue(dev.native))
    buffer = dev.empty(1 << 24, "uint8")
    start = stream.record()
    start.sync()
    buffer.fill(1, stream=stream)
    assert 0 < stream.record().elapsed_since(start) < 60


def test_unfit_queues_are_refused(dev):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    for native, problem in [
        (7, "CommandQueue"),
        (cl.CommandQueue(cl.Context(dev.native.devices)), "another OpenCL context"),
        (cl.CommandQueue(dev.native, properties=unordered), "out of order"),
    ]:
        with pytest.raises(anydev.ArgumentError, match=problem):
            dev.stream(native=native)


@pytest.mark.needs("anydev.speedups._launcher", "anydev_opencl._native")
def test_warm_launches_never_enter_python(dev, monkeypatch):
    saxpy, y = dev.load(SAMPLE)["saxpy"], dev.upload(np.ones(4, "float32"))
    saxpy(y, y, 1, 4, size=4)
    monkeypatch.delattr(cl, "enqueue_nd_range_kernel")
    saxpy(y, y, 1, 4, size=4)
    assert y.numpy().tolist() == [4] * 4
