"""Gives a large 2-D or 3-D launch a taller block, where the compiler has seen that it is safe."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from anydev.plugin.code import KernelInfo
from anydev.plugin.devices import Limits

Triple = tuple[int, int, int]
_Ladder = Sequence[tuple[int, int]]
"""Widths and heights, best first. The later ones serve extents that the first do not divide."""

# A GPU wants about 256 threads. The width decides which of them make up a warp.
_GPU_ROWS = (64, 4), (128, 2)
_GPU_BOTH = (
    (8, 32), (4, 64), (8, 40), (8, 48), (8, 24), (8, 56), (8, 16), (8, 36), (8, 28), (8, 30),
    (8, 50), (8, 35), (8, 33), (8, 25), (4, 40), (4, 50), (8, 20), (16, 8), (16, 12), (16, 10),
    (32, 7), (32, 6), *_GPU_ROWS, (64, 5), (96, 3), (8, 8),
)  # fmt: skip
_GPU_COLUMNS = (1, 256), (2, 128), (1, 250), (1, 200), (2, 120), (2, 100), (4, 64), *_GPU_BOTH
# A CPU wants one long side, for its prefetcher, and few shapes, since PoCL compiles for each.
_CPU_WIDE = (64, 16), (128, 8), (64, 10), (128, 6), (128, 5), (256, 4), (256, 2)
_CPU_TALL = (8, 128), *_CPU_WIDE
_LEAST_BLOCKS = 256
"""A smaller launch stays in the cache, and needs all the blocks that it can get."""


class Tiles(NamedTuple):
    """The blocks that may replace a kernel's flat one, which is as long along x as it can be.

    Attributes:
        least_items: The work-items that a launch must have.
        blocks: The blocks, best first.
    """

    least_items: int
    blocks: tuple[Triple, ...]

    def choose(self, extents: Triple, flat: Triple) -> Triple:
        """Return the first block that runs no more work-items than `flat`, if that is taller."""
        if prod(extents) >= self.least_items:
            x, y, z = extents
            spare_x, spare_y, spare_z = -x % flat[0], -y % flat[1], -z % flat[2]
            for block in self.blocks:
                width, height, depth = block
                if -y % height <= spare_y and -z % depth <= spare_z and -x % width <= spare_x:
                    return block if height > flat[1] or depth > flat[2] else flat
        return flat


def tiles_for(info: KernelInfo, limits: Limits, threads: int, most: int) -> Tiles | None:
    """Plan by the note that plugin/accesses.py describes, or return None to keep blocks flat.

    A flat block of this kernel has `threads`, and any block at `most` that many.
    """
    match info.extra.get("accesses"):
        case {"along": [int(x), int(y), int(z)], "loops": bool(loops), "shared": bool(shared)}:
            pass
        case _:
            return None
    # An access that suits x costs a warp of 32 x 1, 8 x 4 or 1 x 32 threads 1, 4 or 32 cache lines,
    # and one that suits y costs it 32, 8 or 1.
    across = max(y, z)
    in_rows, in_columns = x >= 8 * across, across > 4 * x
    ladder: _Ladder = ()
    if limits.tiles == "gpu" and in_rows:  # with as many threads as fill a multiprocessor
        ladder = [(width * threads // 256 // 32 * 32, height) for width, height in _GPU_ROWS]
    elif limits.tiles == "gpu":
        ladder = _GPU_COLUMNS if in_columns else _GPU_BOTH
    elif (limits.tiles and not in_rows) or (limits.tiles == "cpu" and shared):
        tall = ((1, 256), *_CPU_TALL) if limits.tiles == "cpu" else _CPU_TALL
        ladder = _CPU_WIDE if loops else tall
    turned = z > y and not in_rows
    blocks = ((width, 1, height) if turned else (width, height, 1) for width, height in ladder)
    allowed = tuple(
        block
        for block in blocks
        if 0 < prod(block) <= most and all(map(operator.le, block, limits.max_block))
    )
    return Tiles(_LEAST_BLOCKS * max(map(prod, allowed)), allowed) if allowed else None
