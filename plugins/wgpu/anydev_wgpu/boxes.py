"""Copies and fills boxes of bytes on the device, at any alignment."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from anydev_wgpu import pipelines
from anydev_wgpu.driver import Device, Memory
from anydev_wgpu.formats import limits, wgsl
from anydev_wgpu.formats.model import OFFSET_ALIGNMENT, round_up

Extent = tuple[int, int, int]
"""Bytes in a row, rows in a slice, and slices."""

_BOX = struct.Struct("<10I8x16s")  # as in bytes.wgsl
_BLOCK = 256
_WINDOW_BYTES = 64 << 20  # every device binds twice as much


@dataclass(frozen=True)
class Place:
    """Where a box lies in an allocation."""

    memory: Memory
    offset: int
    row_pitch: int = 0
    slice_pitch: int = 0

    def moved(self, x: int, y: int, z: int) -> Place:
        """Return the place of the box that starts this far into this one."""
        return replace(self, offset=self.offset + x + y * self.row_pitch + z * self.slice_pitch)

    def span(self, extent: Extent) -> int:
        """Count the bytes from the box's first to its last."""
        return extent[0] + (extent[1] - 1) * self.row_pitch + (extent[2] - 1) * self.slice_pitch


def pieces(
    extent: Extent, places: Sequence[Place], most: int, origin: Extent = (0, 0, 0)
) -> Iterator[tuple[Extent, Extent]]:
    """Yield origins and extents of pieces that hold `most` bytes or fewer and fit a binding."""
    if math.prod(extent) <= most and all(place.span(extent) <= _WINDOW_BYTES for place in places):
        yield origin, extent
        return
    axis = max(axis for axis in range(3) if extent[axis] > 1)
    half = extent[axis] // 2 if axis else round_up(extent[0] // 2, OFFSET_ALIGNMENT)
    yield from pieces(_with_axis(extent, axis, half), places, most, origin)
    rest = _with_axis(extent, axis, extent[axis] - half)
    yield from pieces(rest, places, most, _with_axis(origin, axis, origin[axis] + half))


def is_whole_words(place: Place, extent: Extent) -> bool:
    """Tell whether a box is one run that WebGPU's own commands take."""
    return place.span(extent) == math.prod(extent) and not (place.offset | math.prod(extent)) % 4


def is_plain_copy(dst: Place, src: Place, extent: Extent) -> bool:
    """Tell whether a copy is one command of WebGPU's."""
    apart = dst.memory is not src.memory
    return apart and is_whole_words(dst, extent) and is_whole_words(src, extent)


def is_plain_fill(dst: Place, nbytes: int, pattern: bytes) -> bool:
    """Tell whether a fill is one command of WebGPU's."""
    return not any(pattern) and is_whole_words(dst, (nbytes, 1, 1))


def copy(device: Device, dst: Place, src: Place, extent: Extent) -> None:
    """Copy a box."""
    if is_plain_copy(dst, src, extent):
        device.copy(dst.memory, dst.offset, src.memory, src.offset, math.prod(extent))
        return
    for origin, part in pieces(extent, (dst, src), _WINDOW_BYTES):
        _run(device, "copy", (dst.moved(*origin), src.moved(*origin)), part)


def fill(device: Device, dst: Place, nbytes: int, pattern: bytes) -> None:
    """Repeat a pattern whose length divides 16 and the offset."""
    if is_plain_fill(dst, nbytes, pattern):
        device.clear(dst.memory, dst.offset, nbytes)
        return
    for origin, part in pieces((nbytes, 1, 1), (), _WINDOW_BYTES):
        _run(device, "fill", (dst.moved(*origin),), part, pattern * (16 // len(pattern)))


def _with_axis(values: Extent, axis: int, value: int) -> Extent:
    x, y, z = (value if index == axis else old for index, old in enumerate(values))
    return x, y, z


def _run(
    device: Device, name: str, places: Sequence[Place], extent: Extent, pattern: bytes = b""
) -> None:
    if not device.builtins:
        text = Path(__file__).with_name("bytes.wgsl").read_text("utf-8")
        with limits.reading():
            shader = wgsl.read(wgsl.prepare(text, {}), {})
        device.builtins = pipelines.build(device.gpu, shader)
    width, height, depth = extent
    ranges, geometry = [], []
    for place in places:
        lead = place.offset % OFFSET_ALIGNMENT
        ranges.append((place.memory, place.offset - lead, round_up(lead + place.span(extent), 4)))
        geometry.append((lead, place.row_pitch * (height > 1), place.slice_pitch * (depth > 1)))
    words = (width + 6) // 4  # a row may start at the last byte of a word
    box = _BOX.pack(*extent, words, *geometry[0], *geometry[-1], pattern)
    blocks = -(-words * height * depth // _BLOCK)
    rows = -(-blocks // device.limits["max-compute-workgroups-per-dimension"])
    ranges.append((device.uniforms, 0, _BOX.size))
    grid = -(-blocks // rows), rows, 1
    device.dispatch(device.builtins[name], tuple(ranges), [(grid, b"")], box)
