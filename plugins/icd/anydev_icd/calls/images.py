"""Making images, and reading, writing, copying and filling them."""

from __future__ import annotations

import operator
import struct
from functools import partial
from math import prod

import numpy as np

import anydev
from anydev_icd import client
from anydev_icd.calls import memory, transfers
from anydev_icd.client import MEMORY, uint, word
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects import formats
from anydev_icd.objects.contexts import CONTEXTS, Context
from anydev_icd.objects.formats import (
    IMAGE1D_ARRAY,
    IMAGE1D_BUFFER,
    IMAGE2D,
    IMAGE2D_ARRAY,
    IMAGE3D,
    KINDS,
    Geometry,
)
from anydev_icd.objects.memory import MEMORIES, Image, as_image, buffer_in, image_in
from anydev_icd.objects.queues import QUEUES, Queue

_READ, _WRITE, _COPY, _TO_BUFFER, _FROM_BUFFER = range(0x11F6, 0x11FB)
_FILL = 0x1208
_KERNEL_READ_AND_WRITE = 1 << 12
_ORDERS, _CHANNEL_TYPES = range(0x10B0, 0x10C4), range(0x10D0, 0x10E1)
_FORMAT, _DESCRIPTOR = struct.Struct("II"), struct.Struct("I6QIIQ")


def _supported(context: Context, kind: int) -> list[tuple[int, int]]:
    """List the formats that all devices with images have, since an image may move to any."""
    lists = [formats.supported(each, kind) for each in context.with_images]
    return [format for format in lists[0] if all(format in own for own in lists)] if lists else []


def clGetSupportedImageFormats(
    handle: int, flags: int, kind: int, room: int, out: int, count: int
) -> None:
    context = CONTEXTS[handle]
    memory.check_flags(flags & ~_KERNEL_READ_AND_WRITE)
    if kind not in (*KINDS, IMAGE1D_BUFFER):
        raise Refusal(Code.INVALID_VALUE, f"{kind:#x} is not a type of image")
    both_ways = (each.has("read_write_images") for each in context.with_images)
    lacking = flags & _KERNEL_READ_AND_WRITE and not all(both_ways)
    found = [] if lacking else _supported(context, kind)
    client.answer_list([_FORMAT.pack(*format) for format in found], room, out, count)


def _create(
    handle: int, properties: int, flags: int, format: int, kind: int, size: tuple[int, ...],
    pitches: tuple[int, int], host: int, bad_pitch: Code = Code.INVALID_IMAGE_SIZE,
) -> int:  # fmt: skip
    context, given = CONTEXTS[handle], memory.read_properties(properties)
    memory.check_source(flags, host)
    context.check_images()
    order, channel_type = _FORMAT.unpack_from(MEMORY, format) if format else (0, 0)
    if order not in _ORDERS or channel_type not in _CHANNEL_TYPES:
        raise Refusal(Code.INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is NULL or unknown")
    if (order, channel_type) not in _supported(context, kind):
        raise Refusal(
            Code.IMAGE_FORMAT_NOT_SUPPORTED,
            f"the order {order:#x} with the type {channel_type:#x} is not supported. The platform "
            "has CL_R, CL_RG and CL_RGBA with types that are not packed, and no images of buffers.",
        )
    size, most = size[: KINDS[kind].axes], KINDS[kind].largest(context.with_images[0])
    if not all(size) or any(map(operator.gt, size, most)):
        raise Refusal(Code.INVALID_IMAGE_SIZE, f"the size {size} is empty or more than {most}")
    geometry = Geometry(kind, order, channel_type, (*size, 1, 1)[:3])
    if (any(pitches) and not host) or pitches[0] % geometry.pixel_bytes:
        raise Refusal(bad_pitch, "a pitch needs a host pointer, and must hold whole pixels")
    pitches = geometry.pitches(geometry.size, *pitches, bad_pitch)
    image = Image(context, flags, prod(size) * geometry.pixel_bytes, host, given)
    return image.allocate(geometry, host, pitches).publish()


def clCreateImage2D(
    context: int, flags: int, format: int, width: int, height: int, row: int, host: int
) -> int:
    return _create(context, 0, flags, format, IMAGE2D, (width, height), (row, 0), host)


def clCreateImage3D(
    context: int, flags: int, format: int, width: int, height: int, depth: int,
    row: int, layer: int, host: int,
) -> int:  # fmt: skip
    return _create(context, 0, flags, format, IMAGE3D, (width, height, depth), (row, layer), host)


def clCreateImage(context: int, flags: int, format: int, descriptor: int, host: int) -> int:
    return clCreateImageWithProperties(context, 0, flags, format, descriptor, host)


def clCreateImageWithProperties(
    context: int, properties: int, flags: int, format: int, descriptor: int, host: int
) -> int:
    CONTEXTS[context]
    invalid = Code.INVALID_IMAGE_DESCRIPTOR
    if not descriptor:
        raise Refusal(invalid, "the descriptor is NULL")
    kind, width, height, depth, layers, row, layer, *rest = _DESCRIPTOR.unpack_from(
        MEMORY, descriptor
    )
    if kind != IMAGE1D_BUFFER and (kind not in KINDS or any(rest)):
        raise Refusal(invalid, "the type is unknown, or there are mip levels, samples or a buffer")
    size = width, layers if kind == IMAGE1D_ARRAY else height, depth if kind == IMAGE3D else layers
    return _create(context, properties, flags, format, kind, size, (row, layer), host, invalid)


def clGetImageInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    image = as_image(MEMORIES[handle])
    geometry = image.geometry
    (width, height, depth), kind = geometry.size, geometry.type
    answers = {
        0x1110: _FORMAT.pack(geometry.order, geometry.channel_type),
        0x1111: word(geometry.pixel_bytes),
        0x1112: word(image.pitches[0]),
        0x1113: word(image.pitches[1] * geometry.has_slices),
        0x1114: word(width),
        0x1115: word(height * (kind in (IMAGE2D, IMAGE2D_ARRAY, IMAGE3D))),
        0x1116: word(depth * (kind == IMAGE3D)),
        0x1117: word({IMAGE1D_ARRAY: height, IMAGE2D_ARRAY: depth}.get(kind, 0)),
        0x1118: word(0),  # BUFFER
        0x1119: uint(0),  # NUM_MIP_LEVELS
        0x111A: uint(0),  # NUM_SAMPLES
    }
    client.answer(answers, query, room, out, size)


def read_box(
    queue: Queue, handle: int, origin: int, region: int
) -> tuple[Image, tuple[int, ...], tuple[slice, ...]]:
    """Check a command's image and its box. Return the image, the box's size and its slices."""
    image = image_in(queue.context, handle)
    queue.device.check_images()
    sides = client.read_words(region, 3, "the region")
    return image, sides, image.geometry.index(client.read_words(origin, 3, "the origin"), sides)


def _transfer(
    writes: bool, owner: int, handle: int, blocking: int, origin: int, region: int,
    row: int, layer: int, host: int, count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    image, sides, index = read_box(queue, handle, origin, region)
    pitches = image.geometry.pitches(sides, row, layer)
    array = image.geometry.in_host(client.required(host, "the host pointer"), sides, pitches)
    image.check_host_access(reads=not writes, writes=writes)
    work = transfers.with_host(queue, partial(image.part, index), array, writes)
    queue.enqueue(_WRITE if writes else _READ, work, count, waits, out, (image,), blocking)


clEnqueueReadImage, clEnqueueWriteImage = partial(_transfer, False), partial(_transfer, True)


def clEnqueueCopyImage(
    owner: int, source: int, target: int, src_origin: int, dst_origin: int, region: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    src, _, read = read_box(queue, source, src_origin, region)
    dst, _, written = read_box(queue, target, dst_origin, region)
    if len({(each.geometry.order, each.geometry.channel_type) for each in (src, dst)}) > 1:
        raise Refusal(Code.IMAGE_FORMAT_MISMATCH, "the two images have different formats")
    pairs = zip(read, written, strict=True)
    if src is dst and all(a.start < b.stop and b.start < a.stop for a, b in pairs):
        raise Refusal(Code.MEM_COPY_OVERLAP, "the source and the destination overlap")
    parts = partial(dst.part, written), partial(src.part, read)
    queue.enqueue(_COPY, transfers.within(queue, *parts), count, waits, out, (src, dst))


def _copy_with_buffer(
    command: int, owner: int, picture: int, linear: int, origin: int, region: int, offset: int,
    count: int, waits: int, out: int,
) -> None:  # fmt: skip
    queue = QUEUES[owner]
    buffer = buffer_in(queue.context, linear)
    image, sides, index = read_box(queue, picture, origin, region)
    geometry = image.geometry
    buffer.check_range(offset, size := prod(sides) * geometry.pixel_bytes)

    def work() -> None:
        shape = *reversed(sides), geometry.channels
        packed = buffer.part(offset, size, queue.device).view(shape, geometry.dtype)
        pixels = image.part(index, queue.device)
        dst, src = (packed, pixels) if command == _TO_BUFFER else (pixels, packed)
        anydev.copy(dst, src, queue.stream)

    queue.enqueue(command, work, count, waits, out, (image, buffer))


clEnqueueCopyImageToBuffer = partial(_copy_with_buffer, _TO_BUFFER)


def clEnqueueCopyBufferToImage(
    queue: int, buffer: int, image: int, offset: int, origin: int, region: int, *events: int
) -> None:
    _copy_with_buffer(_FROM_BUFFER, queue, image, buffer, origin, region, offset, *events)


def clEnqueueFillImage(
    owner: int, handle: int, color: int, origin: int, region: int, count: int, waits: int, out: int
) -> None:
    queue = QUEUES[owner]
    image, _, index = read_box(queue, handle, origin, region)
    geometry = image.geometry
    given = MEMORY[client.required(color, "the colour") : color + 4 * geometry.channels].tobytes()
    pixel = geometry.pixel(given)

    def work() -> None:
        pixels = image.part(index, queue.device)
        packed = queue.device.runtime.empty(pixels.size // pixel.size, np.dtype(f"V{pixel.nbytes}"))
        packed.fill(pixel.tobytes(), queue.stream)
        anydev.copy(pixels, packed.view(pixels.shape, pixels.dtype), queue.stream)

    queue.enqueue(_FILL, work, count, waits, out, (image,))
