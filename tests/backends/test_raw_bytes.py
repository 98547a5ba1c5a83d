"""Untyped memory, values given as bytes, and views with any pitches, on every device."""

import numpy as np
import pytest

import anydev

TARGETS = ["host", "host-debug", "opencl-pocl", "opencl-intel", "sycl-cpu", "vulkan", "opengl"]
TARGETS += [pytest.param(each, marks=pytest.mark.gpu) for each in ("cuda", "opencl-nvidia")]
pytestmark = pytest.mark.parametrize("target", TARGETS)

SOURCE = """
typedef struct { char tag; int value; } pair;
kernel void store(global float3* v, global pair* p, global uchar* tail, float3 a, pair b, short c) {
    v[0] = a;
    p[0].value = b.tag + b.value;
    tail[16] = c;
}
__attribute__((reqd_work_group_size(4, 2, 1))) kernel void last(global int* p, int i) { p[i] = 1; }
"""
VALUES = np.float32([1, 2, 3, 0]).tobytes(), np.int32([2, 40]).tobytes(), np.int16(7).tobytes()


def untyped(size):
    return (np.arange(size) % 251).astype("u1").view("V1")


def test_untyped_memory_is_sliced_filled_and_copied(target):
    dev, expected = anydev.device(target), untyped(23)
    memory = dev.empty(23, "V1")
    anydev.copy(memory, expected)
    memory[4:12].view(dtype="f4").fill(np.float32(2).tobytes())
    memory[13:19].view(dtype="V3").fill(b"abc")
    memory[1:3].fill(b"z")
    anydev.copy(memory[20:], memory[:3])
    expected[4:12].view("f4")[:], expected[13:19].view("V3")[:], expected[1:3] = 2, b"abc", b"z"
    expected[20:] = expected[:3]
    result = np.zeros(23, "V1")
    anydev.copy(result, memory)
    assert result.tobytes() == expected.tobytes()
    if target.startswith("host"):
        array = np.zeros(5, "u1")
        anydev.from_dlpack(array, dev).view(dtype="V1")[1:].fill(b"\1")
        dev.sync()
        assert array.tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("form", ["buffers", "arrays", "specialised"])
def test_kernels_take_untyped_memory_and_bytes(target, form):
    dev = anydev.device(target)
    store, args = dev.compile(SOURCE)["store"], [np.zeros(n, "V1") for n in (19, 11, 17)]
    if form != "arrays":
        args = list(map(dev.upload, args))
    if form == "specialised":
        store.specialize(dict(zip("abc", VALUES, strict=True)))(*args, size=1)
    else:
        store(*args, *VALUES, size=1)
    v, p, tail = map(np.asarray, args)
    assert v[:12].view("f4").tolist() == [1, 2, 3]
    assert (p[4:8].view("i4")[0], tail.view("u1")[16]) == (42, 7)


def test_sizes_and_alignment_are_checked(target):
    dev = anydev.device(target)
    module, memory = dev.compile(SOURCE), dev.zeros(64, "V1")
    with pytest.raises(anydev.ArgumentError, match="has 12 bytes, but the type has 16"):
        module["store"](None, None, None, bytes(12), *VALUES[1:], size=1)
    with pytest.raises(anydev.ArgumentError, match="has 4 bytes, but the type has 2"):
        module["store"].specialize({"c": bytes(4)})
    with pytest.raises(anydev.ArgumentError, match="has 2 bytes, but the type has 4"):
        memory.view(dtype="f4").fill(bytes(2))
    with pytest.raises(anydev.ArgumentError, match="misaligned"):
        module["store"](memory[4:], None, None, *VALUES, size=1)
    if target == "host-debug":
        module["last"](memory[:11], 1, grid=1)
        with pytest.raises(anydev.LaunchError):
            module["last"](memory[:11], 2, grid=1)
            dev.sync()


def test_a_kernel_tells_its_declared_block(target):
    module = anydev.device(target).compile(SOURCE)
    assert (module["store"].block, module["last"].block) == (None, (4, 2, 1))
    assert module["store"].specialize(block=2).block == (2, 1, 1)


def tight(shape, strides, start=0):
    """Return bytes that end with the last element of a view, and that view of them."""
    data = untyped(start + 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True)))
    return data, np.ndarray(shape, "V1", data, start, strides)


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ((3, 4, 5), (28, 7, 1), (45, 9, 1)),
        ((3, 4, 5), (26, 7, 1), (47, 6, 1)),
        ((20, 3, 8), (41, 12, 1), (64, 16, 1)),
        ((1, 40, 3), (0, 5, 1), (1000, 3, 1)),
        ((4, 1, 6), (7, 100, 1), (1, 0, 4)),
    ],
)
def test_copies_between_rectangles_of_any_pitches(target, shape, first, second):
    dev = anydev.device(target)
    (a, a_part), (b, b_part) = tight(shape, first, 3), tight(shape, second)
    a_buffer, b_buffer = dev.upload(a), dev.upload(b)
    a_view, b_view = a_buffer[3:].view(shape, strides=first), b_buffer.view(shape, strides=second)
    assert a_view.numpy().tobytes() == a_part.tobytes()
    anydev.copy(b_view, a_view)
    b_part[...] = a_part
    assert b_buffer.numpy().tobytes() == b.tobytes()
    b[:] = b[::-1].copy()
    anydev.copy(a_view, b_part)
    a_part[...] = b_part
    assert a_buffer.numpy().tobytes() == a.tobytes()
    b_view.fill(b"x")
    anydev.copy(b_part, b_view)
    assert set(b_part.tobytes()) == set(b"x")
    # Both in one buffer, apart and then overlapping.
    for start in (b.size, 1):
        both = untyped(a.size + b.size)
        buffer = dev.upload(both)
        anydev.copy(buffer[start:].view(shape, strides=first), buffer.view(shape, strides=second))
        source = np.ndarray(shape, "V1", both, 0, second).copy()
        np.ndarray(shape, "V1", both, start, first)[...] = source
        assert buffer.numpy().tobytes() == both.tobytes()


def test_copies_between_rectangles_and_images(target):
    dev = anydev.device(target)
    if "images" not in dev.features:
        pytest.skip("the device has no images")
    shape, strides = (2, 3, 5, 4), (71, 23, 4, 1)
    data, part = tight(shape, strides)
    image, result = dev.empty(shape, "u1", "image3d"), dev.zeros(data.size, "V1")
    anydev.copy(image, dev.upload(data).view(shape, "u1", strides=strides))
    anydev.copy(result.view(shape, "u1", strides=strides), image)
    expected = np.zeros_like(data)
    np.ndarray(shape, "V1", expected, 0, strides)[...] = part
    assert image.numpy().tobytes() == part.tobytes()
    assert result.numpy().tobytes() == expected.tobytes()
