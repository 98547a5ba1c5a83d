"""Copies between host memory and a device, and through the host from one device to another."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from anydev import observers
from anydev.errors import ArgumentError, UnsupportedError
from anydev.lifetime import Claim, Lease
from anydev.memory import allocation, copies, staging, strided, textures
from anydev.memory.layout import c_strides, pieces
from anydev.plugin.commands import HostBytes, Region
from anydev.stream import Stream, resolve
from anydev.work import Work

if TYPE_CHECKING:
    from anydev.memory.buffer import Buffer

STAGING_BYTES = 32 << 20
"""The most memory that one step of a copy borrows."""

_DIRECT_BYTES = 1 << 30
"""The most that `anydev_transfer` gets, since Ctrl-C must wait for it."""

_BYTE = np.dtype(np.uint8)


def host_array(data: Any) -> NDArray[Any]:
    """Read a user's data as an array, with no copy where it already is one."""
    if isinstance(data, np.ma.MaskedArray):
        raise ArgumentError("a device has no masks: pass array.filled(value) or array.data")
    try:
        array = np.frombuffer(data, _BYTE) if isinstance(data, bytes) else np.asarray(data)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot read a {type(data).__name__} as an array: {error}") from error
    if isinstance(data, str):
        raise ArgumentError("cannot read a str as an array: encode it first")
    return array


def transfer(buffer: Buffer, array: NDArray[Any], stream: Stream | None, upload: bool) -> None:
    """Copy between a buffer and an array of its shape and dtype."""
    layout, lease = buffer._layout, buffer._live()
    context = layout.context
    if context.captures:
        context.refuse_capture("a copy to or from host memory")
    if stream is None:
        # The stream that used the buffer last, so that unrelated work holds nothing up.
        last = lease.claim.queue
        chosen = (last and lease.exchange is None and last.owner()) or context.default_stream
    else:
        chosen = resolve(context, stream)
    if not layout.nbytes:
        return
    packed = array.flags.c_contiguous and array.dtype == layout.dtype
    pinned = None if array.base is None else allocation.pinned_lease(array, context)
    if not packed or (lease.claim.shared and _aliased(buffer, array)):
        _wait(lease, chosen)
        _repacked(buffer, array, chosen, upload)
    elif pinned is not None and stream is not None:
        with Work(chosen) as work:
            work.use(pinned)
            _queue(work, buffer, array.reshape(-1).view(_BYTE), upload, True)
    else:
        claim = _wait(lease, chosen)
        if pinned is not None:
            pinned.claim.wait()
        queue, key = chosen._queue, object()
        staged = (
            layout.nbytes >= staging.SMALLEST_BYTES and context.info.staged_transfers and not pinned
        )
        try:
            if (
                layout.dense
                and not staged
                and layout.nbytes <= _DIRECT_BYTES
                and queue.lender is None
                and "transfer" in context.plugin.functions
                and not observers.wrapped
            ):
                claim.open[key] = queue, chosen, array
                context.hooks.transfer(claim.handle, layout.offset, array, upload, queue.handle)
            else:
                held: list[object] = [array]
                claim.open[key] = queue, chosen, held
                data = array.reshape(-1).view(_BYTE)
                if not layout.dense:
                    with Work(chosen) as work:
                        _queue(work, buffer, data, upload, pinned is not None)
                    queue.sync()
                else:
                    region = Region(claim.handle, layout.offset, layout.nbytes)
                    if not staged or not staging.transfer(queue, region, data, upload, held):
                        dst, src = (region, data) if upload else (data, region)
                        context.hooks.copy(dst, src, queue.handle, pinned is not None)
                        queue.sync()
        except BaseException:
            claim.close(key)  # the copy may still be running
            raise
        del claim.open[key]


def _wait(lease: Lease, stream: Stream) -> Claim:
    """Wait here, where Ctrl-C works, for all that a driver's blocking copy would wait for."""
    queue = stream._queue
    claim = lease.enter(queue)
    if queue.used > queue.done:
        queue.sync()
    moved = claim.queue is not queue and claim.queue is not None
    if moved or claim.others or claim.alias or claim.open:
        claim.wait()
    return claim


def _queue(work: Work, buffer: Buffer, data: HostBytes, upload: bool, pinned: bool) -> None:
    """Queue a copy between any buffer and packed bytes."""
    layout, hooks = buffer._layout, work.context.hooks
    claim = work.use(buffer._live())
    order = 1 if upload else -1
    if layout.dense:
        sides = [Region(claim.handle, layout.offset, layout.nbytes), data]
        hooks.copy(*sides[::order], work.queue.handle, pinned)
        return
    if layout.pitch:
        if rectangle := textures.rectangle(layout, claim):
            hooks.image_copy(*[rectangle, data][::order], work.queue.handle)
            return
    else:
        itemsize = layout.dtype.itemsize
        device = strided.Side(claim.handle, layout.offset, layout.strides)
        host = strided.Side(None, 0, c_strides(layout.shape, itemsize), data)
        dst, src = (device, host)[::order]
        plan = strided.Plan(layout.shape, itemsize, (0, dst.strides), (0, src.strides))
        if not plan.wants_kernel(work.context):
            with suppress(UnsupportedError):
                return strided.copy(work, layout.shape, itemsize, dst, src, pinned)
    array = data.view(layout.dtype).reshape(layout.shape)
    between = None
    for index in pieces(layout.shape, layout.dtype.itemsize, STAGING_BYTES):
        part, part_data = buffer[index], array[index].reshape(-1).view(_BYTE)
        between = between or copies.temporary(part)  # no later piece is larger than the first
        near = between.view(part.shape)
        if upload:
            _queue(work, near, part_data, True, pinned)
            copies.within(work, part, near)
        else:
            copies.within(work, near, part)
            _queue(work, near, part_data, False, pinned)


def _aliased(buffer: Buffer, array: NDArray[Any]) -> bool:
    """Tell whether an array is the buffer's own memory, as DLPack on the CPU can make it."""
    layout = buffer._layout
    if not layout.context.info.host_memory:
        return False
    low, high = (buffer._live().handle + end for end in layout.span())
    array_low, array_high = np.lib.array_utils.byte_bounds(array)
    return bool(low < array_high and array_low < high)


def _repacked(buffer: Buffer, array: NDArray[Any], stream: Stream, upload: bool) -> None:
    """Let NumPy deal with the array's strides and byte order, a bounded piece at a time."""
    layout = buffer._layout
    # If the two overlap, all must be read before any is written.
    whole = buffer._live().claim.shared and _aliased(buffer, array)
    limit = layout.nbytes if whole else STAGING_BYTES
    for index in pieces(layout.shape, layout.dtype.itemsize, limit):
        part = buffer[index]
        if upload:
            transfer(part, np.array(array[index], layout.dtype, order="C"), stream, True)
        else:
            packed = np.empty(part.shape, layout.dtype)
            transfer(part, packed, stream, False)
            array[index] = packed


def across(dst: Buffer, src: Buffer, stream: Stream | None) -> None:
    """Copy from one device to another, a bounded piece at a time."""
    dst._live(), src._live()
    from_source = isinstance(stream, Stream) and stream._context is src._layout.context
    down, up = (stream, None) if from_source else (None, stream)
    whole = dst._layout.context.info.host_memory and dst._live().claim.shared
    limit = dst.nbytes if whole and src._layout.context.info.host_memory else STAGING_BYTES
    between = np.empty(min(dst.nbytes, max(limit, dst.dtype.itemsize)), _BYTE)
    for index in pieces(dst.shape, dst.dtype.itemsize, limit):
        part = dst[index]
        array = between[: part.nbytes].view(dst.dtype).reshape(part.shape)
        transfer(src[index], array, down, False)
        transfer(part, array, up, True)
