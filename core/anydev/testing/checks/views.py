"""Checks views that index, reshape and reinterpret a buffer."""

from __future__ import annotations

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig


def check_indexing(rig: Rig) -> None:
    model = np.arange(4 * 5 * 6, dtype="int32").reshape(4, 5, 6)
    buffer = rig.dev.upload(model)
    at = np.s_
    for index in (
        *(at[1], at[-1], at[1:3], at[1, 2], at[1, 2, 3], at[:, 2], at[..., 1], at[np.int64(2)]),
        *(at[::2, 1:, ::3], at[::-1], at[1:3, ::-2, -4:-1], at[None, 1], at[2:100], at[3:1]),
    ):
        same(buffer[index], model[index], index)
        assert buffer[index].shape == model[index].shape
        assert buffer[index].nbytes == model[index].nbytes


def check_bad_indices(rig: Rig) -> None:
    buffer = rig.dev.zeros((4, 5), "int32")
    for index in (4, -5, (0, 5), (0, 0, 0)):
        with raises(IndexError):
            buffer[index]
    for other in (1.5, "a", [0, 1], slice(None, None, 0)):
        with raises(anydev.ArgumentError):
            buffer[other]


def check_offsets(rig: Rig) -> None:
    for dtype in ("uint8", "int16", "float32", "float64"):
        model, buffer = rig.uploaded(300, dtype)
        same(buffer[1:], model[1:], dtype)
        same(buffer[3:200][2:100][1:], model[6:103], dtype)
        patch = rig.data(5, dtype)
        anydev.copy(buffer[1:][2:7], patch)
        model[3:8] = patch
        anydev.copy(buffer[101:150], buffer[2:51])
        model[101:150] = model[2:51]
        same(buffer, model, dtype)


def check_strided_fill(rig: Rig) -> None:
    model, buffer = rig.uploaded((6, 7, 5), "int16")
    for value, index in enumerate((np.s_[:, 1], np.s_[1::2, :, 1:4], np.s_[::-2, 2:, ::2]), 300):
        buffer[index].fill(value)
        model[index] = value
        same(buffer, model, index)


def check_reshape(rig: Rig) -> None:
    model, buffer = rig.uploaded((4, 6))
    same(buffer.reshape((2, -1, 3)), model.reshape(2, 4, 3))
    same(buffer.view(shape=(24,)), model.ravel())
    buffer[1:].reshape(18)[2:4].fill(0)
    model[1, 2:4] = 0
    same(buffer, model)
    with raises(anydev.ArgumentError):
        buffer.reshape((5, 5))
    with raises(anydev.ArgumentError):
        buffer.view(shape=(5, 5))
    with raises(anydev.ArgumentError):
        buffer[:, :4].reshape(16)  # no view can do that, and a silent copy would lose writes


def check_reinterpret(rig: Rig) -> None:
    model, buffer = rig.uploaded((4, 6))
    for dtype in ("uint32", "uint8", "complex64"):
        same(buffer.view(dtype=dtype), model.view(dtype), dtype)
    same(buffer[1:].view(shape=(2, 18), dtype="uint16"), model[1:].view("uint16").reshape(2, 18))
    buffer.view(dtype="uint32")[0].fill(0x3F800000)
    same(buffer[0], 1.0)
    with raises(anydev.ArgumentError):
        buffer[0, :3].view(dtype="float64")
    with raises(anydev.ArgumentError):
        buffer.view(dtype=object)
