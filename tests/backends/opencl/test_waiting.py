import dataclasses
import os
import signal
import threading

import pyopencl as cl
import pytest
from backends.opencl.drivers import TARGETS
from support.needs import need

import anydev
from anydev.plugin import wait_blocking


def never():
    return False


def test_the_blocking_calls_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        wait_blocking(never, lambda: 1 / 0)


def test_waits_share_one_thread():
    threads = set()
    for _ in range(5):
        wait_blocking(never, lambda: threads.add(threading.get_ident()))
    assert len(threads - {threading.get_ident()}) == 1


def test_an_interrupted_wait_holds_up_no_later_one():
    release, finished = threading.Event(), []

    def stuck():
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(60)
        finished.append("stuck")

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait_blocking(never, stuck)
        wait_blocking(never, lambda: finished.append("later"))
        assert finished == ["later"]
    finally:
        release.set()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("rounds", [1, 30_000, 30_000_000])
@pytest.mark.parametrize("target", TARGETS)
def test_a_gpus_wait_ends_after_the_work(target, rounds):
    """The first two end while the wait polls, and the last one after. A CPU stands in for a GPU."""
    need("anydev_opencl._native")
    from anydev_opencl import streams

    dev = anydev.device(target)
    device = dev._context.guard.binding.device
    gpu = dataclasses.replace(device, info=dataclasses.replace(device.info, features={"gpu"}))
    source = "kernel void k(global uint* p, int n) { while (n--) *p = *p * *p + 1; }"
    spin, state = dev.compile(source)["k"].native, dev.zeros(1, "uint32")
    stream = dev.default_stream
    spin.set_args(state.native, rounds.to_bytes(4, "little"))
    for _ in range(3):
        event = cl.enqueue_nd_range_kernel(stream.native, spin, (1,), None)
        streams.anydev_sync(gpu, stream._queue.handle)
        assert event.command_execution_status == cl.command_execution_status.COMPLETE
