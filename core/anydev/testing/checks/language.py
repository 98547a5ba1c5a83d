"""OpenCL C means the same everywhere: work-items, barriers, address spaces, atomics and math."""

from __future__ import annotations

from typing import Any

import numpy as np

import anydev
from anydev.testing.expect import close, raises, same
from anydev.testing.rig import Rig


def _geometry(rig: Rig, size: tuple[int, ...], /, **shape: Any) -> list[int]:
    """Check what every work-item is told, and return the block that ran."""
    extents = (*size, 1, 1)[:3]
    out = rig.dev.zeros((*extents[::-1], 3, 7), "uint32")
    rig.portable("language", "geometry")(out, **shape)
    got = out.numpy()
    block = [int(threads) for threads in got[0, 0, 0, :, 4]]
    assert all(block), f"the first work-item did not run: {shape}"
    for axis, ids in enumerate(np.indices(extents[::-1])[::-1]):
        total, threads = extents[axis], block[axis]
        columns = (ids, ids % threads, ids // threads, total, threads, total // threads, len(size))
        same(got[..., axis, :], np.stack(np.broadcast_arrays(*columns), -1), (shape, axis))
    return block


def check_work_item_functions(rig: Rig) -> None:
    assert _geometry(rig, (12, 6, 4), size=(12, 6, 4), block=(4, 3, 2)) == [4, 3, 2]
    assert _geometry(rig, (10, 6), grid=(2, 3), block=(5, 2)) == [5, 2, 1]
    assert _geometry(rig, (15, 2), cover=(11, 1), block=(5, 2)) == [5, 2, 1]


def check_automatic_blocks(rig: Rig) -> None:
    for size in ((1031,), (48, 35), (2, 3, 130)):
        _geometry(rig, size, size=size)


def check_long_grids(rig: Rig) -> None:
    own = rig.portable("language", "geometry").resources.max_grid
    for axis, most in enumerate(own or rig.dev.limits.max_grid):
        grid = (*(1,) * axis, min(most, 2**16 + 1))  # some drivers count blocks in 16 bits
        _geometry(rig, grid, grid=grid, block=1)


def check_grid_needs_a_block(rig: Rig) -> None:
    with raises((anydev.LaunchError, anydev.ArgumentError), "block"):
        rig.portable("language", "mark")(rig.dev.zeros(2048, "int32"), grid=1)


def check_size_is_exact(rig: Rig) -> None:
    for size in (1031, 3000):
        out = rig.dev.zeros(size + 2048, "int32")
        rig.portable("language", "mark")(out, size=size)
        same(out, np.arange(size + 2048) < size, size)


def check_largest_block(rig: Rig) -> None:
    mark, limits = rig.portable("language", "mark"), rig.dev.limits
    most = min(limits.max_threads, limits.max_block[0], mark.resources.max_threads or 2**31)
    out = rig.dev.zeros(2 * most, "int32")
    mark(out, grid=2, block=most)
    same(out, 1)
    with raises(anydev.LaunchError, most + 1, most):
        mark(out, grid=1, block=most + 1)


def check_barriers_in_loops_and_helpers(rig: Rig) -> None:
    scan = rig.portable("language", "scan_columns")
    for block in (32, 5):
        values, table = rig.uploaded((9, block, 3), "int32")
        scan(table, 3, grid=9, block=block)
        same(table, values.cumsum(axis=1), block)


def check_cooperative_kernels_need_a_block(rig: Rig) -> None:
    table = rig.dev.zeros((64, 3), "int32")
    with raises(anydev.LaunchError, "scan_columns", "block"):
        rig.portable("language", "scan_columns")(table, 3, size=64)


def check_tiled_transpose(rig: Rig) -> None:
    values, out = rig.data((16, 40)), rig.dev.zeros((40, 16), "float32")
    rig.portable("language", "transpose")(out, rig.dev.upload(values), size=(40, 16))
    same(out, values.T)


def check_local_parameters(rig: Rig) -> None:
    kernel = rig.portable("language", "three_locals")
    values, data = rig.uploaded((5, 7))
    small, wide = anydev.Local(7, "int8"), anydev.Local((7, 4), "float32")
    kernel(data, small, wide, grid=5, block=7)
    same(data, (2 * values + 1001 * np.arange(7))[:, ::-1])
    for wrong in (data, None, 28, anydev.Local(28, "int32")):
        with raises(anydev.ArgumentError, "three_locals", "wide"):
            kernel(data, small, wrong, grid=5, block=7)
    with raises(anydev.ArgumentError, "data"):
        kernel(wide, small, wide, grid=5, block=7)


def check_local_memory_up_to_the_limit(rig: Rig) -> None:
    kernel, most = rig.portable("language", "fill_local"), rig.dev.limits.max_shared
    room = (most - (kernel.resources.shared_bytes or 0)) // 4
    for count in (min(room, 50 * 256), min(room, 2**20), 16):
        out = rig.dev.zeros(count, "int32")
        kernel(out, anydev.Local(count, "int32"), count, grid=1, block=32)
        same(out, np.arange(count)[::-1], count)
    with raises(anydev.LaunchError, most):
        kernel(out, anydev.Local(most // 4 + 1, "int32"), 1, grid=1, block=32)


def check_constant_memory(rig: Rig) -> None:
    weigh, weights, index = rig.portable("language", "weigh"), rig.data(5), np.arange(24)
    assert [(p.space, p.const) for p in weigh.signature or ()][1] == ("constant", True)
    weights.flags.writeable = False
    for argument in (rig.dev.upload(weights)[1:], weights[1:]):
        out = rig.dev.zeros(24, "float32")
        weigh(out, argument, size=24)
        same(out, weights[1:][index % 4] + 100 * (index % 3 + 1))


def check_atomics(rig: Rig) -> None:
    values = rig.rng.integers(5, 10**6, 64 * 1024).astype("int32")
    bins, tickets = rig.dev.zeros(16, "int32"), rig.dev.zeros(values.size, "int32")
    extremes = rig.dev.upload(np.array([2**31 - 1, 0, 0, 0, 0], "int32"))
    rig.portable("language", "tally")(bins, extremes, tickets, values, size=values.size, block=64)
    same(bins, np.bincount(values % 16))
    same(extremes, [values.min(), values.max(), values.size, 1, 1])
    same(np.sort(tickets.numpy()), np.arange(values.size))


def check_real_math(rig: Rig) -> None:
    values, out = np.linspace(0.01, 9, 64, dtype="float32"), rig.dev.zeros((64, 12), "float32")
    rig.portable("language", "real_math")(out, values, size=64)
    x = values.astype("float64")
    columns = [np.sqrt(x), np.exp(x), np.log(x), np.sin(x), np.cos(x), x**1.5, np.arctan2(x, 2)]
    columns += [np.tanh(x), np.floor(x) + x, np.clip(x, 1, 2), x * x + 1, 7 * x + 12]
    close(out, np.stack(columns, -1), 2e-6)  # 16 ulp, the loosest of their bounds


def check_integer_math(rig: Rig) -> None:
    x, out = rig.rng.integers(-400, 400, 64).astype("int32"), rig.dev.zeros((64, 8), "int32")
    rig.portable("language", "integer_math")(out, x, size=64)
    columns = [np.trunc(x / 7), abs(x), np.bitwise_count(x.view("uint32")), np.clip(x, 0, 255)]
    columns += [np.rint(x / 2), x << (1 + (x & 1)), np.where(x < 0, -1, 0), np.where(x < 0, 2, 1)]
    same(out, np.stack(columns, -1))


def check_casts_of_views_at_any_offset(rig: Rig) -> None:
    twice, pairs = (rig.portable("casts", name) for name in ("twice", "pairs"))
    data = rig.data(160)
    for start in (0, 1, 4, 8):
        given, out, array = rig.dev.upload(data), rig.dev.zeros(160, "float32"), 0 * data
        window, expected = slice(start, start + 128), 0 * data
        expected[window] = 2 * data[window]
        twice(out[window], given[window], size=8)
        twice(array[window], data[window], size=8)
        same(out, expected)
        same(array, expected)
        expected[window] = data[window]
        for name in ("roundabout", "builtin"):
            out.fill(0)
            rig.portable("casts", name)(out[window], given[window], size=8)
            same(out, expected)
        pairs(out[window], given[start:], size=8)
        expected[window] = np.tile(data[start : start + 16], 8)
        same(out, expected)
