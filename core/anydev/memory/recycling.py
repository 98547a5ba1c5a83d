"""The short cut of `Device.empty`, for a request that has been seen before.

It skips the checks, and takes back a block of its size that has just been dropped. The pool still
counts that block as in use, so its accounts need no change.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from anydev import extensions
from anydev.lifetime import Lease, Queue
from anydev.memory.buffer import Buffer, owner
from anydev.memory.layout import Layout
from anydev.memory.pool import Block, Pool


class Plan(NamedTuple):
    """A checked request. `_recycling.c` reads the fields by position."""

    layout: Layout
    nbytes: int
    returned: list[Block]
    exchange: Callable[[Lease, Queue], None]
    pool: Pool


def _recycle(plans: dict[Any, Plan], shape: Any, dtype: Any, scope: str) -> Buffer | None:
    """Make a buffer of the last block that was dropped, or return None."""
    try:
        layout, nbytes, returned, exchange, _ = plans[shape, dtype, scope, type(shape)]
    except (KeyError, TypeError):
        return None
    # There is no call between the test and the removal, so no other thread can come between.
    if not returned or (block := returned[-1]).nbytes != nbytes or block.shared:
        return None
    del returned[-1]
    lease = Lease(block, returned)
    lease.exchange = exchange
    block.inherit()
    return owner(layout, lease)


recycle = _recycle
if _extension := extensions.load("memory._recycling"):
    Lease.__del__ = _extension.setup(Buffer, Lease, Block, Queue)  # type: ignore[method-assign]
    recycle = _extension.recycle
