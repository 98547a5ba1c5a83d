import os

import pytest
from backends.opencl.drivers import run_python

import anydev

pytestmark = pytest.mark.gpu


def test_a_fault_loses_the_device_and_the_exit_is_quiet():
    program = """
        import anydev
        dev = anydev.device("opencl-nvidia")
        wild = dev.compile("kernel void wild(global int *p) { p[1L << 40] = 1; }")["wild"]
        buffer = dev.zeros(4, "int32")
        wild(buffer, size=1)
        for call in (dev.sync, buffer.numpy, lambda: wild(buffer, size=1)):
            try:
                call()
            except anydev.DeviceLostError:
                print("lost")
    """
    drivers = {name: text for name, text in os.environ.items() if name.startswith("OCL_ICD")}
    assert run_python(program, **drivers) == ["lost"] * 3


def test_blocks_may_be_larger_than_the_driver_says():
    dev = anydev.device("opencl-nvidia")
    module = dev.compile("kernel void k(global int *out) { out[0] = get_local_size(0); }")
    out = dev.zeros(1, "int32")
    module["k"](out, grid=1, block=1024)
    assert out.numpy()[0] == 1024


def test_a_full_device_refuses_at_allocation_and_recovers():
    dev = anydev.device("opencl-nvidia")
    size, held = dev.limits.max_allocation, []
    with pytest.raises(anydev.OutOfMemoryError):
        for _ in range(dev.memory_stats().total // size + 1):
            held.append(dev.empty(size, "uint8"))
    held.clear()
    dev.trim()
    assert dev.zeros(4, "int32").numpy().tolist() == [0] * 4


def test_a_wait_covers_transfers_and_the_streams_that_were_followed():
    dev = anydev.device("opencl-nvidia")
    buffer, array = dev.empty(4 << 20, "int32"), dev.pinned(4 << 20, "int32")
    first, second = dev.stream(), dev.stream()
    for turn in range(200):
        buffer.fill(turn, first)
        anydev.copy(array, buffer, first)
        if turn % 2:
            second.wait(first.record())
        (second if turn % 2 else first).sync()
        assert array[-1] == turn
