"""The hidden parameters of a work-item's code, and the layout of its scratch memory."""

from __future__ import annotations

from collections.abc import Hashable

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.types import I32, I64, POINTER, Value, round_up

LOCAL_ID, LOCAL_SIZE, GROUP_ID, GROUP_COUNT = (
    tuple(Value(I32, f"%-{name}.{axis}") for axis in "xyz")
    for name in ("tid", "ntid", "ctaid", "nctaid")
)
DIMS = Value(I32, "%-dims")
OFFSET = tuple(Value(I64, f"%-offset.{axis}") for axis in "xyz")
STATICS = Value(POINTER, "%-statics")
"""The kernel's `local` variables."""
DYNAMIC, DYNAMIC_BYTES = Value(POINTER, "%-dynamic"), Value(I64, "%-dynamic.bytes")
"""The local memory that the launch asks for, and its size."""
ITEMS, SLOT, SLOTS = Value(POINTER, "%-items"), Value(I64, "%-slot"), Value(I64, "%-slots")
"""Arrays with an element for each work-item; this one's index in them; and their length."""
BEFORE, AFTER = Value(POINTER, "%-before"), Value(POINTER, "%-after")
"""The values that a whole group shares, as they were at the last barrier and are at the next."""
NEXT = Value(POINTER, "%-next")
"""Where a work-item writes the number of the region that follows its barrier."""
FAULT = Value(POINTER, "%-fault")
"""Room for the text of a fault. It is empty until one happens."""
SPREAD = Value(POINTER, "%-spread")
"""A flag that is set once a stride puts lanes on separate cache lines, and then a spare byte."""
ARGUMENTS = Value(POINTER, "%-arguments")
MARGIN = 4096
"""The spare bytes at both ends of a thread's scratch memory, where idle lanes may reach."""
PARAMETERS = (
    *(*LOCAL_ID, *LOCAL_SIZE, *GROUP_ID, *GROUP_COUNT, DIMS, *OFFSET),
    *(STATICS, DYNAMIC, DYNAMIC_BYTES, ITEMS, SLOT, SLOTS, BEFORE, AFTER, NEXT, FAULT, ARGUMENTS),
    SPREAD,
)


class Area:
    """A block of memory that is being laid out."""

    def __init__(self) -> None:
        self.size = 0
        self._starts: dict[Hashable, int] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._starts

    def place(self, key: Hashable, size: int, alignment: int) -> int:
        """Return the offset of what `key` names, for which the first call makes room."""
        if key not in self._starts:
            self._starts[key] = round_up(self.size, alignment)
            self.size = self._starts[key] + size
        return self._starts[key]


class Storage:
    """A kernel's use of `STATICS`, of `ITEMS` (per slot) and of `BEFORE` and `AFTER`."""

    def __init__(self) -> None:
        self.statics, self.per_item, self.shared = Area(), Area(), Area()


def item_address(out: Builder, start: int, size: int) -> Value:
    """This work-item's element in the array that `Storage.per_item` placed at `start`."""
    first = out.offset(ITEMS, out.binary("mul", SLOTS, start))
    return out.offset(first, out.binary("mul", SLOT, size))
