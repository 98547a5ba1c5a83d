"""Gives a large 2-D or 3-D launch a taller block, where the compiler has seen that it is safe."""

from __future__ import annotations

from math import isqrt, prod
from typing import NamedTuple

from anydev.plugin.code import KernelInfo
from anydev.plugin.devices import Limits

Triple = tuple[int, int, int]
_HEIGHTS = (25, 20, 16, 12, 10, 8, 6, 5, 4, 3, 2, 1)
"""Most extents have a large divisor among these. They are few, since PoCL compiles for each."""
_LEAST_BLOCKS = 256
"""A smaller launch stays in the cache, and needs all the blocks that it can get."""


class Tiles(NamedTuple):
    """The blocks that may replace a kernel's flat one, which is as long along x as it can be.

    Attributes:
        least_items: The work-items that a launch must have.
        threads: The most in a block.
        most_rows: The most along y and z together.
        lengths: For each axis the lengths to try, best first.
    """

    least_items: int
    threads: int
    most_rows: int
    lengths: tuple[tuple[int, ...], ...]

    def choose(self, extents: Triple, flat: Triple) -> Triple:
        """Return a taller block, or else `flat`.

        From z to x, each axis gets the first length for which there is room, and that runs no
        work-item which `flat` would not. The block must have over half of `flat`'s threads.
        """
        if prod(extents) < self.least_items:
            return flat
        block = [1, 1, 1]
        for axis in (2, 1, 0):
            extent, room = extents[axis], (self.most_rows if axis else self.threads) // prod(block)
            spare = -extent % flat[axis]
            fitting = (n for n in self.lengths[axis] if n <= room and -extent % n <= spare)
            if not (length := next(fitting, 0)):
                return flat
            block[axis] = length
        x, y, z = block
        return (x, y, z) if (y > flat[1] or z > flat[2]) and 2 * x * y * z > prod(flat) else flat


def tiles_for(
    info: KernelInfo, limits: Limits, threads: int, longest: Triple, most: int
) -> Tiles | None:
    """Plan by the note that plugin/accesses.py describes, or return None to keep blocks flat.

    A flat block of this kernel has `threads`, and any block at `most` that many.
    """
    note = info.extra.get("accesses")
    if not isinstance(note, list):
        return None
    along_y, along_z = (f"read {axis}" in note or f"write {axis}" in note for axis in "yz")
    tile = limits.tile_across_rows if along_y or along_z else limits.tile_along_rows
    if tile is None:
        return None
    width, height = tile
    threads = min(threads * width * height // limits.preferred_threads, most)
    rows = min(height, threads // width)
    if rows < 2:
        return None
    # On a CPU, a tile such as 32 x 32 that is long on neither side is slower than a flat block.
    heights = [rows, *(n for n in _HEIGHTS if n < rows and (n <= 16 or 2 * n > rows))]
    depths = [n for n in heights if n <= (isqrt(2 * rows) if along_y else rows)] if along_z else [1]
    halves = (threads // width >> times for times in range((threads // width).bit_length()))
    widths = [*(width * count for count in halves), width * 5 // 8, width // 2]
    ladders = widths, [1] if along_z and not along_y else heights, depths
    lengths = (
        tuple(n for n in each if 0 < n <= side) for each, side in zip(ladders, longest, strict=True)
    )
    return Tiles(_LEAST_BLOCKS * threads, threads, rows, tuple(lengths))
