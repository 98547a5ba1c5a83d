"""Allocations, copies and fills."""

from __future__ import annotations

import ctypes
import itertools
import struct

from anydev.plugin import HostBytes, OutOfMemoryError, Pitched, Region, hookimpl
from anydev_host import machine, runtime, streams, systems
from anydev_host.devices import Device
from anydev_host.streams import Stream

_HUGE_PAGE = 2 << 20
# Arrays that all start on a huge page compete for the same cache sets, so each is shifted a little.
_SHIFTS = itertools.cycle(range(0, 16 * 4352, 4352))
_BOX = struct.Struct("=9Q")

_mappings: dict[int, tuple[int, int]] = {}
_mapped_bytes = 0


@hookimpl
def anydev_malloc(nbytes: int) -> int:
    """Return the address of `nbytes`, a multiple of 256, aligned to 256."""
    if nbytes >= _HUGE_PAGE:
        return _map(nbytes)
    address = systems.current().memory.allocate(256, nbytes)
    if not address:
        raise OutOfMemoryError(f"the system refused {nbytes:,} bytes")
    return address


def _map(nbytes: int) -> int:
    global _mapped_bytes
    # A system grants more than it has, and then swaps or kills the process, so ask first.
    free, total = machine.memory()
    if nbytes > (room := max(min(free, total - _mapped_bytes), 0)):
        raise OutOfMemoryError(f"{nbytes:,} bytes do not fit: the host has {room:,} left")
    shift = next(_SHIFTS)
    length = nbytes + shift + _HUGE_PAGE
    pages = systems.current().memory
    if not (start := pages.map_pages(length)):
        raise OutOfMemoryError(f"the system refused {nbytes:,} bytes; see its limits (ulimit -v)")
    aligned = start + -start % _HUGE_PAGE
    pages.prefer_huge_pages(aligned, shift + nbytes)
    _mappings[aligned + shift] = start, length
    _mapped_bytes += length
    return aligned + shift


@hookimpl
def anydev_free(device: Device, memory: int) -> None:
    if device.sanitize:
        from anydev_host.sanitizer import written

        written.forget(memory)
    free(memory)


def free(memory: int) -> None:
    global _mapped_bytes
    if mapping := _mappings.pop(memory, None):
        _mapped_bytes -= mapping[1]
        systems.current().memory.unmap_pages(*mapping)
    else:
        systems.current().memory.free(memory)


@hookimpl
def anydev_mark_memory(memory: Region, state: str) -> None:
    from anydev_host.sanitizer import written

    if state == "new":
        written.track(memory.address, memory.nbytes)
    else:
        written.forget(memory.address, memory.nbytes)


def address_of(memory: Region | HostBytes) -> int:
    if isinstance(memory, Region):
        return memory.address
    if memory.flags.writeable:  # Several times quicker than `ctypes.data`.
        return ctypes.addressof(ctypes.c_char.from_buffer(memory.data))
    return memory.ctypes.data


def copy_box(device: Device, stream: Stream, *box: int) -> None:
    """Copy a box, given each side's address, row pitch and slice pitch, and then the extent."""
    packed = _BOX.pack(*box)
    if device.sanitize:
        from anydev_host.sanitizer import written

        # The table changes now, so earlier work must have ended: a launch may still be running
        # on another thread, or after Ctrl-C.
        streams.anydev_sync(device, stream)
        written.copy(packed)
    runtime.submit(device.runtime.copy, stream.address, packed)


@hookimpl
def anydev_memory_info() -> tuple[int, int]:
    return machine.memory()


@hookimpl
def anydev_copy(
    device: Device, dst: Region | HostBytes, src: Region | HostBytes, stream: Stream
) -> None:
    copy_box(device, stream, address_of(dst), 0, 0, address_of(src), 0, 0, dst.nbytes, 1, 1)


@hookimpl
def anydev_copy_rect(
    device: Device, dst: Pitched, src: Pitched, extent: tuple[int, int, int], stream: Stream
) -> None:
    sides = [(address_of(side.memory), side.row_pitch, side.slice_pitch) for side in (dst, src)]
    copy_box(device, stream, *sides[0], *sides[1], *extent)


@hookimpl
def anydev_fill(device: Device, dst: Region, pattern: bytes, stream: Stream) -> None:
    if device.sanitize:
        from anydev_host.sanitizer import written

        streams.anydev_sync(device, stream)  # as for a copy
        written.mark(dst.address, dst.nbytes)
    repeated = pattern * (16 // len(pattern))
    runtime.submit(device.runtime.fill, stream.address, dst.address, dst.nbytes, repeated)
