"""Turns `size=`, `cover=`, `grid=` and `block=` into a grid of blocks that the device allows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from anydev.errors import LaunchError
from anydev.modules.tiles import Tiles, tiles_for
from anydev.modules.tiles import Triple as Triple
from anydev.plugin.code import KernelInfo, Occupancy, Resources
from anydev.plugin.devices import Limits

_MOST_REMEMBERED = 512
_PLAIN = frozenset({int, str, type(None)})
"""Keywords of these types are checked alike whenever they are equal, unlike 1, 1.0 and True."""
_AUTO = ()
"""What `block="auto"` is read as: a block that fixes no axis."""
_ADVICE = 'If any block suits the kernel, pass block="auto".'


class LaunchShape(NamedTuple):
    """A checked shape. A grid with a 0 in it launches nothing."""

    grid: Triple
    block: Triple
    dims: int
    shared: int


class ShapePlan(NamedTuple):
    """The shapes for a range of extents, so that C needs no check for each new one.

    Along each axis in turn, the block gets its greatest length from `shortest` to `longest` that
    is within the extent and the `threads` that are left, and that divides the extent if `exact`.

    Attributes:
        least: The smallest extents that it holds for.
        most: The largest.
        counts_blocks: The extents are the grid.
        most_shared: The dynamic shared bytes that a launch may have.
        tiles: What may then replace that block.
    """

    least: Triple
    most: Triple
    shortest: Triple
    longest: Triple
    threads: int
    exact: bool
    counts_blocks: bool
    dims: int
    most_shared: int
    tiles: Tiles | None


class Shapes:
    """The launch shapes of one kernel."""

    def __init__(
        self,
        info: KernelInfo,
        limits: Limits,
        resources: Resources,
        occupancy: Callable[[int | None, int], Occupancy] | None,
    ) -> None:
        self._info = info
        self._limits = limits
        self._occupancy = occupancy
        self._static_shared = resources.shared_bytes or info.shared_bytes or 0
        self.max_threads = min(limits.max_threads, resources.max_threads or limits.max_threads)
        self.max_global_id = limits.max_global_id
        self._threads = 0
        self._planned: tuple[Tiles | None] | None = None
        self._known: dict[tuple[Any, ...], LaunchShape] = {}

    def _error(self, problem: str) -> LaunchError:
        return LaunchError(f"{self._info.name}: {problem}")

    def resolve(self, size: Any, cover: Any, grid: Any, block: Any, shared: Any) -> LaunchShape:
        """Check a launch's keywords."""
        words = size, cover, grid, block, shared
        if not _PLAIN.issuperset(map(type, words)):
            return self._check(*words)
        return self._known.get(words) or self._remember(words, self._check(*words))

    def _remember(self, key: tuple[Any, ...], shape: LaunchShape) -> LaunchShape:
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[key] = shape
        return shape

    def _check(self, size: Any, cover: Any, grid: Any, block: Any, shared: Any) -> LaunchShape:
        given = [
            (mode, value)
            for mode, value in (("size", size), ("cover", cover), ("grid", grid))
            if value is not None
        ]
        if self._info.function:
            if given or block is not None or shared:
                raise self._error("a host function is called once, so it takes no launch shape")
            return LaunchShape((1, 1, 1), (1, 1, 1), 1, 0)
        if len(given) != 1:
            raise self._error(
                "give exactly one of size= (that many work-items), cover= (at least that many, in "
                "whole blocks) and grid= (that many blocks)"
            )
        mode, value = given[0]
        extents = self.extents(mode, value, 0)
        chosen = None if block is None else self._read_block(block)
        key = mode, extents, chosen, self.dynamic_bytes(shared)
        return self._known.get(key) or self._remember(key, self._resolve(*key))

    def _read_block(self, block: Any) -> tuple[int, ...]:
        if not isinstance(block, str):
            return self.extents("block", block, 1)
        if block != "auto":
            raise self._error(f'block= takes one to three integers, or "auto"; not {block!r}')
        return _AUTO

    def plan(self, size: Any, cover: Any, grid: Any, block: Any) -> ShapePlan | None:
        """Check a launch's keywords, and widen the result to all extents that are treated alike."""
        blocks, shortest, dims, _ = self.resolve(size, cover, grid, block, 0)
        if 0 in blocks:
            return None
        limits, longest, threads, least = self._limits, shortest, prod(shortest), (1, 1, 1)
        tiles = None
        extents = _triple(
            self.extents("", next(n for n in (size, cover, grid) if n is not None), 1)
        )
        if grid is not None:
            most = limits.max_grid
        elif (block is not None and self._read_block(block)) or self._info.block is not None:
            most = _triple(min(a * b, 2**63) for a, b in zip(limits.max_grid, longest, strict=True))
        elif any(map(operator.gt, extents, limits.max_grid)):  # the grid's limit shapes the block
            least = most = extents
        else:
            most, shortest, longest = limits.max_grid, (1, 1, 1), self._longest()
            threads, tiles = self.best_threads(), self._tiles() if dims > 1 else None
        exact, room = size is not None, limits.max_shared - self._static_shared
        return ShapePlan(
            least, most, shortest, longest, threads, exact, grid is not None, dims, room, tiles
        )

    def extents(self, keyword: str, value: Any, least: int) -> tuple[int, ...]:
        """Read an integer, or one to three of them."""
        if type(value) is int and value >= least:
            return (value,)
        try:
            items = tuple(value) if hasattr(value, "__len__") else (value,)
            extents = tuple(map(operator.index, items))
        except TypeError:
            items = extents = ()
        if not 1 <= len(extents) <= 3 or min(extents) < least or bool in map(type, items):
            raise self._error(
                f"{keyword}= takes an integer from {least} up, or one to three of them with x "
                f"first; not {value!r}"
            )
        return extents

    def dynamic_bytes(self, shared: object) -> int:
        """Check dynamic shared bytes against what the kernel's static ones leave."""
        if not isinstance(shared, int | np.integer) or shared < 0:
            raise self._error(f"shared= takes a number of bytes, not {shared!r}")
        shared = operator.index(shared)  # a NumPy integer would wrap in the sum
        if shared + self._static_shared > self._limits.max_shared:
            raise self._error(
                f"{shared} bytes of dynamic and {self._static_shared} of static local (shared) "
                f"memory were asked, but the device allows {self._limits.max_shared} in all"
            )
        return shared

    def _resolve(
        self, mode: str, given: tuple[int, ...], chosen: tuple[int, ...] | None, shared: int
    ) -> LaunchShape:
        extents, declared = _triple(given), self._info.block
        if chosen:
            block = _triple(chosen)
            if declared not in (None, block):
                raise self._error(f"block={chosen} was asked, but the kernel declares {declared}")
        elif declared is not None:
            block = declared
        elif mode == "grid":
            if chosen is None:
                raise self._error(f"grid= counts blocks, so it needs block=. {_ADVICE}")
            block = min(self.best_threads(), self._limits.max_block[0]), 1, 1
        elif chosen is None and self._depends_on_block():
            raise self._error(
                "the kernel uses local memory or barriers and declares no block size, so it needs "
                f"block=: a guess could overrun its arrays. {_ADVICE}"
            )
        else:
            block = (1, 1, 1) if 0 in extents else self._choose(extents, exact=mode == "size")
        self._check_block(block)
        if mode == "size" and 0 not in extents and any(map(operator.mod, extents, block)):
            raise self._error(
                f"the block {block} does not divide size={given}. Use cover= if the kernel checks "
                "its bounds."
            )
        grid = extents if mode == "grid" else _triple(map(_blocks, extents, block))
        if 0 not in grid and any(map(operator.gt, grid, self._limits.max_grid)):
            raise self._error(
                f"{mode}={given} needs a grid of {grid} blocks of {block}, but the device allows "
                f"at most {self._limits.max_grid}"
            )
        dims = max(len(given), *(axis + 1 for axis in range(3) if block[axis] > 1), 1)
        return LaunchShape(grid, block, dims, shared)

    def _depends_on_block(self) -> bool:
        info = self._info
        return info.cooperative or any(p.space == "local" for p in info.parameters or ())

    def _check_block(self, block: Triple) -> None:
        if prod(block) > self.max_threads:
            raise self._error(
                f"the block {block} has {prod(block)} threads, but this kernel allows at most "
                f"{self.max_threads} on this device"
            )
        if any(map(operator.gt, block, self._limits.max_block)):
            raise self._error(
                f"the block {block} is past the device's limits of {self._limits.max_block} for "
                "each axis"
            )

    def best_threads(self) -> int:
        """Return the threads in an automatic block."""
        if not self._threads:
            threads = min(self._limits.preferred_threads, self.max_threads)
            if self._occupancy is not None:
                # Of two sizes that fill a multiprocessor alike, the smaller leaves a shorter tail.
                best, usual = self._occupancy(None, 0), self._occupancy(threads, 0)
                if best.block < threads or (usual.active_threads or 0) < (best.active_threads or 1):
                    threads = max(1, min(best.block, self.max_threads))
            self._threads = threads
        return self._threads

    def _longest(self) -> Triple:
        return _triple(min(side, self.max_threads) for side in self._limits.max_block)

    def _tiles(self) -> Tiles | None:
        if self._planned is None:
            room = self.best_threads(), self.max_threads
            self._planned = (tiles_for(self._info, self._limits, *room),)
        return self._planned[0]

    def _choose(self, extents: Triple, exact: bool) -> Triple:
        """Choose a block for a launch that names none.

        Each axis first gets enough threads to keep the grid within its limits. The remaining
        threads go to the axes in order, x first. A tile may then replace that flat block.
        """

        def first_fitting(axis: int, lengths: range) -> int | None:
            return next((n for n in lengths if not exact or extents[axis] % n == 0), None)

        limits, longest = self._limits, self._longest()
        block = [
            first_fitting(axis, range(_blocks(n, limits.max_grid[axis]), longest[axis] + 1)) or 1
            for axis, n in enumerate(extents)
        ]
        if prod(block) > self.max_threads:
            return 1, 1, 1  # no block will do, so let the grid's check say why
        for axis, extent in enumerate(extents):
            room = min(self.best_threads() * block[axis] // prod(block), longest[axis], extent)
            block[axis] = first_fitting(axis, range(room, block[axis], -1)) or block[axis]
        flat = _triple(block)
        if extents[1:] == (1, 1) or (tiles := self._tiles()) is None:
            return flat
        tile = tiles.choose(extents, flat)
        return flat if any(map(operator.gt, map(_blocks, extents, tile), limits.max_grid)) else tile


def _blocks(extent: int, length: int) -> int:
    return -(-extent // length)


def _triple(extents: Iterable[int]) -> Triple:
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z
