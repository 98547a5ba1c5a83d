"""Making buffers and pinned arrays."""

from __future__ import annotations

import operator
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from anydev.errors import ArgumentError, UnsupportedError
from anydev.lifetime import Export, Lease
from anydev.memory import buffer as buffers
from anydev.memory import textures
from anydev.memory.layout import Layout, Shape, as_array_type, reach, refuse_swapped
from anydev.memory.pools import size_text
from anydev.spelling import suggest

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.memory.buffer import Buffer


def allocate(
    context: Context, shape: Any, dtype: DTypeLike, scope: str = "global", exact: bool = True
) -> Buffer:
    """Check a request and make its buffer."""
    context.check()
    extents, element = as_array_type(shape, dtype)
    if scope in textures.SCOPES:
        return buffers.owner(*textures.allocate(context, extents, element, scope, exact))
    if scope not in context.info.scopes:
        known = (*context.info.scopes, *textures.SCOPES)
        raise ArgumentError(
            f"{context.device.target} has no scope {scope!r}; the scopes are {', '.join(known)}."
            + suggest(str(scope), known)
        )
    layout = Layout(context, extents, element, scope)
    return buffers.owner(layout, lease_for(layout))


def lease_for(layout: Layout) -> Lease:
    """Lease linear memory for a layout."""
    context = layout.context
    if not layout.nbytes:
        return context.borrow(None, None)
    most = context.info.limits.max_allocation
    if layout.nbytes > most:
        reason = f"one buffer holds at most {size_text(most)}: limits.max_allocation"
        raise context.pools.shortage(layout.nbytes, reason)
    return context.pools.linear[layout.scope].allocate(layout.nbytes)


def pinned(context: Context, shape: Any, dtype: DTypeLike) -> NDArray[Any]:
    """Make a NumPy array in pooled pinned memory."""
    context.check()
    extents, element = as_array_type(shape, dtype)
    nbytes = prod(extents) * element.itemsize
    if nbytes >= 1 << 62:
        raise context.pools.shortage(nbytes, "no host has that much")
    if not nbytes:
        return np.empty(extents, element)
    lease = context.pools.pinned.allocate(nbytes)
    export = Export(context, lease, lease.settle().handle[:nbytes].__array_interface__)
    return np.asarray(export).view(element).reshape(extents)


def pinned_lease(array: NDArray[Any], context: Context) -> Lease | None:
    """Return the lease behind an array, or any view of one, that `pinned` made on a device."""
    base = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    return base.lease if isinstance(base, Export) and base.context is context else None


def wrap(
    context: Context,
    address: int,
    shape: Any,
    dtype: DTypeLike,
    owner: object,
    strides: Shape | None = None,
    readonly: bool = False,
) -> Buffer:
    """Make a buffer of somebody else's memory."""
    context.check()
    if not context.info.pointers:
        raise UnsupportedError(
            f"the {context.device.backend} backend has no raw pointers, so it cannot wrap one"
        )
    extents, element = as_array_type(shape, dtype)
    refuse_swapped(dtype)
    try:
        address = operator.index(address)
        strides = None if strides is None else tuple(map(operator.index, strides))
    except TypeError:
        raise ArgumentError("wrap takes an address and strides as integers") from None
    if strides is not None and len(strides) != len(extents):
        raise ArgumentError(f"the strides {strides} do not match the shape {extents}")
    if not 0 <= address < 1 << 64 or (not address and 0 not in extents):
        raise ArgumentError(f"cannot wrap the address {address:#x}")
    below = 0 if strides is None else -reach(extents, strides, element.itemsize)[0]
    lease = context.borrow(address - below, owner)
    lease.claim.word, lease.claim.shared = address - below, True
    layout = Layout(context, extents, element, strides=strides, offset=below, readonly=readonly)
    return buffers.owner(layout, lease)
