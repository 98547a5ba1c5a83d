"""Allocation, copies and fills."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from anydev.plugin import HostBytes, Pitched, Region, hookimpl
from anydev_wgpu import boxes
from anydev_wgpu.boxes import Extent, Place
from anydev_wgpu.driver import SCRATCH_BYTES, Device, Memory
from anydev_wgpu.formats.model import round_up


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
    device.post(lambda: boxes.fill(device, Place(dst.handle, dst.offset), dst.nbytes, pattern))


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
        device.post(lambda: boxes.copy(device, _place(dst), _place(src), extent))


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
    for index, (origin, part) in enumerate(boxes.pieces(extent, (dst,), SCRATCH_BYTES)):
        if index % 4 == 3:
            device.drain()  # each write holds a staging buffer of wgpu's until it has run
        place, data = dst.moved(*origin), _part(src, origin, part).ravel()
        if boxes.is_whole_words(place, part):
            device.write(place.memory, place.offset, data)
        else:
            data = np.concatenate([data, np.zeros(-data.size % 4, np.uint8)])
            device.write(device.scratch, 0, data)
            boxes.copy(device, place, _scratch_place(device, part), part)


def _download(device: Device, dst: HostBytes, src: Place, extent: Extent) -> None:
    # A run is read with the rest of its first and last words, for which the 8 bytes leave room.
    for origin, part in boxes.pieces(extent, (src,), SCRATCH_BYTES - 8):
        place, nbytes = src.moved(*origin), math.prod(part)
        if place.span(part) != nbytes:
            boxes.copy(device, _scratch_place(device, part), place, part)
            place = _scratch_place(device, part)
        lead = place.offset % 4
        size = round_up(lead + nbytes, 4)
        with device.commands() as encoder:
            encoder.copy_buffer_to_buffer(
                place.memory.buffer, place.offset - lead, device.readback, 0, size
            )
        device.readback.map_sync("READ", 0, size)
        try:
            mapped = np.frombuffer(device.readback.read_mapped(copy=False), np.uint8, nbytes, lead)
            _part(dst, origin, part)[...] = mapped.reshape(part[::-1])
            del mapped
        finally:
            device.readback.unmap()
