"""Blocks that are narrower than a vector, or no multiple of it, give NumPy's results."""

import functools
import math
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile
from anydev_clc.outputs.cpu import lowering

FILE = Path(__file__).with_name("blocks.cl")
EXHAUSTIVE = bool(os.environ.get("ANYDEV_TEST_EXHAUSTIVE"))
GRID, OFFSET = (5, 2, 3), (3, 1, 2)
BLOCKS = [(8, 1, 1), (4, 4, 1), (8, 8, 1), (1, 60, 1), (1, 1, 64), (3, 20, 1), (1, 1, 1)]
BLOCKS += [(2, 3, 9), (1, 2, 19), (19, 1, 1), (32, 2, 1)]
DATA = np.random.default_rng(0).integers(0, 60, 4 * 64 * math.prod(GRID), np.int32)


@pytest.fixture(params=["given", *["fixed", "debug"] * EXHAUSTIVE])
def launch(request):
    """Run a kernel with the block given at the launch, fixed beforehand, or on `host-debug`."""

    def run(name, block, data, *rest):
        kernel, out = module("host-debug" if request.param == "debug" else "host")[name], 0 * data
        if request.param == "fixed":
            kernel = kernel.specialize({}, block=block)
        kernel(out, data, *rest, grid=GRID, block=block, offset=OFFSET)
        return out

    return run


@functools.cache
def module(target, suffix="cl"):
    options = ["-cl-std=CL2.0"] if suffix == "cl" else []
    return anydev.device(target).load(FILE.with_suffix(f".{suffix}"), options=options)


def by_groups(values, block):
    """Rearrange a value for each work-item of the grid into a row for each group."""
    sides = [side for pair in zip(GRID[::-1], block[::-1], strict=True) for side in pair]
    rest = values.shape[1:]
    apart = values[: math.prod(sides)].reshape(*sides, -1).transpose(0, 2, 4, 1, 3, 5, 6)
    return apart.reshape(math.prod(GRID), math.prod(block), *rest)


def columns(values, length):
    return values[: math.prod(GRID) * length].reshape(-1, length)


@pytest.mark.parametrize(("name", "axis"), [("along_y", 1), ("along_z", 2)])
def test_every_work_item_of_a_supposed_column_runs_once(launch, name, axis):
    for block in BLOCKS:
        length, data = block[axis], columns(DATA, block[axis])
        expected = (data[:, ::-1] - 2 * data) * (math.prod(block) // length)
        assert_array_equal(columns(launch(name, block, DATA), length), expected, str(block))


def test_a_column_without_barriers(launch):
    for block in BLOCKS:
        rows = DATA[OFFSET[1] :][: GRID[1] * block[1]].reshape(1, GRID[1], 1, -1)
        expected = np.broadcast_to(rows, (*GRID[::-1], block[1])) * block[0] * block[2]
        found = columns(launch("without_barriers", block, DATA), block[1])
        assert_array_equal(found, expected.reshape(found.shape), str(block))


@pytest.mark.parametrize(("name", "axis"), [("scan_along_y", 1), ("scan_along_z", 2)])
def test_a_scan_over_a_supposed_column_goes_by_linear_ids(launch, name, axis):
    for block in BLOCKS:
        ids = np.indices(block[::-1])[2 - axis].ravel()
        scanned = columns(DATA, block[axis])[:, ids].cumsum(axis=1)
        expected = scanned @ (ids[:, None] == np.arange(block[axis]))
        assert_array_equal(columns(launch(name, block, DATA), block[axis]), expected, str(block))


def test_groups_side_by_side_run_as_one_only_if_no_kernel_can_tell(launch):
    for block in BLOCKS:
        _, y, x = np.indices(np.multiply(GRID, block)[::-1]).reshape(3, -1)
        added = {
            "joined": 1000 * (y % block[1]) + 7 * (x + OFFSET[0]),
            "not_joined": 1000 * (x % block[0]),
        }
        for name, more in added.items():
            data = DATA[: len(x)]
            assert_array_equal(launch(name, block, data), data + more, f"{name} {block}")


def test_blocks_that_are_read_by_linear_ids(launch):
    for block in BLOCKS:
        size, area = math.prod(block), block[0] * block[1]
        data, (z, within) = columns(DATA, size), np.divmod(np.arange(size), area)
        expected = {
            "linear": data[:, ::-1] - 2 * data.cumsum(axis=1),
            "linear_in_planes": (data + 1000 * z) * (within % 3 + 1),
        }
        for name, values in expected.items():
            assert_array_equal(columns(launch(name, block, DATA), size), values, f"{name} {block}")


def test_kernels_that_walk_memory_along_another_axis(launch):
    for block in BLOCKS:
        data = by_groups(DATA, block).reshape(-1, *block[::-1])
        found = by_groups(launch("rows_in_local", block, DATA), block).reshape(data.shape)
        assert_array_equal(found, data[:, :, ::-1] - 2 * data, str(block))
        x, _, z = np.indices(np.multiply(GRID, block)).reshape(3, -1) + np.c_[OFFSET].T
        data = DATA[: len(x)]
        expected = data + 100 * x + 10000 * z
        assert_array_equal(launch("last_axis_fastest", block, data), expected, str(block))


def test_a_tile_with_a_border(launch):
    for block in BLOCKS:
        _, y, x = np.indices(block[::-1]).reshape(3, -1)
        at = np.arange(math.prod(GRID))[:, None] + 50 * y + x
        found = by_groups(launch("bordered", block, DATA), block)
        assert_array_equal(found, DATA[at + 2] - 3 * DATA[at + 100], str(block))


@pytest.mark.parametrize(("name", "axis"), [("warps_along_y", 1), ("warps_along_z", 2)])
def test_warps_in_a_supposed_column_go_by_linear_ids(name, axis):
    kernel = module("host", "cu")[name]
    for block in [(1, 64, 1), (1, 1, 64), (2, 32, 1), (1, 4, 16), (32, 2, 1), (4, 2, 4)]:
        ids = np.indices(block[::-1])[2 - axis].ravel()
        own = columns(DATA, block[axis])
        values = own[:, ::-1][:, ids] - 2 * own[:, ids]
        values = 3 * values[:, np.arange(len(ids)) ^ 5] + own[:, ids]
        for each in (kernel, *([kernel.specialize({}, block=block)] if EXHAUSTIVE else [])):
            each(out := 0 * DATA, DATA, grid=math.prod(GRID), block=block)
            expected = values @ (ids[:, None] == np.arange(block[axis]))
            assert_array_equal(columns(out, block[axis]), expected, str(block))


def test_cuda_blocks_that_are_read_by_linear_ids():
    for block in BLOCKS:
        module("host", "cu")["linear"](out := 0 * DATA, DATA, grid=math.prod(GRID), block=block)
        data = columns(DATA, math.prod(block))
        assert_array_equal(columns(out, math.prod(block)), data[:, ::-1] - 2 * data, str(block))


@pytest.mark.parametrize(
    ("kind", "dtype", "count"), [("float2", "f4", 2), ("int4", "i4", 4), ("long2", "i8", 2)]
)
def test_short_vectors_move_whole_under_any_mask(launch, kind, dtype, count):
    for block, step in zip(BLOCKS, [2, 8, 64, 16, 4] * 3, strict=False):
        size = math.prod(block)
        data = DATA.astype(dtype).reshape(-1, count)[: size * math.prod(GRID)]
        own = by_groups(data, block)
        other = own[..., 1:2].astype(int) % size
        held = np.take_along_axis(own * own[..., :1] + 1, other, axis=1)
        own = np.where(other % 3, own * 3 + held, own).astype(np.int64)
        expected = (own * own[..., 1:2] - 2) * (np.arange(size)[:, None] % 4 != 1)
        found = launch(f"records_{kind}", block, data, step).reshape(own.shape)
        assert_array_equal(found, expected[:, ::-1].astype(dtype), str(block))


def test_elements_picked_by_comparisons():
    v, out = DATA[:400].reshape(-1, 4), np.zeros((100, 5, 4), np.int32)
    module("host")["picks"](out, v, size=100, block=20)
    down = -(np.arange(100)[:, None] // 3 % 2)
    before = -1 * (v < v[:, [1, 0, 3, 2]]) ^ down
    above = 1 * (v[:, :3] > v[:, 1:])
    own = [above @ [1, 0, 2], above.sum(axis=1), v[:, 3] % 3, np.ones(100, int)]
    picks = [
        (v, before + np.array([1, 1, 3, 3])),
        (v, (-1 * (v > v[:, [2, 3, 0, 1]]) ^ down) * 2 + [2, 3, 2, 3]),
        (np.hstack([v, v * 5]), before * 4 + [4, 5, 6, 7]),
        (np.hstack([v, -v]), v[:, ::-1]),
        (v, np.stack(own, axis=1)),
    ]
    expected = [np.take_along_axis(items, at % items.shape[1], axis=1) for items, at in picks]
    assert_array_equal(out, np.stack(expected, axis=1))


def test_the_lanes_of_each_kernel(monkeypatch, in_process):
    plans, widen = {}, lowering.widen_regions

    def record(*arguments):
        plan = widen(*arguments)
        plans[plan.info.name] = plan
        return plan

    monkeypatch.setattr(lowering, "widen_regions", record)
    source = Source(language="opencl-c", data=FILE.read_bytes(), options=("-cl-std=CL2.0",))
    anydev_compile(source, Format("cpu-object-2", "x86-64-linux", frozenset({"avx2"})))
    turned = {name: plan.turned for name, plan in plans.items() if plan.turned}
    along_y = dict.fromkeys(["along_y", "scan_along_y", "without_barriers"], 1)
    assert turned == {**along_y, "along_z": 2, "scan_along_z": 2}
    assert {name for name, plan in plans.items() if plan.row} == {
        "joined",
        "picks",
        "last_axis_fastest",
    }
    others = {name: plan.other_axis for name, plan in plans.items() if plan.other_axis}
    assert others == {"rows_in_local": 1, "last_axis_fastest": 2}
    linear = {name: plan.linear for name, plan in plans.items() if plan.linear > 1}
    assert linear == {"linear": 3, "linear_in_planes": 2}
    assert not plans["bordered"].storage.per_item.size
    vectors = [plan for name, plan in plans.items() if name.startswith(("records", "picks"))]
    assert all(region.width == 8 for plan in vectors for region in plan.regions)
