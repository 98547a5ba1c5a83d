"""Views and copies against NumPy, by each route that the core can take."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support.fakes import Lazy, Listing
from support.workload import observer

import anydev
from anydev.memory import copying, textures, transfers
from anydev.plugin import UnsupportedError, hookimpl
from anydev.testing.spy import Spy

DTYPES = st.sampled_from(["u1", "i2", "f4", "c16", "u1,u2"])


def numbered(shape, dtype, first=0):
    return (np.arange(np.prod(shape, dtype=int)) % 101 + first).astype(dtype).reshape(shape)


@st.composite
def windows(draw, shape, room):
    """Draw an index that cuts `shape` out of `room`, with any steps."""
    index = []
    for length, side in zip(shape, room, strict=True):
        step = draw(st.sampled_from([s for s in (1, 2, 3) if (length - 1) * s < side]))
        low = draw(st.integers(0, side - 1 - (length - 1) * step))
        high = low + (length - 1) * step
        forwards, backwards = (
            slice(low, high + 1, step),
            slice(high, low - 1 if low else None, -step),
        )
        index.append(draw(st.sampled_from([forwards, forwards, backwards])))
    return tuple(index)


@pytest.fixture(params=["host", "lazy"])
def dev(request, monkeypatch):
    """Host has rectangles and the core's copy kernel; the lazy device has neither."""
    for module in (copying, transfers):
        monkeypatch.setattr(module, "STAGING_BYTES", 200)  # so that small copies go in pieces
    found = request.getfixturevalue(request.param)
    return found[0] if request.param == "lazy" else found


@settings(max_examples=150)
@given(st.data())
def test_indexing_twice_is_numpys(host, data):
    model = numbered(data.draw(arrays.array_shapes(min_dims=0, min_side=0, max_side=5)), "i2")
    buffer = host.upload(model)
    for _ in range(2):
        index = data.draw(arrays.basic_indices(model.shape, allow_newaxis=True))
        buffer, model = buffer[index], np.asarray(model[index])
        np.testing.assert_array_equal(buffer.numpy(), model, strict=True)


@settings(max_examples=80)
@given(st.data(), arrays.array_shapes(max_dims=4, max_side=6), DTYPES)
def test_between_views_arrays_and_devices(dev, data, shape, dtype):
    other = anydev.device("host-debug")
    room = [data.draw(st.sampled_from([n, n + 1, 3 * n])) for n in shape]
    places = {
        "buffer": dev.upload,
        "other device": other.upload,
        "array": np.copy,
        "fortran": np.asfortranarray,
        "swapped": lambda model: model.astype(model.dtype.newbyteorder()),
    }
    kinds = st.sampled_from(["buffer"] * 4 + list(places))
    want, given_ = numbered(room, dtype), numbered(room, dtype, 110)
    dst, src = places[data.draw(kinds)](want.copy()), places[data.draw(kinds)](given_)
    if data.draw(st.integers(0, 3)) == 0:
        src, given_ = dst, want.copy()
    to, from_ = data.draw(windows(shape, room)), data.draw(windows(shape, room))
    anydev.copy(dst[to], src[from_])
    want[to] = given_[from_]
    np.testing.assert_array_equal(np.asarray(dst), want)


@settings(max_examples=60)
@given(st.data(), arrays.array_shapes(min_dims=2, max_dims=4, max_side=3))
def test_between_views_of_textures_in_any_scope(dev, data, leading):
    room = (*leading, 4)
    shape = [data.draw(st.sampled_from([n, n, max(1, n - 1), 1])) for n in room]
    scopes = st.sampled_from([*textures.SCOPES, "global"])
    want, given_ = numbered(room, "i2"), numbered(room, "i2", 110)
    dst, src = (dev.workspace(room, "i2", data.draw(scopes)) for _ in range(2))
    anydev.copy(dst, want), anydev.copy(src, given_)
    for source, model in ((src, given_), (dst, want), (given_, given_)):
        to, from_ = data.draw(windows(shape, room)), data.draw(windows(shape, room))
        anydev.copy(dst[to], source[from_])
        want[to] = model[from_].copy()
    dst[from_].fill(-1)
    want[from_] = -1
    np.testing.assert_array_equal(dst[to].numpy(), want[to])
    np.testing.assert_array_equal(dst.numpy(), want)


@settings(max_examples=60)
@given(st.data(), arrays.array_shapes(min_dims=2, max_dims=4, max_side=7), DTYPES)
def test_foreign_memory_with_its_axes_in_any_order(host, data, shape, dtype):
    def wrapped(first):
        order = data.draw(st.permutations(range(len(shape))))
        array = numbered([shape[axis] for axis in order], dtype, first).transpose(np.argsort(order))
        return array, host.wrap(array.ctypes.data, shape, dtype, array, strides=array.strides)

    (to, dst), (from_, src) = wrapped(0), wrapped(110)
    anydev.copy(dst, src)
    np.testing.assert_array_equal(dst.numpy(), from_)
    np.testing.assert_array_equal(to, from_)


def test_an_array_that_is_the_buffers_own_memory(host, monkeypatch):
    for module in (copying, transfers):
        monkeypatch.setattr(module, "STAGING_BYTES", 64)
    for into_buffer in (True, False):
        buffer = host.upload(model := np.arange(500))
        array = np.from_dlpack(buffer)
        anydev.copy(*((buffer[1:], array[:-1]) if into_buffer else (array[1:], buffer[:-1])))
        np.testing.assert_array_equal(buffer.numpy()[1:], model[:-1])


def test_a_scattered_copy_takes_few_driver_calls(host, observing):
    calls = []

    def counted():
        calls.append(None)
        return (yield)

    grid = host.upload(model := numbered((40, 60, 40, 6), "f4"))
    with observing(observer(dict.fromkeys(("copy", "copy_rect", "launch"), counted))):
        result = grid[::2, ::-3, ::5, 1:3].numpy()
    np.testing.assert_array_equal(result, model[::2, ::-3, ::5, 1:3])
    assert len(calls) <= 2


def test_a_copy_between_backends_borrows_bounded_memory(register):
    src, dst = (anydev.device(register(Listing())).empty((3, 1 << 30), "u1") for _ in range(2))
    tracemalloc.start()
    try:
        anydev.copy(dst, src)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert transfers.STAGING_BYTES / 2 < peak < 2 * transfers.STAGING_BYTES


def test_boxes_that_a_driver_refuses_go_to_the_kernel(host, observing):
    class Refusing:
        @hookimpl(wrapper=True)
        def anydev_copy_rect(self):
            raise UnsupportedError("an odd box")
            yield

    model = np.arange(3000, dtype="int32")
    buffer = host.upload(model)
    with observing(Refusing()), Spy(host) as spy:
        anydev.copy(buffer[:1000:2], buffer[1500::3])
        anydev.copy(buffer[1:1000:2], model[:500])
        result = buffer[::3].numpy()
    model[:1000:2], model[1:1000:2] = model[1500::3], model[:500].copy()
    np.testing.assert_array_equal(result, model[::3])
    assert spy.calls["launch"] == 3 and spy.calls.total() < 15


def test_a_device_with_no_kernels_of_ours_still_copies_any_view(register):
    dev = anydev.device(register(Lazy()))
    assert dev.upload(np.arange(40))[::-1].numpy().tolist() == list(range(39, -1, -1))
