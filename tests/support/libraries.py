"""PyTorch and CuPy behind one face, and where the CPU builds of PyTorch and JAX are."""

import os
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

N = 1000
LATE = 50_000_000  # nanoseconds: long enough that work which does not wait sees old data


def path_with(*names):
    """Return a PYTHONPATH with "torch", "jax" or both on it, or skip.

    They are too large for `make setup`. CI puts them in TEST_TORCH_PATH and TEST_JAX_PATH.
    """
    variables = [f"TEST_{name.upper()}_PATH" for name in names]
    for name, variable in zip(names, variables, strict=True):
        if not os.environ.get(variable) and not find_spec(name):
            pytest.skip(f"needs {name}: install it, or set {variable} to a folder that has it")
    return os.pathsep.join(filter(None, map(os.environ.get, [*variables, "PYTHONPATH"])))


def torch_library():
    torch = pytest.importorskip("torch")

    def fill_late(array, value, late=LATE):
        torch.cuda._sleep(2 * late)
        array.fill_(value)

    @contextmanager
    def capture(stream):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            yield graph.replay

    return SimpleNamespace(
        zeros=lambda: torch.zeros(N, device="cuda"),
        full=lambda value, n=N, dtype="float32": torch.full(
            (n,), value, dtype=getattr(torch, dtype), device="cuda"
        ),
        fill_late=fill_late,
        stream=torch.cuda.Stream,
        using=torch.cuda.stream,
        current=torch.cuda.current_stream,
        idle=lambda stream: stream.query(),
        sync=torch.cuda.synchronize,
        capture=capture,
        allocated=torch.cuda.memory_allocated,
        from_dlpack=torch.from_dlpack,
        from_interface=lambda array: torch.as_tensor(array, device="cuda"),
        address=lambda array: array.data_ptr(),
    )


def cupy_library():
    cupy = pytest.importorskip("cupy")
    sleep = cupy.RawKernel(
        'extern "C" __global__ void k(long long n) { n += clock64(); while (clock64() < n); }', "k"
    )

    def fill_late(array, value, late=LATE):
        sleep((1,), (1,), (np.int64(2 * late),))
        array.fill(value)

    @contextmanager
    def capture(stream):
        with stream:
            stream.begin_capture(0)  # the global mode: the strictest, and PyTorch's default
            try:
                yield lambda: graph.launch()
            finally:
                graph = stream.end_capture()

    return SimpleNamespace(
        zeros=lambda: cupy.zeros(N, "f4"),
        full=lambda value, n=N, dtype="float32": cupy.full(n, value, dtype),
        fill_late=fill_late,
        stream=lambda: cupy.cuda.Stream(non_blocking=True),
        using=lambda stream: stream,
        current=cupy.cuda.get_current_stream,
        idle=lambda stream: stream.done,
        sync=cupy.cuda.runtime.deviceSynchronize,
        capture=capture,
        allocated=cupy.get_default_memory_pool().used_bytes,
        from_dlpack=cupy.from_dlpack,
        from_interface=cupy.asarray,
        address=lambda array: array.data.ptr,
    )


@pytest.fixture(scope="module", params=[torch_library, cupy_library], ids=["torch", "cupy"])
def library(request):
    library = request.param()
    # A library's first use of an operation waits for the GPU, which would hide a missing wait.
    array = library.zeros()
    library.fill_late(array, 1)
    array += library.full(0)
    assert float((array + 1).sum()) == 2 * N
    return library


@pytest.fixture(params=["default stream", "side stream"])
def their_stream(request, library):
    stream = library.stream() if request.param == "side stream" else library.current()
    with library.using(stream):
        yield stream
