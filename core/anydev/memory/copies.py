"""`anydev.copy` and fills: the checks, and all that stays within one device."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from anydev import values
from anydev.errors import ArgumentError
from anydev.memory import allocation, strided, textures, transfers
from anydev.memory import buffer as buffers
from anydev.memory.layout import native, pieces
from anydev.plugin.commands import Copy, Fill, ImageRegion, Region
from anydev.stream import Stream, resolve
from anydev.work import FILL_PATTERNS, Work

if TYPE_CHECKING:
    from anydev.memory.buffer import Buffer

_IMAGE_ALIGNMENT = 16


def copy(dst: Any, src: Any, stream: Stream | None = None) -> None:
    """Copy between NumPy arrays, buffers, views and textures of one shape and dtype.

    They may be on different devices or backends, and may overlap. A copy within one device is
    queued, as is one between a buffer and pinned memory when `stream` is given. Any other waits for
    the work on its buffers, and returns when it is done.
    """
    to_buffer, from_buffer = isinstance(dst, buffers.Buffer), isinstance(src, buffers.Buffer)
    if not to_buffer and not isinstance(dst, np.ndarray):
        raise ArgumentError(f"copy writes to a Buffer or a NumPy array, not {type(dst).__name__}")
    if not from_buffer and type(src) is not np.ndarray:
        src = transfers.host_array(src)
    to, from_ = dst._layout if to_buffer else dst, src._layout if from_buffer else src
    if to.shape != from_.shape or (
        to.dtype != from_.dtype and native(to.dtype) != native(from_.dtype)
    ):
        raise ArgumentError(
            f"copy needs one shape and dtype, but the destination is {to.dtype} {to.shape} and "
            f"the source is {from_.dtype} {from_.shape}"
        )
    if to.readonly if to_buffer else not dst.flags.writeable:
        raise ArgumentError("cannot copy into a read-only array")
    if to_buffer and from_buffer:
        if to.context is from_.context:
            with Work(resolve(to.context, stream)) as work:
                within(work, dst, src)
        else:
            transfers.across(dst, src, stream)
    elif to_buffer:
        transfers.transfer(dst, src, stream, True)
    elif from_buffer:
        transfers.transfer(src, np.asarray(dst), stream, False)
    else:
        _between_arrays(dst, src, stream)


def _between_arrays(dst: NDArray[Any], src: NDArray[Any], stream: Stream | None) -> None:
    if stream is not None:
        if not isinstance(stream, Stream):
            raise ArgumentError(f"stream= takes an anydev Stream, not {type(stream).__name__}")
        stream.sync()
    np.copyto(dst, src)


def within(work: Work, dst: Buffer, src: Buffer) -> None:
    """Queue a copy between two buffers of one device."""
    to, from_ = dst._layout, src._layout
    leases = dst._live(), src._live()
    if not to.nbytes:
        return
    target, source = map(work.use, leases)
    if overlap(dst, src):
        _through_temporary(work, dst, src)
    elif to.pitch or from_.pitch:
        _with_images(work, dst, src)
    elif to.dense and from_.dense:
        regions = (
            Region(c.handle, at.offset, to.nbytes) for c, at in ((target, to), (source, from_))
        )
        work.submit(Copy(*regions))
    else:
        sides = (
            strided.Side(c.handle, at.offset, at.strides)
            for c, at in ((target, to), (source, from_))
        )
        strided.copy(work, to.shape, to.dtype.itemsize, next(sides), next(sides), False)


def overlap(first: Buffer, second: Buffer) -> bool:
    """Tell whether two buffers of one device may share bytes. Views of one image always may."""
    a, b = first._layout, second._layout
    a_handle, b_handle = first._live().handle, second._live().handle
    if not a.nbytes or not b.nbytes:
        return False
    if a.pitch or b.pitch:
        return a_handle is b_handle
    # With pointers, two wrapped arrays may lie in one foreign allocation.
    if a.context.info.pointers:
        shift = b_handle - a_handle
    elif a_handle is b_handle:
        shift = 0
    else:
        return False
    (a_low, a_high), (b_low, b_high) = a.span(), b.span()
    return bool(a_low < b_high + shift and b_low + shift < a_high)


def temporary(like: Buffer) -> Buffer:
    """Make a contiguous buffer of another's shape and dtype, on its device."""
    return allocation.allocate(like._layout.context, like.shape, like.dtype)


def _through_temporary(work: Work, dst: Buffer, src: Buffer) -> None:
    between = temporary(src)
    within(work, between, src)
    within(work, dst, between)


def _image_side(buffer: Buffer) -> ImageRegion | Region | None:
    layout, claim = buffer._layout, buffer._live().claim
    if layout.pitch:
        return textures.rectangle(layout, claim)
    start = layout.offset + (claim.handle if layout.context.info.pointers else 0)
    fits = layout.dense and start % _IMAGE_ALIGNMENT == 0
    return Region(claim.handle, layout.offset, layout.nbytes) if fits else None


def _with_images(work: Work, dst: Buffer, src: Buffer) -> None:
    to, from_ = _image_side(dst), _image_side(src)
    if from_ is None and src._layout.pitch:
        with _unpacked(work, src, write_back=False) as linear:
            within(work, dst, linear)
    elif to is None and dst._layout.pitch:
        with _unpacked(work, dst, write_back=True) as linear:
            within(work, linear, src)
    elif to is None or from_ is None or _unlike_rectangles(to, from_):
        _through_temporary(work, dst, src)
    else:
        work.submit(lambda run: run.context.hooks.image_copy(to, from_, run.queue.handle))


def _unlike_rectangles(a: ImageRegion | Region, b: ImageRegion | Region) -> bool:
    return isinstance(a, ImageRegion) and isinstance(b, ImageRegion) and a.width != b.width


@contextmanager
def _unpacked(work: Work, view: Buffer, write_back: bool) -> Iterator[Buffer]:
    """Stand in for a texture view that is no rectangle, with a view of its rows' linear copy."""
    layout = view._layout
    low, high = layout.span()
    start, itemsize = low - low % layout.pitch, layout.dtype.itemsize
    shape = (-((start - high) // layout.pitch), layout.pitch // itemsize)
    rows = view._view(layout.derive(shape, None, start))
    linear = temporary(rows)
    within(work, linear, rows)
    yield linear._view(linear._layout.derive(layout.shape, layout.strides, layout.offset - start))
    if write_back:
        within(work, rows, linear)


def fill(buffer: Buffer, value: Any, stream: Stream | None) -> None:
    """Check and queue a fill."""
    layout = buffer._layout
    buffer._live()
    if layout.readonly:
        raise ArgumentError("cannot fill a read-only buffer")
    try:
        element = values.pack(value, layout.dtype)
    except ValueError as error:
        raise ArgumentError(f"cannot fill a {layout.dtype} buffer: {error}") from None
    with Work(resolve(layout.context, stream)) as work:
        fill_with(work, buffer, element)


def fill_with(work: Work, buffer: Buffer, element: bytes) -> None:
    """Queue setting every element to these bytes."""
    layout = buffer._layout
    if not layout.nbytes:
        return
    if not layout.dense:
        parts = [buffer[i] for i in pieces(layout.shape, len(element), transfers.STAGING_BYTES)]
        model = temporary(parts[0])
        fill_with(work, model, element)
        for part in parts:
            within(work, part, model.view(part.shape))
        return
    region = Region(work.use(buffer._live()).handle, layout.offset, layout.nbytes)
    start = region.address if layout.context.info.pointers else region.offset
    for size in FILL_PATTERNS:
        if start % size == 0 and element[:size] * (len(element) // size) == element:
            return work.submit(Fill(region, element[:size]))
    work.submit(lambda run: run.fill_by_copying(region, element))
