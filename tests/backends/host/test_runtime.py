import threading
import time

import numpy as np
import pytest
from backends.host.rig import KERNELS, Gate, run

import anydev


def test_a_launch_returns_before_its_kernel_ends(dev, kernels):
    y = dev.zeros(8, "int32")
    with Gate(kernels):
        kernels["add"](y, 1, size=8)
        event = dev.default_stream.record()
        assert not event.done
    assert y.numpy().tolist() == [1] * 8
    assert event.done


def test_small_work_on_an_idle_stream_is_done_at_once(dev, kernels):
    y = dev.zeros(8, "int32")
    dev.sync()
    kernels["add"](y, 1, size=8)
    assert dev.default_stream.record().done


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_stream_that_holds_every_thread_stops_no_other(threads):
    script = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        dev = anydev.device("host")
        kernels, stuck, free = dev.load(KERNELS), dev.stream(), dev.stream()
        y = dev.zeros(1 << 20, "int32")
        with Gate(kernels, stuck, groups=64):
            kernels["add"](y, 5, size=1 << 20, stream=free)
            print(y.numpy().sum() >> 20, stuck.record().done)
    """
    assert run(script, ANYDEV_HOST_THREADS=threads) == "5 False"


def test_groups_run_on_as_many_threads_as_asked():
    script = """
        dev = anydev.device("host")
        count = np.zeros(1, "int32")
        dev.load(KERNELS)["meet"](count, grid=5, block=1)
        print(count[0], dev.limits.compute_units)
    """
    assert run(script, ANYDEV_HOST_THREADS="5") == "5 5"


def test_every_group_runs_once_however_the_work_is_cut():
    script = """
        dev = anydev.device("host")
        add, streams = dev.load(KERNELS)["add"], [dev.stream() for _ in range(3)]
        for groups in np.random.default_rng(1).integers(1, 3000, 40):
            buffers = [dev.zeros((groups + 1) * 64, "int32") for _ in streams]
            for y, stream in [*zip(buffers, streams)] * 3:
                add(y, 1, grid=groups, block=64, stream=stream)
            for y in buffers:
                assert (y.numpy() == 3 * (np.arange(y.shape[0]) < groups * 64)).all()
    """
    run(script, ANYDEV_HOST_THREADS="7")


def test_a_stream_waits_for_another_streams_event(dev, kernels):
    first, second, y = dev.stream(), dev.stream(), dev.zeros(8, "int32")
    with Gate(kernels, first):
        start = second.record()
        y.fill(4, stream=first)
        second.wait(first.record())
        kernels["add"](y, 1, size=8, stream=second)
        end = second.record()
        time.sleep(0.02)
        assert not end.done
    assert y.numpy().tolist() == [5] * 8
    assert end.elapsed_since(start) >= 0.02


def test_a_full_queue_holds_the_caller_back(dev, kernels):
    y, add, queued, launches = dev.zeros(1, "int32"), kernels["add"], 0, 40_000

    def flood():
        nonlocal queued
        for queued in range(launches):  # noqa: B007
            add(y, 1, size=1)

    with Gate(kernels):
        thread = threading.Thread(target=flood)
        thread.start()
        seen = 0
        while seen != queued or not seen:
            seen = queued
            time.sleep(0.2)
        assert queued < launches - 1
    thread.join()
    assert y.numpy()[0] == launches


def test_a_thread_with_a_small_stack_can_launch(dev):
    source = """kernel void deep(global int* y, int k) {
        volatile int big[12000];
        big[0] = big[k] = k;
        y[0] = big[0];
    }"""
    script = f"""
        import threading
        y = np.zeros(1, "int32")
        deep = anydev.device("host").compile({source!r})["deep"]
        deep(y, 1, size=1)
        threading.stack_size(48 * 1024)
        thread = threading.Thread(target=lambda: deep(y, 7, size=1))
        thread.start()
        thread.join()
        print(y[0])
    """
    assert run(script) == "7"


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_large_fills_and_copies_stay_in_bounds(dev, dtype):
    count = 3_000_001 // np.dtype(dtype).itemsize
    source, target = dev.zeros(count, dtype), dev.zeros(count, dtype)
    source[1:-1].fill(7)
    anydev.copy(target[2:], source[:-2])
    expected = np.zeros(count, dtype)
    expected[3:] = 7
    np.testing.assert_array_equal(target.numpy(), expected)


@pytest.mark.parametrize("width", [1, 2, 4, 8, 16, 33, 65536, 150_001])
def test_rectangles_of_every_width(dev, width):
    rows = max(3, 200_000 // (width + 3))
    data = np.random.default_rng(width).integers(0, 256, (4, rows, width + 3), "uint8")
    target, expected = dev.zeros(data.shape, "uint8"), np.zeros_like(data)
    anydev.copy(target[1:, 1:, 2:-1], dev.upload(data)[:-1, :-1, :width])
    expected[1:, 1:, 2:-1] = data[:-1, :-1, :width]
    np.testing.assert_array_equal(target.numpy(), expected)


def test_streams_made_and_dropped_leave_nothing_behind():
    script = """
        dev = anydev.device("host")
        hold, opened = dev.load(KERNELS)["hold"], dev.upload(np.ones(1, "int32"))
        def churn():
            for _ in range(1000):
                hold(opened, size=1, stream=dev.stream())
            dev.sync()
            deadline = time.monotonic() + 20
            while thread_count() > threads + 2 and time.monotonic() < deadline:
                time.sleep(0.01)
        threads = thread_count()
        churn()
        before = resident_bytes()
        churn()
        assert thread_count() <= threads + 2
        assert resident_bytes() - before < 4 << 20
    """
    run(script)


def test_a_forked_child_sees_queued_work_finished_and_can_do_more():
    script = """
        dev = anydev.device("host")
        add, y = dev.load(KERNELS)["add"], dev.zeros(1 << 22, "int32")
        for _ in range(20):
            add(y, 1, size=1 << 22)
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            add(y, 1, size=1 << 22)
            print(np.unique(y.numpy()), flush=True)
            os._exit(0)
        os.wait()
        print(np.unique(y.numpy()))
    """
    assert run(script).split() == ["[21]", "[20]"]


def test_a_child_is_told_of_work_that_the_fork_cut_short():
    script = """
        import anydev_host.streams, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        anydev_host.streams._FORK_SECONDS = 0.01
        dev = anydev.device("host")
        with Gate(dev.load(KERNELS)):
            if os.fork() == 0:
                try:
                    dev.sync()
                except anydev.LaunchError as error:
                    print(error, dev.zeros(1 << 20, "int32").numpy().sum(), flush=True)
                os._exit(0)
            os.wait()
    """
    assert run(script).endswith("sync before forking 0")


def test_exit_while_a_kernel_never_ends():
    script = """
        dev = anydev.device("host")
        anydev.runtime.shutdown._EXIT_SECONDS = 0.1
        kernels = dev.load(KERNELS)
        kernels["hold"](dev.zeros(1 << 24, "int32"), grid=8, block=1)
        kernels["hold"](anydev.from_dlpack(np.zeros(1 << 24, "int32")), size=1, stream=dev.stream())
        print("leaving")
    """
    assert run(script) == "leaving"


def test_printf_reaches_a_pipe_in_order():
    script = """
        dev = anydev.device("host")
        dev.load(KERNELS)["say"](4, size=1)
        dev.sync()
        print("after", flush=True)
    """
    assert run(script).splitlines() == ["said 4", "after"]


def test_debug_raises_the_first_fault_from_the_launch_itself():
    dev = anydev.device("host-debug")
    add, y = dev.load(KERNELS)["add"], dev.zeros(70_000, "int32")
    for _ in range(5):
        with pytest.raises(anydev.LaunchError, match=r"(?s)(?=.*kernels\.cl:1)(?=.*\b70000\b)"):
            add(y, 1, size=1 << 20)
    y.fill(0)
    add(y, 2, size=70_000)
    assert (y.numpy() == 2).all()


def test_there_are_no_foreign_streams(dev):
    with pytest.raises(anydev.UnsupportedError, match="no foreign streams"):
        dev.stream(native=5)
