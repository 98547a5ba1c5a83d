"""The short cut of `Device.empty`, for a request of global memory that has been seen before.

It skips the checks, and takes back a block of its size that has just been dropped. The pool still
counts that block as in use, so its accounts need no change.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anydev import extensions
from anydev.lifetime import Lease, Queue
from anydev.memory.buffer import Buffer, owner
from anydev.memory.layout import Layout
from anydev.memory.pool import Block, Pool

_MOST_PLANS = 512


class Plan(NamedTuple):
    """A checked request. `_recycling.c` reads the fields by position."""

    layout: Layout
    nbytes: int
    returned: list[Block]
    exchange: Callable[[Lease, Queue], None]
    pool: Pool


Plans = dict[Any, dict[Any, Plan]]
"""By shape and then dtype, as the user wrote them. Two look-ups cost less than making one key."""


def _is_key(shape: Any) -> bool:
    """Tell whether a shape is all integers. Otherwise 8.0 would find the plan for 8."""
    if type(shape) is not tuple:
        return type(shape) is int
    for extent in shape:  # a generator would cost more than the look-up
        if type(extent) is not int and not isinstance(extent, np.integer):
            return False
    return True


def remember(plans: Plans, shape: Any, dtype: Any, layout: Layout) -> None:
    """Note the layout that a request was checked to have."""
    context = layout.context
    if not layout.nbytes or not _is_key(shape) or not isinstance(dtype, str | type | np.dtype):
        return
    with context.lock:
        if max(len(plans), len(plans.get(shape, ()))) >= _MOST_PLANS:
            plans.clear()
        if context.obstacle is None:
            pool = context.pools.linear[layout.scope]
            plan = Plan(layout, layout.nbytes, pool.returned, pool.exchange, pool)
            plans.setdefault(shape, {})[dtype] = plan


def recycle(plans: Plans, shape: Any, dtype: Any) -> Buffer | None:
    """Make a buffer with no checks, or return None if the request is new."""
    if type(shape) is not int and not _is_key(shape):
        return None
    try:
        layout, nbytes, returned, exchange, pool = plans[shape][dtype]
    except (KeyError, TypeError):
        return None
    # There is no call between the test and the removal, so no other thread can come between.
    if not returned or (block := returned[-1]).nbytes != nbytes or block.shared:
        return owner(layout, pool.allocate(nbytes))
    del returned[-1]
    lease = Lease(block, returned)
    lease.exchange = exchange
    block.inherit()
    return owner(layout, lease)


def speed_up(device_type: Any) -> None:
    """Have `Device.empty` take back a dropped block from C, where the extension is built."""
    if extension := extensions.load("memory._recycling"):
        extension.setup(Buffer, Lease, Block, Queue, np.integer)
        empty = device_type.empty
        doc = f"empty($self, shape, dtype, scope='global')\n--\n\n{empty.__doc__}"
        device_type.empty = extension.method(device_type, empty, doc)
