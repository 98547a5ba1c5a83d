"""The pool of images."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from typing import Any

import numpy as np

from anydev.runtime.collector import oldest
from anydev.runtime.lifetime import Lease
from anydev.runtime.pools.accounts import Accounts, BasePool, Block

# Images of unlike shapes cannot serve each other, so they get more slack than in `Pool`.
_MOST_IDLE = 32
_BUDGET = 4


class Image(Block):
    """A pooled RGBA image."""

    __slots__ = ("dtype", "height", "width")

    dtype: np.dtype[Any]
    height: int
    width: int


class ImagePool(BasePool):
    """Free images, reused by size and dtype."""

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts, accounts.device)
        self._max_bytes = self.tracker.guard.adapter.info.limits.max_allocation
        self._free: OrderedDict[Block, None] = OrderedDict()
        self._kinds: dict[tuple[int, int, np.dtype[Any]], list[Image]] = {}

    def shelve(self, block: Block) -> None:
        assert isinstance(block, Image)
        self._free[block] = None
        kind = block.height, block.width, block.dtype
        self._kinds.setdefault(kind, []).append(block)
        super().shelve(block)

    def unshelve(self, block: Block) -> bool:
        assert isinstance(block, Image)
        taken = super().unshelve(block)
        kind = block.height, block.width, block.dtype
        alike = self._kinds.get(kind, [])
        if alike and alike[-1] is block:
            del alike[-1]
        else:
            with suppress(ValueError):
                alike.remove(block)
        if not alike:
            self._kinds.pop(kind, None)
        self._free.pop(block, None)
        return taken

    def allocate(self, height: int, width: int, dtype: np.dtype[Any], exact: bool) -> Lease:
        """Lease an image of this size or, unless `exact`, one that has it as its corner."""
        with self.tracker.lock:
            self.tracker.guard.check()
            self.tracker.collect()
            self.ledger.history.add(hash((height, width, dtype)), self.ledger.in_use)
            image = self._reuse(height, width, dtype, exact) or self._new(height, width, dtype)
            return self.hand_out(image, height * width * 4 * dtype.itemsize)

    def _reuse(self, height: int, width: int, dtype: np.dtype[Any], exact: bool) -> Image | None:
        def added(image: Image) -> int:
            grown = max(image.height, height) * max(image.width, width)
            return grown - image.height * image.width

        kinds = [(height, width, dtype)]
        if not exact and kinds[0] not in self._kinds:
            kinds = [kind for kind in reversed(list(self._kinds)) if kind[2] == dtype]
        alike = [image for kind in kinds for image in self._kinds.get(kind, [])[-1:]]
        best = min(alike, key=lambda image: (added(image), image.capacity), default=None)
        if best is None or added(best) > height * width:
            return None
        grown = max(best.height, height), max(best.width, width)
        if grown[0] * grown[1] * 4 * dtype.itemsize > self._max_bytes:
            return None
        if not self.unshelve(best):
            return None
        if not added(best):
            return best
        # Each side is one that passed the device's limit before, so the grown image does too.
        self.tracker.dropped.append(best)
        self.tracker.collect()
        return self._new(*grown, dtype)

    def _new(self, height: int, width: int, dtype: np.dtype[Any]) -> Image:
        nbytes = height * width * 4 * dtype.itemsize
        budget = _BUDGET * max(self.ledger.peak, nbytes)
        looping = self.ledger.history.repeats()
        while not looping and (
            len(self._free) > _MOST_IDLE or sum(old.capacity for old in [*self._free]) > budget
        ):
            if (old := oldest(self._free)) and self.unshelve(old):
                self.tracker.dropped.append(old)
        self.tracker.collect()
        handle = self.accounts.from_driver(
            lambda: self.tracker.hooks.image_alloc(width, height, dtype), nbytes, self.ledger
        )
        image = Image(handle, "image_free", nbytes, self)
        image.height, image.width, image.dtype = height, width, dtype
        self.tracker.live[image] = None
        return image
