"""Checks `anydev.copy` between arrays, buffers and devices against NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import anydev
from anydev.testing.expect import assume, raises, same
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy

_DTYPES = ("uint8", "int16", "float32", "float64", "complex128", "u1,u2")
_CASES = 40

_Index = tuple[slice, ...]


def _shape(rig: Rig) -> list[int]:
    return [int(n) for n in rig.rng.integers(1, 6, rig.rng.integers(1, 5))]


def _window(rig: Rig, shape: list[int], within: list[int]) -> _Index:
    """Choose an index that cuts `shape` out of an array of shape `within`."""
    index = []
    for length, room in zip(shape, within, strict=True):
        step = int(rig.rng.choice([s for s in (1, 1, 1, 2, 3) if (length - 1) * s < room]))
        span = (length - 1) * step
        low = int(rig.rng.integers(room - span))
        if rig.rng.random() < 0.15:
            index.append(slice(low + span, low - 1 if low else None, -step))
        else:
            index.append(slice(low, low + span + 1, step))
    return tuple(index)


def _larger_shape(rig: Rig, shape: list[int]) -> list[int]:
    return [int(rig.rng.choice([n, n + 1, 2 * n + 1, 3 * n])) for n in shape]


def _place(values: NDArray[Any], dev: anydev.Device | None) -> Any:
    return values.copy() if dev is None else dev.upload(values)


def _random_copies(rig: Rig, to: anydev.Device | None, source: anydev.Device | None) -> None:
    """Copy between random views. None stands for a NumPy array."""
    for case in range(_CASES):
        shape, dtype = _shape(rig), _DTYPES[case % len(_DTYPES)]
        dst_room, src_room = _larger_shape(rig, shape), _larger_shape(rig, shape)
        dst_index, src_index = _window(rig, shape, dst_room), _window(rig, shape, src_room)
        model, values = rig.data(dst_room, dtype), rig.data(src_room, dtype)
        dst, src = _place(model, to), _place(values, source)
        anydev.copy(dst[dst_index], src[src_index])
        model[dst_index] = values[src_index]
        what = f"{dtype} {dst_room}{list(dst_index)} from {src_room}{list(src_index)}"
        same(dst, model, what)
        same(src, values, what)


def check_strided_upload(rig: Rig) -> None:
    _random_copies(rig, rig.dev, None)


def check_strided_download(rig: Rig) -> None:
    _random_copies(rig, None, rig.dev)


def check_strided_on_device(rig: Rig) -> None:
    _random_copies(rig, rig.dev, rig.dev)


def check_to_another_device(rig: Rig) -> None:
    _random_copies(rig, rig.other, rig.dev)


def check_from_another_device(rig: Rig) -> None:
    _random_copies(rig, rig.dev, rig.other)


def check_overlapping_views(rig: Rig) -> None:
    for case in range(_CASES):
        shape = _shape(rig)
        room = _larger_shape(rig, shape)
        model, buffer = rig.uploaded(room, _DTYPES[case % len(_DTYPES)])
        dst, src = _window(rig, shape, room), _window(rig, shape, room)
        anydev.copy(buffer[dst], buffer[src])
        model[dst] = model[src].copy()
        same(buffer, model, f"{model.dtype} {room}{list(dst)} from {list(src)}")


def check_long_overlap(rig: Rig) -> None:
    model = np.arange(2**20, dtype="int32")
    buffer = rig.dev.upload(model)
    for dst, src in (np.s_[1:, :-1], np.s_[:-3, 3:], np.s_[:, :]):
        anydev.copy(buffer[dst], buffer[src])
        model[dst] = model[src].copy()
        same(buffer, model, dst)


def check_any_byte_offset(rig: Rig) -> None:
    model, buffer = rig.uploaded(32, "uint8")
    values, source = rig.uploaded(32, "uint8")
    for start in range(4):
        for length in (1, 2, 4, 7):
            dst, src = slice(start + 8, start + 8 + length), slice(length, 2 * length)
            anydev.copy(buffer[dst], source[src])
            anydev.copy(buffer[start : start + length], values[dst])
            model[dst], model[start : start + length] = values[src], values[dst]
            same(buffer[dst], model[dst], dst)
            same(buffer, model, dst)


def check_to(rig: Rig) -> None:
    values = np.arange(5 * 2**20 + 1, dtype="int32")
    away = rig.dev.upload(values).to(rig.other)
    back = away.to(rig.dev, stream=rig.dev.stream())
    assert (away.device, back.device) == (rig.other, rig.dev)
    same(away, values)
    same(back, values)
    same(back[:1000:3].to(rig.dev), values[:1000:3])


def check_between_devices_in_order(rig: Rig) -> None:
    work = rig.stall()
    away = rig.other.empty(work.state.shape, "uint32")
    anydev.copy(away, work.state)
    same(away, work.expected)
    expected = work.start().expected
    same(work.state.to(rig.other), expected)


def check_mismatch_raises(rig: Rig) -> None:
    buffer = rig.dev.zeros((4, 6), "float32")
    with raises(anydev.ArgumentError, (4, 6), (6, 4)):
        anydev.copy(buffer, np.ones((6, 4), "float32"))
    with raises(anydev.ArgumentError):
        anydev.copy(buffer, np.ones(6, "float32"))
    with raises(anydev.ArgumentError, "float32", "int32"):
        anydev.copy(buffer, rig.dev.zeros((4, 6), "int32"))
    with raises(anydev.ArgumentError):
        anydev.copy([0.0] * 6, buffer[0])
    with raises(anydev.ArgumentError):
        anydev.copy(buffer, rig.dev.zeros((4, 6), "float32"), stream=rig.other.stream())
    same(buffer, 0)


def check_contiguous_axes_merge(rig: Rig) -> None:
    values, src = rig.uploaded((3, 20, 10, 8))
    dst = rig.dev.zeros(values.shape, "float32")
    with Spy(rig.dev) as spy:
        anydev.copy(dst[1:], src[:2])
    assert spy.calls["copy"] + spy.calls["copy_rect"] == 1, spy.calls
    same(dst[1:], values[:2])


def check_rectangles_take_one_call(rig: Rig) -> None:
    model, src = rig.uploaded((5, 40, 30))
    dst = rig.dev.zeros((4, 50, 20), "float32")
    with Spy(rig.dev) as spy:
        anydev.copy(dst[1:, 5:35, 2:18], src[:3, :30, 7:23])
    same(dst[1:, 5:35, 2:18], model[:3, :30, 7:23])
    boxes = spy.calls["copy_rect"] + spy.calls["launch"]  # on a GPU, the core's own kernel
    assume(boxes, "the backend has no rectangular copy, so the core copies row by row")
    assert spy.calls["copy"] + boxes == 1, spy.calls


def check_no_call_per_element(rig: Rig) -> None:
    languages = rig.dev.languages
    assume(languages & {"opencl-c", "wgsl"}, "the core's copy kernel needs OpenCL C or WGSL")
    views: list[tuple[tuple[int, ...], Any]] = [
        ((600,), np.s_[::-1]),
        ((40, 30), np.s_[::-2, ::-3]),
        ((40, 3, 3, 3), np.s_[::2, ::2, ::2, ::2]),
        ((3,) * 9, (slice(None, None, -2),) * 9),
    ]
    for dtype in ("uint8", "int16", "float64", "u1,u2"):
        for shape, index in views:
            model, buffer = rig.uploaded(shape, dtype)
            values, source = rig.uploaded(shape, dtype)
            packed = rig.dev.empty(model[index].shape, dtype)
            with Spy(rig.dev) as spy:
                same(buffer[index], model[index], index)
                anydev.copy(buffer[index], values[index])
                same(buffer[index].to(rig.dev), values[index], index)
                buffer[index].fill(model.flat[0])
                anydev.copy(packed, source[index])
                anydev.copy(buffer[index], packed)
            model[index] = values[index]
            same(buffer, model, index)
            assert spy.calls.total() < 50, f"{dtype} {shape}{index}: {spy.calls}"
