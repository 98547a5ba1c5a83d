"""Checks allocations, uploads, fills and downloads."""

from __future__ import annotations

import tempfile
from typing import Any

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig

_PAIR = np.dtype([("tag", "u1"), ("value", "f8")], align=True)
_ODD = np.dtype([("tag", "u1"), ("value", "u2")])
_DTYPES = ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")


def check_attributes(rig: Rig) -> None:
    buffer = rig.dev.empty((3, 5), "int16")
    assert (buffer.shape, buffer.strides, buffer.nbytes) == ((3, 5), (10, 2), 30)
    assert (buffer.dtype, buffer.scope) == (np.dtype("int16"), "global")
    assert buffer.device is rig.dev
    length: Any = np.int64(7)
    assert rig.dev.empty(length, np.float32).shape == (7,)
    assert "int16" in repr(buffer)


def check_round_trip(rig: Rig) -> None:
    for dtype in (*_DTYPES, _PAIR, _ODD):
        for shape in ((), (1,), (3, 7), (2, 3, 5, 2)):
            values = np.asarray(rig.data(shape, dtype))
            back = rig.dev.upload(values).numpy()
            assert (back.dtype, back.shape) == (values.dtype, shape)
            same(back, values, dtype)


def check_every_bit_survives(rig: Rig) -> None:
    for size in (1, 2, 3, 5, 255, 257, 4099, 2**20 + 3, 24 * 2**20 + 1):
        values = np.frombuffer(rig.rng.bytes(size), "uint8")
        same(rig.dev.upload(values), values, size)
    signalling = np.array([0x7F800001, 0xFFC12345, 0x80000000, 1], "uint32")
    same(rig.dev.upload(signalling.view("float32")).numpy().view("uint32"), signalling)


def check_downloads_are_copies(rig: Rig) -> None:
    values, buffer = rig.uploaded(10)
    original = values.copy()
    values[:] = 0
    buffer.numpy()[:] = 0
    snapshot = np.asarray(buffer)
    buffer.fill(7)
    rig.dev.sync()
    same(snapshot, original)


def check_zeros_clears_reused_memory(rig: Rig) -> None:
    for size in (1, 7, 1000, 70001):
        rig.scribble(size, "uint8")
        same(rig.dev.zeros(size, "uint8"), 0, size)


def check_fill(rig: Rig) -> None:
    cases: list[tuple[Any, Any]] = [(dtype, 1) for dtype in _DTYPES]
    cases += [("i8", -(2**62) - 3), ("f4", -2.5), ("c16", 1 - 2j), (_PAIR, (3, 0.1))]
    for dtype, value in [*cases, (_ODD, (1, 515))]:
        model, buffer = rig.uploaded(41, dtype)
        buffer[3:38].fill(value)
        model[3:38] = value
        same(buffer, model, dtype)


def check_fill_refuses_what_does_not_fit(rig: Rig) -> None:
    buffer = rig.dev.zeros(4, "uint8")
    for value in (256, -1, 1.5, "seven"):
        with raises(anydev.ArgumentError):
            buffer.fill(value)
    same(buffer, 0)


def check_host_layouts(rig: Rig) -> None:
    values = rig.data((6, 10), "int32")
    frozen = values.copy()
    frozen.flags.writeable = False
    misaligned = np.frombuffer(b"\0" + values.tobytes(), "int32", offset=1).reshape(6, 10)
    layouts = {
        "Fortran order": np.asfortranarray(values),
        "stepped": values[::2, 1::3],
        "reversed": values[::-1, ::-1],
        "broadcast": np.broadcast_to(values[0], (6, 10)),
        "byte-swapped": values.astype(values.dtype.newbyteorder()),
        "read-only": frozen,
        "misaligned": misaligned,
    }
    for name, array in layouts.items():
        buffer = rig.dev.upload(array)
        assert buffer.dtype == np.dtype("int32"), name
        same(buffer, array, name)
        buffer.fill(0)
        anydev.copy(buffer, array)
        same(buffer, array, name)
    same(rig.dev.upload(b"\x00\x01\xff"), [0, 1, 255])


def check_memory_maps(rig: Rig) -> None:
    values = rig.data(5000)
    with tempfile.TemporaryFile() as file:
        file.write(values.tobytes())
        file.flush()
        same(rig.dev.upload(np.memmap(file, "float32", "r")), values)


def check_download_layouts(rig: Rig) -> None:
    values, buffer = rig.uploaded((6, 10), "int32")
    for array in (
        np.zeros((6, 10), "int32", order="F"),
        np.zeros((12, 10), "int32")[::-2],
        np.zeros((6, 10), values.dtype.newbyteorder()),
    ):
        anydev.copy(array, buffer)
        same(array, values)
    frozen = np.zeros((6, 10), "int32")
    frozen.flags.writeable = False
    with raises(anydev.ArgumentError, "read-only"):
        anydev.copy(frozen, buffer)
    same(frozen, 0)


def check_bad_requests(rig: Rig) -> None:
    dev = rig.dev
    with raises(anydev.ArgumentError):
        dev.upload(np.array([object()]))
    requests: list[tuple[Any, Any]] = [(4, object), (4, [("a", object)]), (4, "float33")]
    requests += [(-1, "f4"), (1.5, "f4")]
    for shape, dtype in requests:
        with raises(anydev.ArgumentError):
            dev.empty(shape, dtype)
    with raises((anydev.ArgumentError, anydev.UnsupportedError), "nowhere"):
        dev.empty(4, "float32", scope="nowhere")


def check_scopes(rig: Rig) -> None:
    for scope in rig.info.scopes:
        values, buffer = rig.uploaded(100, scope=scope)
        assert buffer.scope == scope
        rig.saxpy(buffer, rig.dev.upload(values), 2.0, 100)
        same(buffer, 3 * values, scope)


def check_empty(rig: Rig) -> None:
    dev = rig.dev
    for shape in ((0,), (3, 0), (0, 4)):
        nothing = np.zeros(shape, "float32")
        for buffer in (dev.empty(shape, "f4"), dev.zeros(shape, "f4"), dev.upload(nothing)):
            assert buffer.nbytes == 0
            buffer.fill(1)
            anydev.copy(buffer, nothing)
            anydev.copy(nothing, buffer)
            anydev.copy(buffer, dev.workspace(shape, "float32"))
            assert buffer[:].numpy().shape == buffer.to(rig.other).shape == shape
            buffer.free()
    assert dev.pinned(0, "float32").shape == (0,)
    full = dev.zeros(8, "float32")
    full[8:].fill(1)
    full[5:2].fill(1)
    same(full, 0)


def check_pinned(rig: Rig) -> None:
    values = rig.data((50, 20))
    pinned = rig.dev.pinned(values.shape, "float32")
    assert isinstance(pinned, np.ndarray)
    pinned[:] = values
    buffer = rig.dev.upload(pinned)
    pinned[:] = 0
    anydev.copy(pinned[1:], buffer[:-1])
    same(pinned[1:], values[:-1])
    same(pinned[0], 0)


def check_equal_requests_of_the_wrong_type_are_refused(rig: Rig) -> None:
    for good, bad in (((8,), (8.0,)), (8, 8.0), ((2, 1), (2, np.float32(1)))):
        rig.dev.empty(good, "int32")
        with raises(anydev.ArgumentError, case=bad):
            rig.dev.empty(bad, "int32")  # type: ignore[arg-type]
    rig.dev.empty(8, ("int32", 2))
    with raises(anydev.ArgumentError):
        rig.dev.empty(8, ("int32", 2.0))
    saxpy, x = rig.kernel("saxpy"), rig.dev.zeros(8, "float32")
    for wrong in ({"cover": (8.0,)}, {"cover": 8.0}, {"cover": (8,), "shared": 0.0}):
        for cover in (8, (8,)):
            saxpy(x, x, 1.0, 8, cover=cover)
        with raises(anydev.LaunchError, case=wrong):
            saxpy(x, x, 1.0, 8, **wrong)
