"""Checks buffers on both sides of 2 and 4 GiB, where 32-bit sizes and offsets wrap."""

from __future__ import annotations

import numpy as np

import anydev
from anydev.testing.expect import assume, same
from anydev.testing.rig import Rig

_GIB = 2**30
_PAST = 8192


def _allocate(rig: Rig, nbytes: int, beside: int = 0) -> anydev.Buffer:
    """Allocate a buffer, if it fits with `beside` more bytes to spare."""
    most, needed = rig.dev.limits.max_allocation, nbytes + beside
    assume(nbytes <= most, f"a buffer holds at most {most} bytes")
    free = rig.idle_stats().free
    assume(free is None or needed <= free, f"the test needs {needed} bytes, and {free} are free")
    return rig.dev.empty(nbytes, "uint8")


def _exercise(rig: Rig, nbytes: int, edge: int) -> None:
    """Fill a buffer, then write, copy and compute across one offset in it."""
    with _allocate(rig, nbytes) as buffer:
        buffer.fill(7)
        for start in (*range(0, nbytes - 64, 2**28 - 1), nbytes - 64):
            same(buffer[start : start + 64], 7, f"fill, at {start}")
        near, model = buffer[edge - 4096 : edge + 4096], np.full(8192, 7, "uint8")
        patch = rig.data(200, "uint8")
        anydev.copy(near[4000:4200], patch)
        anydev.copy(near[5001:5201], near[4000:4200])
        near[6001:6100].fill(9)
        model[4000:4200], model[5001:5201], model[6001:6100] = patch, patch, 9
        floats = near[7168:].view(dtype="float32")
        floats.fill(1)
        rig.saxpy(floats, np.ones(256, "float32"), 2.0, 256)
        model[7168:].view("float32")[:] = 3
        same(near, model)
        rows = buffer[: edge + 4096].reshape((2, -1))[:, -4096:]
        same(rows, np.stack([np.full(4096, 7), model[4096:]]), "a pitch of GiB")
        same(buffer[:8192], 7, "an offset wrapped")

        # One copy of half the buffer and more, which is past 2 GiB when the buffer is past 4.
        half = nbytes // 2
        anydev.copy(buffer[:half], buffer[half : 2 * half])
        same(buffer[edge - half - 4096 : edge - half + 4096], model, "a long copy")
    rig.reclaim()


def check_below_2_gib(rig: Rig) -> None:
    nbytes = min(2 * _GIB, rig.dev.limits.max_allocation) // _PAST * _PAST - _PAST
    _exercise(rig, nbytes, nbytes - _PAST)


def check_past_2_gib(rig: Rig) -> None:
    _exercise(rig, 2 * _GIB + _PAST, 2 * _GIB)


def check_past_4_gib(rig: Rig) -> None:
    _exercise(rig, 4 * _GIB + _PAST, 4 * _GIB)


def check_one_transfer(rig: Rig) -> None:
    """Upload and download 4 GiB and more in one call, or the most that a buffer holds."""
    nbytes = min(4 * _GIB + _PAST, rig.dev.limits.max_allocation)
    marks = np.array([*range(0, nbytes - 1, 2**24 - 1), nbytes - 1])
    values, array = rig.data(len(marks), "uint8"), np.zeros(nbytes, "uint8")
    array[marks] = values
    with _allocate(rig, nbytes, beside=nbytes * ("cpu" in rig.dev.features)) as buffer:
        anydev.copy(buffer, array)
        same(buffer[-1], values[-1])
        array[marks] = 0
        anydev.copy(array, buffer)
    same(array[marks], values)
    assert np.count_nonzero(array) == len(marks)
    rig.reclaim()
