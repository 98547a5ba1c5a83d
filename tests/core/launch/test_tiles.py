"""Taller automatic blocks run no work-item that a flat block would not, in Python and in C."""

import random
from dataclasses import replace
from math import prod

import pytest
from support.fakes import Recorder, card

import anydev
from anydev.launch import plans
from anydev.modules.shapes import Shapes
from anydev.plugin import KernelInfo, Limits, Occupancy, Resources

GPU = Limits(max_block=(1024, 1024, 64), max_grid=(2**31 - 1, 65535, 65535), tiles="gpu")
CPU = Limits(tiles="cpu")
SMALL = replace(GPU, max_threads=200, max_block=(100, 20, 8), max_grid=(5000, 5000, 5000))
ROWS, TRANSPOSE, COLUMNS, SWAP = (
    {"along": along, "loops": False, "shared": False}
    for along in ([3, 0, 0], [1, 2, 0], [0, 3, 0], [1, 0, 2])
)
PRODUCT = {"along": [34, 0, 0], "loops": True, "shared": True}
NOTES = [ROWS, TRANSPOSE, COLUMNS, SWAP, PRODUCT]
SIDES = [1, 2, 3, 8, 100, 127, 128, 129, 250, 256, 257, 1000, 1080, 1920, 4093, 4096, 4097, 65536]


def noted(note, name="k", **fields):
    return KernelInfo(name=name, parameters=(), extra={"accesses": note}, **fields)


def block_of(extents, note=TRANSPOSE, limits=GPU, most=None, occupancy=None):
    shapes = Shapes(noted(note), limits, Resources(max_threads=most), occupancy)
    return shapes.resolve(None, extents, None, None, 0).block


def released_ends(extents, limits, exact):
    """Where each axis's ids end under the first release's rule; None if that has no block."""

    def allowed(axis):
        extent, lengths = extents[axis], range(1, min(limits.max_block[axis], most) + 1)
        return [
            n for n in lengths if n * limits.max_grid[axis] >= extent and not exact * extent % n
        ]

    most = limits.max_threads
    choices = [allowed(axis) for axis in range(3)]
    if not all(choices) or prod(block := [each[0] for each in choices]) > most:
        return None
    for axis, extent in enumerate(extents):
        others = prod(block) // block[axis]
        fitting = (n for n in choices[axis] if n <= extent and n * others <= min(256, most))
        block[axis] = max(fitting, default=block[axis])
    return [-(-extent // n) * n for extent, n in zip(extents, block, strict=True)]


@pytest.mark.parametrize("limits", [GPU, CPU, SMALL], ids=["gpu", "cpu", "small"])
@pytest.mark.parametrize("mode", ["cover", "size"])
def test_no_item_runs_that_the_released_block_would_not(register, limits, mode):
    infos = (noted(None, "flat"), *(noted(note, f"k{i}") for i, note in enumerate(NOTES)))
    backend = Recorder(card(language="fake", limits=limits), kernels=infos)
    module = anydev.device(register(backend)).compile("kernels", "fake")
    rng, changed = random.Random(19), 0

    def side():
        return rng.choice([*rng.sample(SIDES, 3), rng.randint(1, 300), rng.randint(1, 200_000)])

    for _ in range(300):
        given = tuple(side() for _ in range(rng.choice([2, 2, 3])))
        extents, blocks = (*given, 1)[:3], []
        if (ends := released_ends(extents, limits, mode == "size")) is None:
            continue
        for kernel in (module[info.name] for info in infos):
            backend.seen = []
            kernel(**{mode: given})
            kernel._launch(**{mode: given})
            (path, _, shape, _), (_, _, in_python, _) = backend.seen
            assert shape == in_python and shape[6] == len(given)
            assert path == "native" or plans.extension is None
            grid, block = shape[:3], shape[3:6]
            blocks.append(block)
            assert prod(block) <= limits.max_threads
            for axis, extent in enumerate(extents):
                end = grid[axis] * block[axis]
                assert end - block[axis] < extent <= end <= ends[axis], (given, block)
                assert end == ends[axis] or kernel.name != "flat"
                assert block[axis] <= limits.max_block[axis] and grid[axis] <= limits.max_grid[axis]
        changed += len(set(blocks)) > 1
    assert changed > 15


@pytest.mark.parametrize(
    ("extents", "note", "block"),
    [
        ((4096, 4096), TRANSPOSE, (8, 32, 1)),
        ((4096, 4096), ROWS, (64, 4, 1)),
        ((1000, 1000), TRANSPOSE, (8, 40, 1)),
        ((1920, 1080), TRANSPOSE, (8, 40, 1)),
        ((4097, 4096), TRANSPOSE, (8, 32, 1)),
        ((4097, 4093), TRANSPOSE, (256, 1, 1)),  # a prime height allows no other
        ((10**6, 8), TRANSPOSE, (16, 8, 1)),
        ((4, 10**6), TRANSPOSE, (4, 64, 1)),
        ((256, 256, 256), SWAP, (8, 1, 32)),
        ((4096, 4096), COLUMNS, (1, 256, 1)),
        ((256, 256, 256), {**SWAP, "along": [0, 0, 3]}, (4, 1, 64)),
        ((128, 128), TRANSPOSE, (128, 2, 1)),
        ((10**6,), TRANSPOSE, (256, 1, 1)),
    ],
)
def test_a_block_follows_the_accesses(extents, note, block):
    assert block_of(extents, note) == block


@pytest.mark.parametrize("note", [None, "y", {"along": [0, 1, 0]}, {**ROWS, "along": ["1", 0, 0]}])
def test_a_kernel_without_a_note_keeps_its_flat_block(note):
    assert block_of((4096, 4096), note) == (256, 1, 1)


def test_each_device_has_its_own_tiles_or_none():
    assert block_of((4096, 4096), limits=Limits()) == (256, 1, 1)
    assert block_of((4096, 4096), ROWS, CPU) == (256, 1, 1)
    assert block_of((4096, 4096), TRANSPOSE, CPU) == (1, 256, 1)
    assert block_of((1920, 1080), TRANSPOSE, CPU) == (128, 8, 1)
    assert block_of((4096, 4096), PRODUCT, CPU) == (64, 16, 1)
    assert block_of((4096, 4096), PRODUCT, Limits(tiles="cpu-across")) == (256, 1, 1)
    assert block_of((4096, 4096), TRANSPOSE, Limits(tiles="cpu-across")) == (8, 128, 1)


@pytest.mark.parametrize(("most", "block"), [(64, (8, 8, 1)), (128, (8, 16, 1)), (7, (7, 1, 1))])
def test_a_tile_is_within_the_kernels_own_limit(most, block):
    assert block_of((4096, 4096), most=most) == block


def test_a_tile_has_the_threads_that_fill_a_multiprocessor():
    def occupancy(block, shared):
        return Occupancy(block=block or 768, active_threads=512 if block else 768)

    assert block_of((4096, 4096), ROWS, occupancy=occupancy) == (192, 4, 1)
