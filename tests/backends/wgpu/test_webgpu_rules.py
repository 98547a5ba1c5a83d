"""What WebGPU forbids and anydev allows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import anydev
from anydev.memory import strided_kernels
from anydev_wgpu import boxes, copier, memory

DATA = np.random.default_rng(0).integers(0, 256, 4096, "uint8")


@pytest.fixture(params=["whole", "in pieces"])
def _windows(request, monkeypatch):
    """Shrink the staging buffer and the bindings, so that small copies are split as large are."""
    if request.param == "in pieces":
        monkeypatch.setattr(boxes, "_WINDOW_BYTES", 600)
        monkeypatch.setattr(memory, "PIECE_BYTES", 400)
        monkeypatch.setattr(memory, "_STAGED_BYTES", 200)
        monkeypatch.setattr(copier, "_BYTES_PER_THREAD", 100)


@pytest.mark.usefixtures("_windows")
@settings(max_examples=20)
@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 1700))
def test_copies_and_fills_at_any_byte(dev, to, start, length):
    model, buffer = DATA.copy(), dev.upload(DATA)
    for array, copy in ((model, np.copyto), (buffer, anydev.copy)):
        copy(array[to : to + length], DATA[start : start + length])
        copy(array[2048 + start :][:length], array[to + 1 :][:length])
        array[start : start + length // 2].fill(length % 3)
    np.testing.assert_array_equal(buffer[to:][:length].numpy(), model[to:][:length])
    np.testing.assert_array_equal(buffer.numpy(), model)


@pytest.mark.usefixtures("_windows")
@settings(max_examples=12)
@given(st.tuples(st.integers(1, 4), st.integers(1, 20), st.integers(1, 6)), st.integers(0, 1))
def test_boxes_whose_rows_share_words(dev, extent, shift):
    source = DATA[: 9 * 21 * 7].reshape(9, 21, 7)
    near = tuple(slice(shift, shift + side) for side in extent)
    far = tuple(slice(-side, None) for side in extent)
    model, buffer = source.copy(), dev.upload(source)
    for array, copy in ((model, np.copyto), (buffer, anydev.copy)):
        copy(array[near], source[far])
        copy(array[far], array[near])
    np.testing.assert_array_equal(buffer[far].numpy(), model[far])
    np.testing.assert_array_equal(buffer.numpy(), model)


def test_an_odd_copy_larger_than_a_dispatch_and_a_binding(dev):
    size = 66 << 20
    buffer = dev.empty(size + 3, "uint8")
    buffer.fill(1)
    buffer[1 : size + 2].fill(7)
    array = buffer.numpy()
    assert (array[0], array[-1], np.count_nonzero(array == 7)) == (1, 1, size + 1)


def test_one_allocation_bound_read_only_and_writable(dev, shaders):
    saxpy = dev.load(shaders / "saxpy.wgsl")["saxpy"]
    both = dev.upload(np.arange(256, dtype="float32"))
    saxpy(both[:128], both[128:], 1.0, 128, cover=128)
    saxpy(both, both, 1.0, 256, cover=256)
    first, second = np.arange(256).reshape(2, 128)
    np.testing.assert_array_equal(both.numpy(), 2 * np.concatenate([first + second, second]))


@pytest.fixture
def lengths(dev):
    text = """
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 2>;
        @group(0) @binding(1) var<storage> read: array<u32>;
        @group(0) @binding(2) var<storage, read_write> written: array<u32>;
        @compute @workgroup_size(1) fn main() {
            out = array(arrayLength(&read), written[0]);
            written[0] = 9;
        }"""
    return dev.compile(text, "wgsl")["main"]


def test_a_view_has_its_own_length_and_null_is_one_zero(dev, lengths):
    out, words = np.zeros(2, "uint32"), dev.upload(np.arange(100, dtype="uint32"))
    lengths(out, words[3:10], dev.upload(np.uint32([5])), size=1)
    assert out.tolist() == [7, 5]
    for nothing in (None, words[:0]):
        lengths(out, nothing, nothing, size=1)
        assert out.tolist() == [1, 0]


def test_buffers_that_cannot_be_bound_are_refused(dev, lengths):
    out = dev.zeros(2, "uint32")
    with pytest.raises(anydev.ArgumentError, match=r"out has 4 bytes.*array<u32, 2>, needs 8"):
        lengths(out[:1], None, None, size=1)
    most = dev.native.limits["max-storage-buffer-binding-size"]
    if most + 4 <= dev.limits.max_allocation:
        with pytest.raises(anydev.ArgumentError, match=f"binds at most {most:,}"):
            lengths(out, dev.empty(most // 4 + 1, "uint32"), None, size=1)
        dev.trim()
    dev.sync()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64"])
def test_a_scattered_copy_wider_than_a_binding_goes_in_windows(dev, monkeypatch, dtype):
    monkeypatch.setattr(strided_kernels, "_WINDOW_BYTES", 1500)
    model = (np.arange(50 * 90) % 251).astype(dtype).reshape(50, 90)
    buffer = dev.upload(model)
    anydev.copy(buffer[:24:, 1::2], buffer[:25:-1, ::-2])
    model[:24:, 1::2] = model[:25:-1, ::-2]
    np.testing.assert_array_equal(buffer[::-1, ::-1].numpy(), model[::-1, ::-1])
