"""What would end the process on a CPU driver gives the right answer or an error."""

import numpy as np
import pytest
from backends.opencl.drivers import run_python

import anydev

CPU_TARGETS = ["opencl-pocl", "opencl-intel", "sycl-cpu"]
PRIVATE = """
    kernel void k(global int* out, int n) {
        int mine[N], id = get_global_id(0);
        for (int j = 0; j < n; j++) mine[j] = id + j;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = mine[id * 7 % n];
    }
"""


@pytest.mark.parametrize(
    ("target", "first"), [*((target, "opencl") for target in CPU_TARGETS), ("opencl-pocl", "sycl")]
)
def test_integer_division_by_zero_ends_nothing(target, first):
    assert (
        run_python(f"""
        import anydev, signal
        signal.signal(signal.SIGFPE, lambda *_: print("ours"))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGFPE])
        anydev.device({first!r})
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGFPE])
        for _ in range(2):
            signal.raise_signal(signal.SIGFPE)
            dev = anydev.device({target!r})
            k = dev.compile("kernel void k(global int* p) {{ p[0] = p[1] / p[0]; p[2] = 1; }}")["k"]
            k(out := dev.zeros(3, "int32"), size=1)
            print(out.numpy()[2])
            dev.release()
    """)
        == ["ours", "1"] * 2
    )


@pytest.mark.needs("opencl-pocl")
@pytest.mark.parametrize("first", ["pass", "import pyopencl; pyopencl.create_some_context(False)"])
def test_private_arrays_give_the_right_answer_or_an_error(first):
    """The stacks are larger where anydev is the one to start PoCL."""
    # NVRTC lifts this process's limit on the stack, and with no limit a thread gets only 2 MiB.
    usual_stack = ("sh", "-c", 'ulimit -S -s 8192 && exec "$@"', "sh")
    program = f"""
        import anydev, numpy as np
        {first}
        dev, i = anydev.device("opencl-pocl"), np.arange(1024)
        for n, block in [(256, 1024), (4096, 1024), (2**16, 16), (2**19, 1024), (2**26, 1)]:
            out = dev.zeros(1024, "int32")
            try:
                dev.compile({PRIVATE!r}, defines={{"N": n}})["k"](out, n, size=1024, block=block)
                print((out.numpy() == i + i * 7 % n).all())
            except anydev.LaunchError:
                print("refused")
    """
    outcomes = run_python(program, launcher=usual_stack)
    assert outcomes.pop(1) in (("True",) if first == "pass" else ("True", "refused"))
    assert outcomes == ["True", "True", "refused", "refused"]


def test_a_binary_remembers_how_large_its_blocks_may_be():
    dev = anydev.device("opencl-pocl")
    module = dev.compile(PRIVATE, defines={"N": 2**18})
    most = module["k"].resources.max_threads
    assert dev.load(module.binary)["k"].resources.max_threads == most < dev.limits.max_threads


@pytest.mark.parametrize("target", CPU_TARGETS)
def test_running_out_of_memory_leaves_the_device_usable(target):
    *counts, last = run_python(
        f"""
        import resource, anydev
        dev = anydev.device({target!r})
        dev.zeros(9, "int32").numpy()
        with open("/proc/self/statm") as statm:
            used = int(statm.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20), resource.RLIM_INFINITY))
        makers = [lambda mb: dev.zeros(mb << 20, "uint8"), lambda mb: dev.pinned(mb << 20, "uint8")]
        if "texture" in dev.features:
            makers.append(lambda mb: dev.zeros((mb * 32, 2048, 4), "float32", "global.texture"))
        for megabytes in (96, 5):
            for make in makers:
                kept = []
                try:
                    while True:
                        kept.append(make(megabytes))
                        dev.sync()
                except anydev.OutOfMemoryError:
                    print(len(kept))
                del kept
                dev.trim()
        print(dev.zeros(3, "int32").numpy())
    """,
        MALLOC_ARENA_MAX="1",
        MALLOC_MMAP_THRESHOLD_=str(1 << 20),  # or one round's holes in the heap fill the next's cap
    )
    assert last == "[0 0 0]" and min(map(int, counts)) > 0


def test_a_fill_in_pieces_covers_its_region_exactly():
    buffer = anydev.device("opencl-intel").zeros(2**21 + 9, "int64")
    buffer[3:-2].fill(7)
    assert np.array_equal(buffer.numpy(), np.pad(np.full(2**21 + 4, 7), (3, 2)))
