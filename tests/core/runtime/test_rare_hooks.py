"""A failure of each hook that the random workload of test_stateful.py does not reach."""

import gc

import numpy as np
import pytest
from support.fakes import ADD_SOURCE
from support.workload import Injected, observer

import anydev

COUNTER = "int count = 7; int read_count(void) { return count; }"


def copy_rect(dev):
    model = np.arange(6000, dtype="float32").reshape(5, 40, 30)
    src, dst = dev.upload(model), dev.zeros((5, 40, 30), "float32")
    anydev.copy(dst[1:4, 5:35, 2:18], src[:3, :30, 7:23])
    assert np.array_equal(dst[1:4, 5:35, 2:18].numpy(), model[:3, :30, 7:23])


def export_array(dev):
    buffer = dev.zeros(4, "int32")
    assert buffer.__sycl_usm_array_interface__["shape"] == (4,)


def sync_foreign(dev):
    assert np.from_dlpack(dev.upload(np.arange(4))).tolist() == [0, 1, 2, 3]
    dev.trim()


def get_global(dev):
    assert dev.compile(COUNTER, "c").globals["count"].view(dtype="int32").numpy().item() == 7


def function_address(dev):
    function = dev.compile(COUNTER, "c")["read_count"]
    assert function.address and function() == 7


def current_stream(dev):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream():
        array = cupy.zeros(4, "int32")
        anydev.copy(array, dev.upload(np.arange(4, dtype="int32")), stream="current")
        assert array.tolist() == [0, 1, 2, 3]


def kernel_queries(dev):
    module = dev.compile(ADD_SOURCE)
    assert all(module[name].occupancy().block > 0 for name in module.kernels)


@pytest.mark.parametrize(
    ("hook", "target", "work"),
    [
        ("copy_rect", "opencl-pocl", copy_rect),
        ("export_array", "sycl", export_array),
        ("sync_foreign", "host", sync_foreign),
        ("get_global", "host", get_global),
        ("function_address", "host", function_address),
        ("occupancy", "host", kernel_queries),
        pytest.param(
            "native_launch",
            "host",
            kernel_queries,
            marks=pytest.mark.needs("anydev.speedups._launcher"),
        ),
        pytest.param(
            "native_call",
            "host",
            function_address,
            marks=pytest.mark.needs("anydev.speedups._launcher"),
        ),
        pytest.param("stream_captured", "cuda", current_stream, marks=pytest.mark.gpu),
        pytest.param("stream_id", "cuda", current_stream, marks=pytest.mark.gpu),
    ],
)
def test_the_work_succeeds_afterwards_and_nothing_stays_in_use(observing, hook, target, work):
    def failing():
        yield
        raise Injected(hook)

    dev = anydev.device(target)
    dev.release()
    with observing(observer({hook: failing})), pytest.raises(Injected):
        work(dev)
    work(dev)
    gc.collect()  # the failure's traceback is a cycle, which holds the first try's buffers
    dev.trim()
    assert dev.memory_stats().in_use == 0
