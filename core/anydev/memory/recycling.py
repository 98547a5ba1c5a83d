"""The fast path of `Device.empty`, for a request of global memory that has been seen before.

It skips the checks, and takes back a block of its size that has just been dropped. The pool still
counts that block as in use, so its accounts need no change.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from anydev.memory import allocation
from anydev.memory.layout import HASHABLE_DTYPES, Layout, is_exact_shape
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue
from anydev.runtime.pools.accounts import Block
from anydev.runtime.pools.linear import Pool

_MOST_REQUESTS = 512


class CachedRequest(NamedTuple):
    """A request that has been checked. `_recycling.c` reads the fields by position."""

    layout: Layout
    nbytes: int
    returned: list[Block]
    exchange: Callable[[Lease, Queue], None]
    pool: Pool


Requests = dict[Any, dict[Any, CachedRequest]]
"""By shape and then dtype, as the user wrote them. Two look-ups cost less than making one key."""


def allocate(context: Context, shape: Any, dtype: Any) -> tuple[Layout, Lease]:
    """Check a new request, allocate for it, and remember it for `recycle`."""
    view, requests = allocation.allocate(context, shape, dtype), context.requests
    layout = view.layout
    if layout.nbytes and is_exact_shape(shape) and isinstance(dtype, HASHABLE_DTYPES):
        with context.tracker.lock:
            if max(len(requests), len(requests.get(shape, ()))) >= _MOST_REQUESTS:
                requests.clear()
            # A sanitizing device's pool must see every allocation.
            if context.guard.raise_if_closed is None and not context.sanitizes:
                pool = context.linear_pools[layout.scope]
                request = CachedRequest(layout, layout.nbytes, pool.returned, pool.exchange, pool)
                requests.setdefault(shape, {})[dtype] = request
    return layout, view.lease


def recycle(requests: Requests, shape: Any, dtype: Any) -> tuple[Layout, Lease] | None:
    """Allocate with no checks, or return None if the request is new."""
    if type(shape) is not int and not is_exact_shape(shape):
        return None
    try:
        layout, nbytes, returned, exchange, pool = requests[shape][dtype]
    except (KeyError, TypeError):
        return None
    # There is no call between the test and the removal, so no other thread can come between.
    if not returned or (block := returned[-1]).nbytes != nbytes or block.shared:
        return layout, pool.allocate(nbytes)
    del returned[-1]
    lease = Lease(block, returned)
    lease.exchange = exchange
    block.hand_over()
    return layout, lease
