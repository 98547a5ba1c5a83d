"""Checks launch shapes, with the five kernels that every backend has."""

from __future__ import annotations

from typing import Any

import numpy as np

import anydev
from anydev.testing.expect import raises, same
from anydev.testing.rig import Rig

_REFUSED = (anydev.LaunchError, anydev.ArgumentError)


def _expect_ran(rig: Rig, ran: tuple[int, int, int], **shape: Any) -> None:
    """Expect exactly the work-items below `ran` to run, once each, in a larger volume."""
    width, height, depth = 16, 8, 6
    out = rig.dev.zeros((depth, height, width), "uint32")
    rig.kernel("place")(out, width, height, depth, **shape)
    z, y, x = np.indices(out.shape)
    inside = (x < ran[0]) & (y < ran[1]) & (z < ran[2])
    same(out, np.where(inside, 1 + x + 100 * y + 10000 * z, 0), shape)


def check_saxpy(rig: Rig) -> None:
    for n in (1, 1000, 300_007):
        x, source = rig.uploaded(n + 3)
        y, result = rig.uploaded(n + 3)
        rig.saxpy(result, source, 2.0, n)
        y[:n] += 2 * x[:n]
        same(result, y, n)


def check_x_comes_first(rig: Rig) -> None:
    _expect_ran(rig, (12, 4, 2), size=(12, 4, 2))
    _expect_ran(rig, (4, 6, 4), size=(4, 6, 4), block=(4, 2, 2))


def check_grid_counts_blocks(rig: Rig) -> None:
    _expect_ran(rig, (12, 2, 4), grid=(3, 1, 2), block=(4, 2, 2))


def check_cover_rounds_up(rig: Rig) -> None:
    _expect_ran(rig, (12, 4, 2), cover=(9, 3, 1))
    _expect_ran(rig, (8, 2, 2), cover=[np.int64(8), 2, 2])


def check_declared_block_binds(rig: Rig) -> None:
    out = rig.dev.zeros(512, "uint32")
    with raises(anydev.LaunchError, "place"):
        rig.kernel("place")(out, 8, 8, 8, size=(8, 8, 8), block=(2, 4, 2))
    with raises(anydev.LaunchError, "place"):
        rig.kernel("place")(out, 8, 8, 8, size=(7, 8, 8))
    same(out, 0)


def check_local_memory_and_barriers(rig: Rig) -> None:
    values, source = rig.uploaded((37, 64), "int32")
    sums = rig.dev.zeros(37, "int32")
    rig.kernel("block_sum")(sums, source, size=values.size)
    same(sums, values.sum(axis=1))


def check_nothing_to_do(rig: Rig) -> None:
    dev, saxpy = rig.dev, rig.kernel("saxpy")
    _expect_ran(rig, (0, 0, 0), size=(8, 0, 2))
    _expect_ran(rig, (0, 0, 0), cover=(0, 3, 3))
    _expect_ran(rig, (0, 0, 0), grid=(1, 1, 0), block=(4, 2, 2))
    saxpy(dev.empty(0, "float32"), dev.empty(0, "float32"), 2.0, 0, cover=0)
    saxpy(dev.empty(0, "float32"), dev.zeros(8, "float32")[8:], 2.0, 0, cover=1)
    saxpy(np.empty(0, "float32"), np.empty(0, "float32"), 2.0, 0, cover=1)
    with raises(anydev.ArgumentError):
        saxpy(dev.empty(0, "float32"), dev.empty(0, "int32"), 2.0, 0, cover=0)


def check_malformed_shapes(rig: Rig) -> None:
    y = rig.dev.zeros(64, "float32")
    x = rig.ones(64)
    shapes: list[dict[str, Any]] = [
        {},
        {"size": 64, "cover": 64},
        {"grid": 1, "cover": 64},
        {"cover": -1},
        {"cover": 6.5},
        {"cover": "64"},
        {"cover": ()},
        {"cover": (1, 1, 1, 1)},
        {"cover": 64, "block": 0},
        {"cover": 64, "shared": -1},
        {"size": 65, "block": 64},
    ]
    for shape in shapes:
        with raises(_REFUSED, case=shape):
            rig.kernel("saxpy")(y, x, 2.0, 64, **shape)
    same(y, 0)
    rig.confirm_usable()


def check_oversized_block(rig: Rig) -> None:
    asked = 2 * rig.dev.limits.max_threads
    y = rig.dev.zeros(asked, "float32")
    with raises(anydev.LaunchError, "saxpy", asked):
        rig.kernel("saxpy")(y, y, 2.0, asked, size=asked, block=asked)
    rig.confirm_usable()


def check_oversized_grid(rig: Rig) -> None:
    place, out = rig.kernel("place"), rig.dev.zeros(16, "uint32")
    for axis, most in enumerate(place.resources.max_grid or rig.dev.limits.max_grid):
        for blocks in {most + 1, max(most + 1, 2**32 + 1), 2**64 + 1}:
            grid = tuple(blocks if each == axis else 1 for each in range(3))
            with raises(anydev.LaunchError):
                place(out, 4, 2, 2, grid=grid, block=(4, 2, 2))
    same(out, 0)


def check_oversized_shared_memory(rig: Rig) -> None:
    most = rig.dev.limits.max_shared
    y = rig.dev.zeros(64, "float32")
    with raises(anydev.LaunchError, most):
        rig.saxpy(y, y, 2.0, 64, shared=most + 1)


def check_bind(rig: Rig) -> None:
    x, saxpy = rig.data(100), rig.kernel("saxpy")
    y = rig.dev.zeros(100, "float32")
    bound = saxpy.bind(y, rig.dev.upload(x), 2.0, 100, cover=100)
    same(y, 0, "binding runs nothing")
    rig.scribble(100)
    for _ in range(3):
        bound()
    same(y, 6 * x)
    with raises(anydev.ArgumentError, "n"):
        saxpy.bind(y, y, 2.0, 1.5, cover=100)
    for on_host in (x, anydev.Mirror(x)):
        with raises(anydev.ArgumentError):
            saxpy.bind(y, on_host, 2.0, 100, cover=100)
    y.free()
    newer = [rig.dev.zeros(100, "float32") for _ in range(3)]
    bound()  # it keeps its memory, so no later buffer can have it
    for each in newer:
        same(each, 0)
