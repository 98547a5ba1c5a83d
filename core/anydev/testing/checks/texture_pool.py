"""Checks how `dev.workspace` reuses and grows images."""

from __future__ import annotations

import anydev
from anydev.testing.checks.textures import DTYPES, SCOPE
from anydev.testing.expect import same
from anydev.testing.rig import Rig
from anydev.testing.spy import Spy


def _workspace(rig: Rig, height: int, width: int, dtype: str = "float32") -> anydev.Buffer:
    return rig.dev.workspace((height, width, 4), dtype, scope=SCOPE)


def _fill_pool(rig: Rig, *sizes: tuple[int, int]) -> None:
    """Leave exactly these float32 images in the pool."""
    rig.need("texture")
    rig.reclaim()
    for workspace in [_workspace(rig, *size) for size in sizes]:
        workspace.free()


def check_least_waste(rig: Rig) -> None:
    _fill_pool(rig, (64, 64), (20, 40), (40, 20), (8, 8))
    with Spy(rig.dev) as spy:
        taken = [_workspace(rig, *size) for size in ((30, 16), (16, 30), (16, 16), (8, 8))]
    assert [each.image_shape for each in taken] == [(40, 20), (20, 40), (64, 64), (8, 8)]
    assert not spy.calls["image_alloc"]
    values = rig.data((30, 16, 4))
    anydev.copy(taken[0], values)
    same(taken[0], values)


def check_growth(rig: Rig) -> None:
    _fill_pool(rig, (10, 30), (28, 20))
    assert _workspace(rig, 30, 18).image_shape == (30, 20)  # 40 more pixels, against 600 more
    _fill_pool(rig, (10, 10))
    assert _workspace(rig, 20, 5).image_shape == (20, 10)  # adds exactly the request's own area
    _fill_pool(rig, (10, 10))
    assert _workspace(rig, 21, 5).image_shape == (21, 5)  # would add more than that


def check_whole_dtype_counts(rig: Rig) -> None:
    _fill_pool(rig, (16, 16))
    for dtype in DTYPES[1:]:
        with _workspace(rig, 8, 8, dtype) as workspace:
            assert workspace.image_shape == (8, 8), dtype
            workspace.fill(7)
            same(workspace, 7, dtype)


def check_empty_is_exact(rig: Rig) -> None:
    _fill_pool(rig, (16, 16))
    assert rig.dev.empty((8, 9, 4), "float32", scope=SCOPE).image_shape == (8, 9)


def check_alternating_shapes_stop_allocating(rig: Rig) -> None:
    _fill_pool(rig)
    long = min(4096, *rig.dev.limits.max_texture)
    with Spy(rig.dev) as spy:
        for _ in range(10):
            for size in ((long, 8), (8, long)):
                with _workspace(rig, *size) as workspace:
                    assert workspace.image_shape == size
                    workspace.fill(1)
    assert spy.calls["image_alloc"] == 2, spy.calls


def check_growth_stays_within_the_limits(rig: Rig) -> None:
    _fill_pool(rig)
    width, height = rig.dev.limits.max_texture
    for size in ((2, width - 1), (1, width), (3, width - 2), (height - 1, 2), (height, 1)):
        with _workspace(rig, *size, "uint8") as workspace:
            rows, columns = workspace.image_shape or (0, 0)
            assert size[0] <= rows <= height and size[1] <= columns <= width


def check_freeing_twice(rig: Rig) -> None:
    _fill_pool(rig)
    first = _workspace(rig, 8, 8)
    first.free()
    second = _workspace(rig, 8, 8)
    first.free()
    del first
    third = _workspace(rig, 8, 8)
    second.fill(2)
    third.fill(3)
    same(second, 2)
    same(third, 3)


def check_reuse_in_flight(rig: Rig) -> None:
    _fill_pool(rig)
    stream, values = rig.dev.stream(), rig.data((8, 8, 4))
    source, result = _workspace(rig, 8, 8), rig.dev.zeros((8, 8, 4), "float32")
    anydev.copy(source, values)
    rig.stall(stream)
    anydev.copy(result, source, stream=stream)
    source.free()
    _workspace(rig, 8, 8).fill(0)
    same(result, values)
