"""Making buffers, and reading, writing, copying and filling them."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

import anydev
from anydev_icd import client
from anydev_icd.calls import memory, transfers
from anydev_icd.client import BYTE, MEMORY
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import CONTEXTS
from anydev_icd.objects.devices import Device
from anydev_icd.objects.memory import (
    ACCESS,
    HOST_ACCESS,
    HOST_NO_ACCESS,
    MEMORIES,
    READ_WRITE,
    SOURCE,
    Buffer,
    SubBuffer,
    as_buffer,
    buffer_in,
)
from anydev_icd.objects.queues import QUEUES

_READ, _WRITE, _COPY, _FILL = 0x11F3, 0x11F4, 0x11F5, 0x1207
_READ_RECT, _WRITE_RECT, _COPY_RECT = 0x1201, 0x1202, 0x1203
_REGION = 0x1220
_PATTERNS = {2**n: np.dtype(f"u{2**n}" if n < 4 else f"V{2**n}") for n in range(8)}


def clCreateBuffer(context: int, flags: int, size: int, host: int) -> int:
    return clCreateBufferWithProperties(context, 0, flags, size, host)


def clCreateBufferWithProperties(
    handle: int, properties: int, flags: int, size: int, host: int
) -> int:
    context, given = CONTEXTS[handle], memory.read_properties(properties)
    memory.check_source(flags, host)
    if size > (most := context.max_allocation) or not size:
        raise Refusal(Code.INVALID_BUFFER_SIZE, f"a buffer has 1 to {most} bytes, not {size}")
    return Buffer(context, flags, size, host, given).allocate(host).publish()


def clCreateSubBuffer(handle: int, flags: int, kind: int, region: int) -> int:
    parent = as_buffer(MEMORIES[handle])
    if parent.parent:
        raise Refusal(Code.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
    memory.check_flags(flags)
    if flags & SOURCE or kind != _REGION:
        raise Refusal(Code.INVALID_VALUE, "a sub-buffer is a region, with no _HOST_PTR flag")
    # Each of the two groups of flags is inherited, and may only be made stricter.
    for group, widest, strictest in (ACCESS, READ_WRITE, 0), (HOST_ACCESS, 0, HOST_NO_ACCESS):
        own, inherited = flags & group, parent.flags & group
        if own not in (0, inherited, strictest) and inherited not in (0, widest):
            raise Refusal(Code.INVALID_VALUE, "the flags allow what those of the buffer forbid")
        flags |= own or inherited
    origin, size = client.read_words(region, 2, "the region")
    if not size:
        raise Refusal(Code.INVALID_BUFFER_SIZE, "a sub-buffer cannot be empty")
    parent.check_range(origin, size)
    if origin % (alignment := min(each.alignment for each in parent.context.devices)):
        cause = f"a sub-buffer starts at a multiple of {alignment} bytes, not at {origin}"
        raise Refusal(Code.MISALIGNED_SUB_BUFFER_OFFSET, cause)
    return SubBuffer(parent, flags | parent.flags & SOURCE, origin, size).publish()


def _transfer(
    writes: bool, owner: int, handle: int, blocking: int, offset: int, size: int, host: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    buffer = buffer_in(queue.context, handle)
    buffer.check_range(offset, size)
    array = client.array(client.required(host, "the host pointer"), size)
    buffer.check_host_access(reads=not writes, writes=writes)
    work = transfers.with_host(queue, partial(buffer.part, offset, size), array, writes)
    queue.enqueue(_WRITE if writes else _READ, work, count, waits, out, (buffer,), blocking)


clEnqueueReadBuffer, clEnqueueWriteBuffer = partial(_transfer, False), partial(_transfer, True)


def clEnqueueCopyBuffer(
    owner: int, source: int, target: int, src_offset: int, dst_offset: int, size: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    src, dst = buffer_in(queue.context, source), buffer_in(queue.context, target)
    src.check_range(src_offset, size)
    dst.check_range(dst_offset, size)
    apart = abs(src.origin + src_offset - dst.origin - dst_offset)
    if _share_memory(src, dst) and apart < size:
        raise Refusal(Code.MEM_COPY_OVERLAP, "the source and the destination overlap")
    parts = partial(dst.part, dst_offset, size), partial(src.part, src_offset, size)
    queue.enqueue(_COPY, transfers.within(queue, *parts), count, waits, out, (src, dst))


def _share_memory(one: Buffer, other: Buffer) -> bool:
    return (one.parent or one) is (other.parent or other)


def clEnqueueFillBuffer(
    owner: int, handle: int, pattern: int, length: int, offset: int, size: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    buffer = buffer_in(queue.context, handle)
    buffer.check_range(offset, size)
    if length not in _PATTERNS or offset % length or size % length:
        cause = "the pattern's size must be a power of 2 up to 128, and divide the offset and size"
        raise Refusal(Code.INVALID_VALUE, cause)
    value = MEMORY[client.required(pattern, "the pattern") : pattern + length].tobytes()

    def work() -> None:
        part = buffer.part(offset, size, queue.device)
        part.view(dtype=_PATTERNS[length]).fill(value, queue.stream)

    queue.enqueue(_FILL, work, count, waits, out, (buffer,))


class _Box(NamedTuple):
    """A rectangle of bytes, with its shape and strides along z, y and x."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, int, int]

    @property
    def span(self) -> int:
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def row_starts(self) -> np.ndarray[tuple[int, ...], np.dtype[np.int64]]:
        slices, rows = np.ogrid[: self.shape[0], : self.shape[1]]
        return np.ravel(self.offset + slices * self.strides[0] + rows * self.strides[1])

    def of(self, buffer: Buffer, device: Device) -> anydev.Buffer:
        return buffer.part(self.offset, self.span, device).view(self.shape, strides=self.strides)


def _read_box(origin: int, region: int, row: int, layer: int) -> _Box:
    x, y, z = client.read_words(origin, 3, "the origin")
    width, height, depth = sides = client.read_words(region, 3, "the region")
    if not all(sides):
        raise Refusal(Code.INVALID_VALUE, f"the region {sides} is empty")
    row = row or width
    layer = layer or row * height
    if row < width or layer < row * height:
        raise Refusal(
            Code.INVALID_VALUE, f"the pitches {row} and {layer} are too small for {sides}"
        )
    return _Box(z * layer + y * row + x, (depth, height, width), (layer, row, 1))


def _transfer_rect(
    writes: bool, owner: int, handle: int, blocking: int, origin: int, host_origin: int,
    region: int, row: int, layer: int, host_row: int, host_layer: int, host: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    buffer = buffer_in(queue.context, handle)
    box = _read_box(origin, region, row, layer)
    near = _read_box(host_origin, region, host_row, host_layer)
    buffer.check_range(box.offset, box.span)
    start = client.required(host, "the host pointer") + near.offset
    buffer.check_host_access(reads=not writes, writes=writes)
    array = client.strided(start, near.shape, BYTE, near.strides)
    work = transfers.with_host(queue, partial(box.of, buffer), array, writes)
    command = _WRITE_RECT if writes else _READ_RECT
    queue.enqueue(command, work, count, waits, out, (buffer,), blocking)


clEnqueueReadBufferRect = partial(_transfer_rect, False)
clEnqueueWriteBufferRect = partial(_transfer_rect, True)


def clEnqueueCopyBufferRect(
    owner: int, source: int, target: int, src_origin: int, dst_origin: int, region: int,
    src_row: int, src_layer: int, dst_row: int, dst_layer: int, count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    src, dst = buffer_in(queue.context, source), buffer_in(queue.context, target)
    read = _read_box(src_origin, region, src_row, src_layer)
    written = _read_box(dst_origin, region, dst_row, dst_layer)
    src.check_range(read.offset, read.span)
    dst.check_range(written.offset, written.span)
    if _share_memory(src, dst):
        rows = np.concatenate([read.row_starts() + src.origin, written.row_starts() + dst.origin])
        if np.diff(np.sort(rows)).min() < read.shape[2]:
            raise Refusal(Code.MEM_COPY_OVERLAP, "the source and the destination overlap")
    work = transfers.within(queue, partial(written.of, dst), partial(read.of, src))
    queue.enqueue(_COPY_RECT, work, count, waits, out, (src, dst))
