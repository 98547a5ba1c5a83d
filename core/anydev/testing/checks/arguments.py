"""Checks how arguments are validated and passed, with the five kernels that every backend has."""

from __future__ import annotations

from typing import Any

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig


def check_signature(rig: Rig) -> None:
    signature = rig.kernel("saxpy").signature or ()
    assert [(p.name, p.dtype, p.pointer) for p in signature] == [
        ("y", np.dtype("float32"), True),
        ("x", np.dtype("float32"), True),
        ("a", np.dtype("float32"), False),
        ("n", np.dtype("int32"), False),
    ]
    assert [(p.const, p.space) for p in signature[:2]] == [(False, "global"), (True, "global")]


def check_scalars_arrive_exactly(rig: Rig) -> None:
    out = rig.dev.zeros(3, "uint32")
    cases: list[tuple[Any, Any, Any]] = [
        (7, 7, 2.0),
        (-(2**31), 2**32 - 1, 7),
        (2**31 - 1, 0, 0.1),
        (True, np.uint8(200), -0.0),
        (np.int64(-5), np.int16(5), np.float64(1e30)),
        (0, 1, float("inf")),
    ]
    for i, u, f in cases:
        rig.kernel("scalars")(out, i, u, f, cover=1)
        same(out, [int(i) % 2**32, int(u), int(np.float32(f).view("uint32"))], (i, u, f))


def check_scalars_that_do_not_fit(rig: Rig) -> None:
    out = rig.dev.zeros(3, "uint32")
    misfits = {
        "i": (1.5, 2**31, -(2**31) - 1, 2**70, np.uint32(2**31), float("nan"), "1", None, out),
        "u": (-1, 2**32, np.int8(-1), np.float32(0.5)),
        "f": (1j, "1.0", None, (1.0, 2.0), np.ones(2, "float32")),
    }
    for name, values in misfits.items():
        for value in values:
            arguments = {"out": out, "i": 1, "u": 1, "f": 1.0, name: value}
            with raises(anydev.ArgumentError, "scalars", name):
                rig.kernel("scalars")(*arguments.values(), cover=1)
    same(out, 0)


def _refuses_wrong_arguments(rig: Rig, saxpy: anydev.Kernel) -> None:
    y, x = rig.dev.zeros(8, "float32"), rig.ones(8)
    saxpy(y, x, 0.0, 8, cover=8)  # so that any fast path is primed
    with raises(anydev.ArgumentError, "saxpy", "n"):
        saxpy(y, x, 2.0, cover=8)
    with raises(anydev.ArgumentError, "saxpy"):
        saxpy(y, x, 2.0, 8, 8, cover=8)
    for wrong in (3, 2.0, "x", [1.0] * 8, rig.dev.zeros(8, "float64"), np.ones(8, "int32")):
        with raises(anydev.ArgumentError, "saxpy", "x"):
            saxpy(y, wrong, 2.0, 8, cover=8)
    with raises(anydev.ArgumentError, "float32", "float64"):
        saxpy(y, rig.dev.zeros(8, "float64"), 2.0, 8, cover=8)
    with raises(anydev.ArgumentError, "saxpy", "x"):
        saxpy(y, rig.other.zeros(8, "float32"), 2.0, 8, cover=8)
    with raises(anydev.ArgumentError):
        saxpy(y, x, 2.0, 8, cover=8, stream=rig.other.default_stream)
    same(y, 0)
    rig.confirm_usable(saxpy)


def check_count_and_type(rig: Rig) -> None:
    _refuses_wrong_arguments(rig, rig.kernel("saxpy"))


def check_count_and_type_after_a_cache_hit(rig: Rig) -> None:
    saxpy = rig.recompile("saxpy")["saxpy"]
    assert saxpy.signature == rig.kernel("saxpy").signature
    _refuses_wrong_arguments(rig, saxpy)


def check_by_name(rig: Rig) -> None:
    saxpy, x, y = rig.kernel("saxpy"), rig.data(8), rig.dev.zeros(8, "float32")
    saxpy({"n": 8, "a": 3.0, "x": rig.dev.upload(x), "y": y}, cover=8)
    with raises(anydev.ArgumentError, "a"):
        saxpy({"n": 8, "x": x, "y": y}, cover=8)
    with raises(anydev.ArgumentError, "extra"):
        saxpy({"n": 8, "a": 3.0, "x": x, "y": y, "extra": 1}, cover=8)
    same(y, 3 * x)


def check_views_at_an_offset(rig: Rig) -> None:
    aligned = max(rig.dev.limits.offset_alignment // 4, 64)
    for y_start, x_start in ((1, 0), (0, 1), (3, 5), (aligned, 2 * aligned)):
        y, result = rig.uploaded(2 * aligned + 60)
        x, source = rig.uploaded(y.shape)
        rig.saxpy(result[y_start:][:50], source[x_start:], 2.0, 50)
        y[y_start : y_start + 50] += 2 * x[x_start : x_start + 50]
        same(result, y, (y_start, x_start))


def check_one_buffer_twice(rig: Rig) -> None:
    model, buffer = rig.uploaded((4, 256))
    rig.saxpy(buffer[0], buffer[2], 2.0, 256)
    model[0] += 2 * model[2]
    rig.saxpy(buffer[1, 1:], buffer[3, 2:], 2.0, 254)
    model[1, 1:255] += 2 * model[3, 2:]
    rig.saxpy(buffer, buffer, 1.0, 1024)
    same(buffer, 2 * model)


def check_strided_or_misaligned_views_raise(rig: Rig) -> None:
    y = rig.dev.zeros(8, "float32")
    raw = rig.dev.zeros((8, 8), "float32")
    for view in (raw[:, 0], raw[0, ::-1], raw[:2, :4]):
        with raises(anydev.ArgumentError, "saxpy", "x"):
            rig.saxpy(y, view, 2.0, 8)
    with raises(anydev.ArgumentError):
        rig.saxpy(y, raw.view(dtype="uint8")[0:2].reshape(64)[1:33].view(dtype="f4"), 2.0, 8)


def check_numpy_arrays(rig: Rig) -> None:
    x, y = rig.data(100), rig.data(100)
    expected = y + 2 * x
    x.flags.writeable = False
    rig.stall()
    rig.saxpy(y, x, 2.0, 100)
    same(y, expected)


def check_numpy_array_is_free_on_return(rig: Rig) -> None:
    x, y, stream = np.ones(100, "float32"), rig.dev.zeros(100, "float32"), rig.dev.stream()
    rig.stall(stream)
    rig.saxpy(y, x, 2.0, 100, stream=stream)
    x[:] = 50
    same(y, 2)


def check_numpy_arrays_of_any_layout(rig: Rig) -> None:
    x, y = rig.data(100), rig.data(200)
    expected = y.copy()
    expected[::2] += 2 * x[::-1]
    swapped = x.astype(x.dtype.newbyteorder())
    rig.saxpy(y[::2], swapped[::-1], 2.0, 100)
    same(y, expected)


def check_unsafe_numpy_arrays_raise(rig: Rig) -> None:
    array = np.ones(100, "float32")
    with raises(anydev.ArgumentError, "saxpy"):
        rig.saxpy(array[:60], array[40:], 2.0, 60)
    rig.saxpy(array[:50], array[50:], 0.0, 50)
    array.flags.writeable = False
    with raises(anydev.ArgumentError, "saxpy", "y"):
        rig.saxpy(array, np.ones(100, "float32"), 2.0, 100)
    same(array, 1)
