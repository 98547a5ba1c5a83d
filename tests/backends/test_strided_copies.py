"""The core's copy kernel against NumPy, on every device that takes OpenCL C."""

import dataclasses

import numpy as np
import pytest

import anydev
from anydev.api.buffer import owner
from anydev.memory import strided, strided_kernels
from anydev.memory.view import View
from anydev.modules import loading
from anydev.testing.spy import Spy

GPUS = [pytest.param(target, marks=pytest.mark.gpu) for target in ("cuda", "opencl-nvidia")]
DTYPES = ["u1", "u2", "u4", "u8", "V16", "V3", "V12"]


@pytest.fixture(params=["host", "host-debug", "opencl-pocl", "opencl-intel", "sycl", *GPUS])
def dev(request):
    return anydev.device(request.param)


@pytest.fixture
def replanned():
    strided_kernels._plan.cache_clear()
    yield
    strided_kernels._plan.cache_clear()


def random_shape(rng, size):
    shares = rng.dirichlet(np.ones(rng.choice([1, 2, 2, 3, 3, 4, 8])))
    extents = [max(1, round(size**share)) for share in shares]
    return [1 << n.bit_length() - 1 if rng.random() < 0.3 else n for n in extents]


def random_view(rng, dev, shape, dtype):
    """Return noise, its buffer, and the same view of each: any steps, and axes in any order."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, -1, 2, -3] if len(shape) < 5 else [1, 1, -1], len(shape))
    room = [shape[a] * abs(step) + rng.integers(2) for a, step in zip(order, steps, strict=True)]
    nbytes, start = np.prod(room) * np.dtype(dtype).itemsize, rng.choice([0, 0, 0, 1, 4, 8, 48])
    noise = np.frombuffer(bytearray(rng.bytes(start + nbytes)), "u1")
    array = noise[start:].view(dtype).reshape(room)[tuple(slice(None, None, s) for s in steps)]
    array = array[tuple(slice(shape[axis]) for axis in order)].transpose(np.argsort(order))
    buffer = dev.upload(noise)
    # Only foreign memory comes transposed, and not every device takes that.
    offset = array.ctypes.data - noise.ctypes.data
    layout = buffer._layout.derive(array.shape, array.strides, offset, array.dtype)
    return noise, buffer, array, owner(View(layout, buffer._lease))


def check_random_copies(dev, seed, cases, size):
    rng = np.random.default_rng(seed)
    for case in range(cases):
        shape, dtype = random_shape(rng, size), DTYPES[case % len(DTYPES)]
        if len(shape) > 6:  # which is another kernel for each width, and slow to compile
            dtype = "u1"
        expected, whole, to, dst = random_view(rng, dev, shape, dtype)
        _, _, from_, src = random_view(rng, dev, shape, dtype)
        anydev.copy(dst, src)
        to[...] = from_
        what = f"{dtype} {shape}, with strides {to.strides} from {from_.strides}"
        assert np.array_equal(whole.numpy(), expected), what
        assert src.numpy().tobytes() == from_.tobytes(), what


@pytest.mark.parametrize(("size", "cases"), [(40, 70), (3000, 70), (200_000, 35)])
def test_any_two_views(dev, monkeypatch, size, cases):
    monkeypatch.setattr(strided, "_MOST_CALLS", 0)
    check_random_copies(dev, size, cases, size)


def test_a_copy_too_long_for_one_launch(dev, monkeypatch, replanned):
    monkeypatch.setattr(strided, "_MOST_CALLS", 0)
    monkeypatch.setattr(strided_kernels, "_MOST_UNITS", 5000)
    monkeypatch.setattr(strided_kernels, "_FEW_UNITS", 0)
    check_random_copies(dev, 0, 35, 8000)


def test_one_plan_serves_every_offset_and_alignment(dev):
    model = np.random.default_rng(0).integers(0, 256, (50, 64), "u1")
    buffer, packed = dev.upload(model), dev.empty((50, 16), "u1")
    for start in (0, 16, 8, 4, 2, 1, 32):
        anydev.copy(packed, buffer[::-1, start : start + 16])
        assert np.array_equal(packed.numpy(), model[::-1, start : start + 16])


@pytest.fixture
def pretended_gpu(monkeypatch):
    dev = anydev.device("opencl-pocl")
    context = dev._context
    monkeypatch.setattr(context, "info", dataclasses.replace(context.info, features={"gpu"}))
    monkeypatch.setattr(context, "helpers", {})
    return dev


def calls_for_a_column(dev):
    model = np.arange(600, dtype="int32").reshape(20, 30)
    buffer, column = dev.upload(model), dev.empty(20, "int32")
    with Spy(dev) as spy:
        anydev.copy(column, buffer[:, 3])
    assert np.array_equal(column.numpy(), model[:, 3])
    return spy.calls["launch"], spy.calls["copy_rect"]


def test_a_gpu_copies_a_box_in_one_launch(pretended_gpu):
    assert calls_for_a_column(pretended_gpu) == (1, 0)


def test_with_no_working_compiler_its_driver_copies_the_box(pretended_gpu, monkeypatch):
    def refuse(context, source):
        raise anydev.CompileError("clang is missing")

    monkeypatch.setattr(loading, "from_source", refuse)
    assert calls_for_a_column(pretended_gpu) == (0, 1)


@pytest.mark.parametrize("target", GPUS)
def test_more_elements_and_bytes_than_32_bits_count(target):
    dev, rows, period = anydev.device(target), 70_001, 251
    lines = np.random.default_rng(0).integers(0, 256, (period, 1 << 16), "u1")
    source, packed = dev.empty((rows, 1 << 16), "u1"), dev.empty((rows, 1 << 16), "u1")
    anydev.copy(source[:period], lines)
    for start in range(period, rows, period):
        anydev.copy(source[start : start + period], source[: min(period, rows - start)])
    anydev.copy(packed, source[::-1, ::-1])
    for row in (*range(0, rows, 997), rows - 1):
        assert np.array_equal(packed[row].numpy(), lines[(rows - 1 - row) % period, ::-1])
    assert np.array_equal(packed[::-1, -6].numpy(), np.resize(lines[:, 5], rows))
    del source, packed
    dev.trim()


@pytest.mark.gpu
def test_a_first_strided_copy_joins_another_librarys_capture():
    cupy = pytest.importorskip("cupy")
    dev, theirs = anydev.device("cuda"), cupy.cuda.Stream(non_blocking=True)
    dev.release()  # so that the kernel is loaded during the capture
    model = np.arange(600, dtype="int16").reshape(20, 30)
    buffer, column, stream = dev.upload(model), dev.zeros(20, "int16"), dev.stream(native=theirs)
    dev.sync()
    theirs.begin_capture(0)
    anydev.copy(column, buffer[:, 3], stream)
    graph = theirs.end_capture()
    assert not column.numpy().any()
    graph.launch(theirs)
    theirs.synchronize()
    assert np.array_equal(column.numpy(), model[:, 3])
