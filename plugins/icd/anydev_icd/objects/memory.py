"""Memory objects: buffers, sub-buffers and images."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

import anydev
from anydev_icd import client
from anydev_icd.client import BYTE
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import Context, call_destructors
from anydev_icd.objects.devices import Device
from anydev_icd.objects.formats import Geometry
from anydev_icd.objects.handles import Counted, Handles

READ_WRITE, WRITE_ONLY, READ_ONLY = 1, 2, 4
USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = 8, 16, 32
HOST_WRITE_ONLY, HOST_READ_ONLY, HOST_NO_ACCESS = 128, 256, 512
ACCESS = READ_WRITE | WRITE_ONLY | READ_ONLY
SOURCE = USE_HOST_PTR | ALLOC_HOST_PTR | COPY_HOST_PTR
HOST_ACCESS = HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS

Part = Callable[[Device], anydev.Buffer]
"""Gives a part of a memory object when a command runs, since until then it may move."""

MEMORIES: Handles[Memory] = Handles(Code.INVALID_MEM_OBJECT, "a memory object")


class Mapping(NamedTuple):
    """A part of a memory object that the client has mapped.

    Attributes:
        array: What the client sees.
        written: If that is a copy which the client may write, the part that it goes back to.
    """

    array: NDArray[Any]
    written: Part | None


class Memory(Counted):
    """A memory object. Its data are on one device of the context, and move to the one that uses it.

    Attributes:
        host: The client's memory under `USE_HOST_PTR`, or else 0.
        in_place: Whether `buffer` is that very memory. Otherwise maps bring that up to date.
        home: The device that `buffer` is on, or None if `on` must do more than return it.
        mappings: Those that are open, by their address.
    """

    handles = MEMORIES
    buffer: anydev.Buffer
    parent: Buffer | None = None
    origin = 0
    in_place = False

    def __init__(
        self, context: Context, flags: int, size: int, host: int, properties: dict[int, int] | None
    ) -> None:
        self.context, self.flags, self.size, self.properties = context, flags, size, properties
        self.host = host if flags & USE_HOST_PTR else 0
        self.home: Device | None = None
        self.mappings: dict[int, list[Mapping]] = {}
        self.destructors: list[tuple[int, int]] = []

    def publish(self) -> int:
        (self.parent or self.context).retain()
        return super().publish()

    def on(self, device: Device) -> anydev.Buffer:
        """Return the data, on a device of the context."""
        if self.home is device:
            return self.buffer
        if not self.references:
            raise Refusal(Code.INVALID_MEM_OBJECT, "a memory object in use was released")
        return self._move(device)

    def _move(self, device: Device) -> anydev.Buffer:
        moved = self.buffer.to(device.runtime)
        self.buffer, self.home = moved, device
        return moved

    def check_host_access(self, *, reads: int = False, writes: int = False) -> None:
        """Refuse what the object's `CL_MEM_HOST_` flags forbid."""
        forbidding = HOST_NO_ACCESS | HOST_WRITE_ONLY * bool(reads) | HOST_READ_ONLY * bool(writes)
        if self.flags & forbidding:
            cause = "the memory object's CL_MEM_HOST_ flag forbids that access"
            raise Refusal(Code.INVALID_OPERATION, cause)

    def destroy(self) -> None:
        self.home = None
        try:
            if self.in_place or self.destructors:  # the client may free its memory next
                self.context.sync()
        finally:
            call_destructors(self.handle, self.destructors)
            del self.buffer  # a kernel's arguments may still hold this object
            self.mappings.clear()
            (self.parent or self.context).release()


class Buffer(Memory):
    """A buffer. `buffer` holds untyped bytes."""

    def allocate(self, host: int) -> Buffer:
        """Get its memory, with the client's data if there are any."""
        device, *others = self.context.devices
        if self.host and not others and device.shares_memory:
            self.buffer, self.in_place = device.runtime.wrap(host, self.size, BYTE), True
        elif host:
            self.buffer = device.runtime.upload(client.array(host, self.size))
        else:
            self.buffer = device.runtime.empty(self.size, BYTE)
        self.home = device
        return self

    def check_range(self, offset: int, size: int) -> None:
        """Refuse bytes that it does not have."""
        if offset + size > self.size:
            cause = f"{size} bytes at the offset {offset} pass the end of a buffer of {self.size}"
            raise Refusal(Code.INVALID_VALUE, cause)

    def part(self, offset: int, size: int, device: Device) -> anydev.Buffer:
        """Return a run of its bytes."""
        whole = self.on(device)
        return whole if size == self.size else whole[offset : offset + size]


class SubBuffer(Buffer):
    """A part of another buffer."""

    parent: Buffer

    def __init__(self, parent: Buffer, flags: int, origin: int, size: int) -> None:
        super().__init__(parent.context, flags, size, parent.host + origin, None)
        self.parent, self.origin, self.in_place = parent, origin, parent.in_place
        self._whole = parent.buffer
        self.buffer = self._whole[origin : origin + size]
        self.home = parent.home if len(self.context.devices) == 1 else None

    def _move(self, device: Device) -> anydev.Buffer:
        if (whole := self.parent.on(device)) is not self._whole:
            self._whole, self.buffer = whole, whole[self.origin : self.origin + self.size]
        return self.buffer

    def destroy(self) -> None:
        del self._whole
        super().destroy()


class Image(Memory):
    """An image. `buffer` has the axes of its scope, and then the channels.

    Attributes:
        pitches: The bytes between rows and between slices in the client's memory.
    """

    geometry: Geometry
    pitches: tuple[int, int]

    def allocate(self, geometry: Geometry, host: int, pitches: tuple[int, int]) -> Image:
        """Get its memory, with the client's data if there are any."""
        self.geometry = geometry
        self.pitches = pitches if self.host else geometry.pitches(geometry.size, 0, 0)
        self.home = device = self.context.with_images[0]
        self.buffer = device.runtime.empty(geometry.shape, geometry.dtype, geometry.scope)
        if host:
            data = geometry.in_host(host, geometry.size, pitches)
            anydev.copy(self.part((), device), data)
        return self

    def _move(self, device: Device) -> anydev.Buffer:
        device.check_images()
        return super()._move(device)

    def part(self, index: tuple[slice, ...], device: Device) -> anydev.Buffer:
        """Return a box of it. Every kind has the axes z, y, x and the channels there."""
        whole = self.on(device)
        return whole[(None,) * (4 - whole.ndim)][index]


def as_buffer(memory: Memory) -> Buffer:
    """Refuse an image."""
    if not isinstance(memory, Buffer):
        raise Refusal(Code.INVALID_MEM_OBJECT, "it takes a buffer, not an image")
    return memory


def as_image(memory: Memory) -> Image:
    """Refuse a buffer."""
    if not isinstance(memory, Image):
        raise Refusal(Code.INVALID_MEM_OBJECT, "it takes an image, not a buffer")
    return memory


def buffer_in(context: Context, handle: int) -> Buffer:
    """Look up a buffer of a context."""
    context.check_owns(found := as_buffer(MEMORIES[handle]), "the buffer")
    return found


def image_in(context: Context, handle: int) -> Image:
    """Look up an image of a context."""
    context.check_owns(found := as_image(MEMORIES[handle]), "the image")
    return found
