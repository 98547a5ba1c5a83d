"""The layout of the words in which the sanitizer records accesses. See `interface.h`."""

from __future__ import annotations

import math
from typing import NamedTuple

from anydev.plugin import Launch

SUB_GROUP_SIZE = 32
_SITE_SHIFT = 11
_MOST_TICK_BITS = 32
WRITE, ATOMIC, FLAG = 1, 2, 4


class Record(NamedTuple):
    """One access. Groups and items are counted with x fastest."""

    group: int
    item: int
    site: int
    bits: int


class Stamps(NamedTuple):
    """The lowest bit of each part of a stamp. The tick gets the bits that the others leave."""

    item: int
    tick: int
    group: int

    @classmethod
    def for_launch(cls, launch: Launch, sites: int) -> Stamps:
        item = _SITE_SHIFT + _bits(sites)
        tick = item + _bits(max(math.prod(launch.block), SUB_GROUP_SIZE))
        return cls(item, tick, min(63 - _bits(math.prod(launch.grid)), tick + _MOST_TICK_BITS))

    def read(self, word: int) -> Record:
        item, site = word % (1 << self.tick) >> self.item, word % (1 << self.item) >> _SITE_SHIFT
        return Record(word >> self.group, item, site, word % (1 << _SITE_SHIFT))


def _bits(count: int) -> int:
    return (count - 1).bit_length()
