"""Mapping buffers and images into the client's memory.

A buffer on the CPU is mapped where it lies. Anything else is copied, to the client's own memory
under `USE_HOST_PTR`, and copied back when it is unmapped.
"""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anydev_icd import client
from anydev_icd.calls import images, transfers
from anydev_icd.calls.queues import nothing
from anydev_icd.client import BYTE, MEMORY, WORD
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.memory import MEMORIES, Mapping, Memory, Part, buffer_in
from anydev_icd.objects.queues import QUEUES, Queue

_MAP_BUFFER, _MAP_IMAGE, _UNMAP = range(0x11FB, 0x11FE)
_READ, _WRITE, _INVALIDATE = 1, 2, 4
_ALIGNMENT = 128


def _check_flags(memory: Memory, flags: int) -> int:
    """Check `cl_map_flags`. Drivers take 0 for reading and writing."""
    if flags & ~(_READ | _WRITE) and flags != _INVALIDATE:
        raise Refusal(Code.INVALID_VALUE, f"the flags {flags:#x} are unknown or exclude each other")
    memory.check_host_access(reads=flags & _READ, writes=flags & (_WRITE | _INVALIDATE))
    return flags or _READ | _WRITE


def _staging(size: int) -> NDArray[Any]:
    room = np.empty(size + _ALIGNMENT, BYTE)
    return room[-room.ctypes.data % _ALIGNMENT :][:size]


def _map(
    command: int, queue: Queue, memory: Memory, part: Part | None, array: NDArray[Any],
    flags: int, blocking: int, events: tuple[int, int, int],
) -> int:  # fmt: skip
    """Queue a map. Without `part`, `array` is the object's own memory."""

    def wait() -> bool:
        if blocking:
            queue.sync()
        return bool(blocking)

    work = transfers.with_host(queue, part, array, False) if part and flags != _INVALIDATE else wait
    queue.enqueue(command, work, *events, (memory,), blocking)
    mapping = Mapping(array, part if flags != _READ else None)
    memory.mappings.setdefault(address := array.ctypes.data, []).append(mapping)
    return int(address)


def clEnqueueMapBuffer(
    owner: int, handle: int, blocking: int, flags: int, offset: int, size: int,
    count: int, waits: int, out: int,
) -> int:  # fmt: skip
    queue = QUEUES[owner]
    buffer, device = buffer_in(queue.context, handle), queue.device
    buffer.check_range(offset, size)
    if not size:
        raise Refusal(Code.INVALID_VALUE, "a map cannot be empty")
    flags = _check_flags(buffer, flags)
    part: Part | None = partial(buffer.part, offset, size)
    if buffer.host:
        array = client.array(buffer.host + offset, size)
        part = None if buffer.in_place else part
    # The sanitizer sees which bytes a copy writes, but would count all of shared memory as written.
    elif len(queue.context.devices) == 1 and device.shares_memory and not device.sanitizes:
        array, part = client.array(buffer.on(device).native + offset, size), None
    else:
        array = _staging(size)
    return _map(_MAP_BUFFER, queue, buffer, part, array, flags, blocking, (count, waits, out))


def clEnqueueMapImage(
    owner: int, handle: int, blocking: int, flags: int, origin: int, region: int,
    row_out: int, layer_out: int, count: int, waits: int, out: int,
) -> int:  # fmt: skip
    queue = QUEUES[owner]
    image, sides, index = images.read_box(queue, handle, origin, region)
    geometry, flags = image.geometry, _check_flags(image, flags)
    client.required(row_out, "the pointer for the row pitch")
    if geometry.has_slices:
        client.required(layer_out, "the pointer for the slice pitch")
    if image.host:
        pitches = image.pitches
        array = geometry.in_host(image.host, geometry.size, pitches)[index]
    else:
        pitches = geometry.pitches(sides, 0, 0)
        array = _staging(prod(sides) * geometry.pixel_bytes).view(geometry.dtype)
        array = array.reshape(*reversed(sides), geometry.channels)
    WORD.pack_into(MEMORY, row_out, pitches[0])
    if layer_out:
        WORD.pack_into(MEMORY, layer_out, pitches[1] * geometry.has_slices)
    part = partial(image.part, index)
    return _map(_MAP_IMAGE, queue, image, part, array, flags, blocking, (count, waits, out))


def clEnqueueUnmapMemObject(
    owner: int, handle: int, address: int, count: int, waits: int, out: int
) -> None:
    queue, memory = QUEUES[owner], MEMORIES[handle]
    queue.context.check_owns(memory, "the memory object")
    if not (mappings := memory.mappings.get(address)):
        raise Refusal(Code.INVALID_VALUE, f"{address:#x} is not a mapping of this memory object")
    array, written = mapping = mappings[-1]
    work = transfers.with_host(queue, written, array, True) if written else nothing
    queue.enqueue(_UNMAP, work, count, waits, out, (memory, mapping))
    mappings.pop()
    if not mappings:
        memory.mappings.pop(address, None)
