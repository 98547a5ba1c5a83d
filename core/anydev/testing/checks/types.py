"""Checks OpenCL C's parameter types: integers, vectors, structs, pointees, doubles and halves."""

from __future__ import annotations

from typing import Any

import numpy as np

import anydev
from anydev.testing.expect import close, raises, same
from anydev.testing.rig import Rig

_WIDTHS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")


def _struct(middle: str, kind: str, offsets: tuple[int, ...] = (0, 8, 16), size: int = 32) -> Any:
    """Describe `{char tag; KIND middle; float3 position}`."""
    names, formats = ["tag", middle, "position"], ["i1", kind, ("f4", (4,))]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


_RECORD = _struct("count", "i8")
_UNLIKE_RECORD = (
    _struct("count", "i8", (0, 1, 9), 25),
    _struct("count", "i8", (8, 0, 16)),
    _struct("count", "f8"),
    _struct("count", "i8", size=48),
)


def _point_at(rig: Rig, **given: Any) -> None:
    """Run `pointees`, with a null pointer for every parameter not given."""
    kernel = rig.portable("types", "pointees")
    kernel(*(given.get(parameter.name) for parameter in kernel.signature or ()), size=1)


def check_integer_widths(rig: Rig) -> None:
    widths, out = rig.portable("types", "widths"), rig.dev.zeros(8, "int64")
    lows, highs = ([getattr(np.iinfo(t), end) for t in _WIDTHS] for end in ("min", "max"))
    for values in ([7] * 8, lows, highs):
        widths(out, *values, size=1)
        assert out.numpy().view("uint64").tolist() == [value % 2**64 for value in values]
    for position, name in enumerate("abcdefgh"):
        for beyond in (lows[position] - 1, highs[position] + 1):
            with raises(anydev.ArgumentError, "widths", name):
                widths(out, *(beyond if i == position else 0 for i in range(8)), size=1)


def check_structs_and_vectors_by_value(rig: Rig) -> None:
    by_value, out = rig.portable("types", "by_value"), rig.dev.zeros(12, "float32")
    scalar = np.array((-2, 3 << 32, (4, 5, 6, 0)), _RECORD)[()]
    for record in (scalar, (-2, 3 << 32, (4, 5, 6))):
        out.fill(0)
        by_value(out, 1, record, (7, 8, 9), (10, -11), 12, size=1)
        same(out, [1, -2, 3, 4, 5, 6, 7, 8, 9, 10, -11, 12], record)


def check_wrong_values_raise(rig: Rig) -> None:
    by_value, out = rig.portable("types", "by_value"), rig.dev.zeros(12, "float32")
    good = {"out": out, "before": 0, "record": (0, 0, (0, 0, 0)), "triple": (0, 0, 0)}
    good |= {"pair": (0, 0), "after": 0}
    wrong = {
        "record": (*(np.zeros((), t)[()] for t in _UNLIKE_RECORD), (0, 0), (300, 0, (0, 0, 0))),
        "triple": ((0, 0), (0, 0, 0, 0, 0)),
        "pair": ((0.5, 0), (2**31, 0), (0, 0, 0)),
    }
    for name, values in wrong.items():
        for value in values:
            with raises(anydev.ArgumentError, "by_value", name):
                by_value({**good, name: value}, size=1)


def check_null_pointers(rig: Rig) -> None:
    _point_at(rig)
    raw = rig.dev.zeros(4, "uint8")
    _point_at(rig, bytes=raw[1:])
    same(raw, [0, 0, 9, 0])


def check_struct_pointers(rig: Rig) -> None:
    values = np.zeros(3, _RECORD)
    values[1] = (2, 2**40, (0, 0, 30, 0))
    records = rig.dev.upload(values)
    _point_at(rig, records=records)
    _point_at(rig, records=records.view(dtype="uint8"))
    same(records.numpy()["count"], [0, 2**40 + 64, 0])
    for dtype in (*_UNLIKE_RECORD, "float32"):
        with raises(anydev.ArgumentError, "pointees", "records"):
            _point_at(rig, records=rig.dev.zeros(32, dtype))


def check_vector_pointers(rig: Rig) -> None:
    flat = rig.dev.upload(np.arange(12, dtype="float32"))
    _point_at(rig, quads=flat[4:])
    same(flat, [0, 1, 2, 3, 4, 5, 6, 7, 11, 10, 9, 8])
    _point_at(rig, triples=flat.reshape((3, 4)))
    same(flat[4:7], [6, 5, 4])
    for wrong in (flat[:10], flat[1:9], flat.view(dtype="int32")):
        with raises(anydev.ArgumentError, "pointees", "quads"):
            _point_at(rig, quads=wrong)
    with raises(anydev.ArgumentError, "pointees", "triples"):
        _point_at(rig, triples=flat.reshape((4, 3)))


def check_complex_and_void_pointers(rig: Rig) -> None:
    numbers = rig.dev.upload(np.array([1 + 2j, 3 + 4j], "complex64"))
    _point_at(rig, pairs=numbers)
    rig.saxpy(numbers, np.ones(4, "float32"), 1.0, 4)
    same(numbers, [2 + 3j, 5 + 4j])
    with raises(anydev.ArgumentError, "pairs"):
        _point_at(rig, pairs=rig.dev.zeros(2, "complex128"))
    for dtype in ("uint16", "float64", _RECORD):
        anything = rig.dev.zeros(2, dtype)
        _point_at(rig, anything=anything)
        same(anything.view(dtype="uint8")[:3], [0, 7, 0])


def check_overlapping_writable_views(rig: Rig) -> None:
    write_both, buffer = rig.portable("types", "write_both"), rig.dev.zeros(8, "int32")
    write_both(buffer, buffer, size=1)
    if (write_both.resources.offset_alignment or rig.dev.limits.offset_alignment) > 4:
        with raises(anydev.ArgumentError, "write_both"):
            write_both(buffer[3:], buffer[2:], size=1)
        same(buffer[:4], [1, 10, 0, 0])
    else:
        write_both(buffer[3:], buffer[2:], size=1)
        same(buffer[:4], [1, 10, 0, 11])


def check_fp64(rig: Rig) -> None:
    rig.need("fp64")
    doubles, out = rig.portable("fp64", "doubles"), rig.dev.zeros(6, "float64")
    item = np.array((-3, 1 + 2**-50, (1, 2, 3, 0)), _struct("weight", "f8"))[()]
    for value in (2.0, 7, 0.1):
        doubles(out, value, item, size=1)
        close(out[1:3], [np.sqrt(value), np.exp(value)], 1e-14)
        same(out.numpy()[[0, 3, 4, 5]], [value, -3, 1 + 2**-50, 321])


def check_fp16(rig: Rig) -> None:
    rig.need("fp16")
    x, y = rig.data(64, "float16") / 4, rig.data(64, "float16") % 8
    result = rig.dev.upload(y)
    rig.portable("fp16", "halves")(result, rig.dev.upload(x), size=64)
    same(result, x * y + 0.5)
