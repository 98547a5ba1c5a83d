"""Sharing memory, streams and the context with the real PyTorch and CuPy."""

import importlib.util

import pytest
from backends.cuda.samples import run_python
from support.libraries import LATE, N

import anydev

pytestmark = pytest.mark.gpu


def test_a_launch_follows_their_earlier_work(module, library, their_stream):
    x, y = library.zeros(), library.zeros()
    library.fill_late(x, 3)
    module["saxpy"](y, x, 2.0, N, cover=N)
    assert float(y.sum()) == 6 * N


def test_their_later_work_follows_a_launch(module, library, their_stream):
    y = library.zeros()
    module["fill_late"](y, N, 4.0, LATE, size=1)
    assert float((y + 1).sum()) == 5 * N


def test_importing_shares_memory_and_follows_their_work(library, their_stream):
    array = library.zeros()
    library.fill_late(array, 3)
    buffer = anydev.from_dlpack(array[10:])
    assert buffer.native == library.address(array) + 40
    assert buffer.numpy().tolist() == [3] * (N - 10)


@pytest.mark.parametrize("protocol", ["from_dlpack", "from_interface"])
def test_exporting_shares_memory_and_is_ordered(dev, module, library, their_stream, protocol):
    buffer = dev.zeros(N, "f4")
    module["fill_late"](buffer, N, 4.0, LATE, size=1, stream=dev.stream())
    array = getattr(library, protocol)(buffer[10:])
    assert library.address(array) == buffer.native + 40
    assert float(array.sum()) == 4 * (N - 10)


def test_exported_memory_is_not_reused_under_their_work(dev, library, their_stream):
    array = library.from_dlpack(dev.zeros(N, "f4"))
    library.fill_late(array, 3)
    del array
    fresh = [dev.zeros(N, "f4") for _ in range(4)]
    their_stream.synchronize()
    assert not any(buffer.numpy().any() for buffer in fresh)


def test_their_stream_can_be_borrowed(dev, module, library, their_stream):
    x, y = library.zeros(), library.zeros()
    stream = dev.stream(native=their_stream)
    library.fill_late(x, 3)
    module["saxpy"](y, x, 2.0, N, cover=N, stream=stream)
    assert float(y.sum()) == 6 * N
    del stream
    assert float((y + 1).sum()) == 7 * N


@pytest.mark.parametrize("first", [True, False], ids=["anydev first", "anydev last"])
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_threads_and_release_leave_their_context_alone(name, first):
    if not importlib.util.find_spec(name):
        pytest.skip(f"needs {name}")
    ours = """
        import anydev, numpy as np
        dev = anydev.device("cuda")
        saxpy = dev.load(BASICS)["saxpy"]
        x = dev.upload(np.ones(64, "f4"))
    """
    theirs = {
        "torch": "import torch; ones = lambda: torch.ones(64, device='cuda'); kept = ones()",
        "cupy": "import cupy; ones = lambda: cupy.ones(64, 'f4'); kept = ones()",
    }[name]
    rest = """
        from concurrent.futures import ThreadPoolExecutor
        from cuda.bindings import driver as cu

        def work(a):
            before = int(cu.cuCtxGetCurrent()[1])
            y = dev.zeros(64, "f4")
            for _ in range(50):
                saxpy(y, x, a, 64, cover=64)
            assert y.numpy().tolist() == [50 * a] * 64
            y.free()
            assert int(cu.cuCtxGetCurrent()[1]) == before
            theirs = ones()
            saxpy(theirs, x, a, 64, cover=64)
            assert float(theirs.sum()) == 64 * (1 + a)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
        dev.release()
        print(float((kept + ones()).sum()), dev.zeros(2, "i4").numpy())
    """
    printed = run_python(*([ours, theirs] if first else [theirs, ours]), rest)
    assert printed == "128.0 [0 0]\n"
