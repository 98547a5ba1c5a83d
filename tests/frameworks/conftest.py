from importlib.util import find_spec

import pytest
from frameworks.samples import KERNELS, LATE_KERNEL
from support.libraries import LATE, N

import anydev

# Where PyTorch is not installed, test_reruns.py runs these in a process that has it.
collect_ignore_glob = [] if find_spec("torch") else ["test_torch_*.py"]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def place(request):
    """PyTorch's name for a device."""
    return request.param


@pytest.fixture
def module(place):
    return anydev.device({"cpu": "host", "cuda": "cuda"}[place]).load(KERNELS)


@pytest.fixture(scope="module")
def gpu():
    return anydev.device("cuda")


@pytest.fixture
def saxpy(gpu):
    """Make `y += 2 * x` on the GPU, which takes LATE nanoseconds to start if `late` is given."""
    quick, slow = gpu.load(KERNELS)["saxpy"], gpu.load(LATE_KERNEL)["saxpy_late"]

    def launch(y, x, late=False, **stream):
        if late:
            slow(y, x, 2.0, N, late * LATE, size=1, **stream)
        else:
            quick(y, x, 2.0, N, cover=N, **stream)

    # The driver waits for the GPU when it first loads a kernel, which would hide a missing wait.
    y, x = gpu.zeros(N, "f4"), gpu.zeros(N, "f4")
    launch(y, x)
    slow(y, x, 2.0, N, 0, size=1)
    gpu.sync()
    return launch
