"""Allocation, copies and fills."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from anydev.plugin import HostBytes, Pitched, Region, hookimpl
from anydev_wgpu import boxes, copier
from anydev_wgpu.boxes import Extent, Place
from anydev_wgpu.driver import Device, Memory
from anydev_wgpu.formats.model import round_up
from anydev_wgpu.staging import PIECE_BYTES, Chunk

_STAGED_BYTES = 1 << 20
"""From this size on an upload goes through our own staging buffers, and not new ones of wgpu's."""


@hookimpl
def anydev_malloc(device: Device, nbytes: int) -> Memory:
    """Allocate a storage buffer."""
    return device.call(partial(device.allocate, nbytes))


@hookimpl
def anydev_free(device: Device, memory: Memory) -> None:
    """Queue the buffer's destruction."""
    device.post(partial(device.free, memory))


@hookimpl
def anydev_fill(device: Device, dst: Region, pattern: bytes) -> None:
    """Queue a fill."""
    fill = Place(dst.handle, dst.offset), dst.nbytes, pattern
    device.post(partial(boxes.fill, device, *fill), brief=boxes.is_plain_fill(*fill))


@hookimpl
def anydev_copy(device: Device, dst: Region | HostBytes, src: Region | HostBytes) -> None:
    """Queue a copy, as a box of one row."""
    anydev_copy_rect(device, Pitched(dst, 0, 0), Pitched(src, 0, 0), (dst.nbytes, 1, 1))


@hookimpl
def anydev_copy_rect(device: Device, dst: Pitched, src: Pitched, extent: Extent) -> None:
    """Queue a copy of a box."""
    if not isinstance(src.memory, Region):
        device.post(lambda: _upload(device, _place(dst), _array(src, extent), extent))
    elif not isinstance(dst.memory, Region):
        device.post(lambda: _download(device, _array(dst, extent), _place(src), extent))
    else:
        copy = _place(dst), _place(src), extent
        device.post(partial(boxes.copy, device, *copy), brief=boxes.is_plain_copy(*copy))


def _place(side: Pitched) -> Place:
    assert isinstance(side.memory, Region)
    return Place(side.memory.handle, side.memory.offset, side.row_pitch, side.slice_pitch)


def _array(side: Pitched, extent: Extent) -> HostBytes:
    assert isinstance(side.memory, np.ndarray)
    # Not `as_strided`: each call interns a string, so Python keeps rebuilding its table of those.
    return np.ndarray(extent[::-1], np.uint8, side.memory, 0, (side.slice_pitch, side.row_pitch, 1))


def _part(whole: HostBytes, origin: Extent, extent: Extent) -> HostBytes:
    (x, y, z), (width, height, depth) = origin, extent
    return whole[z : z + depth, y : y + height, x : x + width]


def _scratch_place(device: Device, extent: Extent) -> Place:
    return Place(device.scratch, 0, extent[0], extent[0] * extent[1])


def _upload(device: Device, dst: Place, src: HostBytes, extent: Extent) -> None:
    for origin, part in boxes.pieces(extent, (dst,), PIECE_BYTES):
        place, data = dst.moved(*origin), _part(src, origin, part)
        first = place if boxes.is_whole_words(place, part) else _scratch_place(device, part)
        nbytes = round_up(data.size, 4)
        if nbytes >= _STAGED_BYTES:
            with device.outbox.sending(first.memory.buffer, first.offset, nbytes) as mapped:
                copier.copy(mapped[: data.size].reshape(data.shape), data)
        else:
            device.write(first.memory, first.offset, data.tobytes().ljust(nbytes, b"\0"))
        if first is not place:
            boxes.copy(device, place, first, part)


def _download(device: Device, dst: HostBytes, src: Place, extent: Extent) -> None:
    """Have the device fill one chunk while the host empties the other."""
    earlier = None
    for origin, part in boxes.pieces(extent, (src,), PIECE_BYTES):
        place, nbytes = src.moved(*origin), math.prod(part)
        if place.span(part) != nbytes:
            boxes.copy(device, _scratch_place(device, part), place, part)
            place = _scratch_place(device, part)
        lead = place.offset % 4
        words = place.offset - lead, round_up(lead + nbytes, 4)
        fetched = device.readback.fetch(place.memory.buffer, *words), lead, _part(dst, origin, part)
        if earlier:
            _land(device, *earlier)
        earlier = fetched
    _land(device, *fetched)


def _land(device: Device, chunk: Chunk, lead: int, dst: HostBytes) -> None:
    with device.readback.reading(chunk) as mapped:
        copier.copy(dst, mapped[lead : lead + dst.size].reshape(dst.shape))
