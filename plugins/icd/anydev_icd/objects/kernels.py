"""Kernels: their arguments, and the checks and the work of a launch."""

from __future__ import annotations

import operator
from math import prod
from typing import Any

import anydev
from anydev.plugin import Parameter
from anydev_icd.client import MEMORY, WORD
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.devices import Device
from anydev_icd.objects.formats import KINDS
from anydev_icd.objects.handles import Counted, Handles
from anydev_icd.objects.memory import (
    MEMORIES,
    READ_ONLY,
    WRITE_ONLY,
    Buffer,
    Image,
    Memory,
    as_buffer,
    as_image,
)
from anydev_icd.objects.programs import Program
from anydev_icd.objects.queues import Queue
from anydev_icd.objects.samplers import SAMPLERS

Extents = tuple[int, ...]
KERNELS: Handles[Kernel] = Handles(Code.INVALID_KERNEL, "a kernel")

_UNSET = object()
_MOST_IDS = 2**63 - 1


class Kernel(Counted):
    """A kernel, and the arguments that were set on it.

    Attributes:
        built: anydev's kernel for each device that the program is built for.
        sizes: The size of each parameter that is a value, by its position.
        pointers: The positions of the parameters that take buffers.
        args: Each as anydev takes it, except that a memory object is not resolved yet.
        memories: The positions of the parameters that take memory objects.
        checked: The queue's device and the shape of the last launch that passed `check`.
    """

    handles = KERNELS

    def __init__(self, program: Program, name: str, built: dict[Device, anydev.Kernel]) -> None:
        self.program, self.context, self.name, self.built = program, program.context, name, built
        signatures = [each.signature for each in built.values()]
        if None in signatures:
            raise Refusal(Code.INVALID_KERNEL_DEFINITION, f"the parameters of {name} are unknown")
        self.parameters = parameters = signatures[0] or ()
        if len({tuple((p.space, _size(p)) for p in each or ()) for each in signatures}) > 1:
            cause = f"{name} has other parameters on one device than on another"
            raise Refusal(Code.INVALID_KERNEL_DEFINITION, cause)
        self.sizes = {at: _size(p) for at, p in enumerate(parameters) if p.space == "private"}
        self.pointers = {at for at, p in enumerate(parameters) if p.space in ("global", "constant")}
        self.memories = [
            at for at, p in enumerate(parameters) if p.space in ("global", "constant", "image")
        ]
        self.args: list[Any] = [_UNSET] * len(parameters)
        self.checked: object = None
        program.retain()
        program.kernels += 1

    def destroy(self) -> None:
        self.program.kernels -= 1
        self.program.release()

    def on(self, device: Device) -> anydev.Kernel:
        """Return anydev's kernel for a device."""
        if device not in self.built:
            raise Refusal(Code.INVALID_PROGRAM_EXECUTABLE, f"{self.name} is not built for {device}")
        return self.built[device]

    def parameter(self, index: int) -> Parameter:
        """Look up a parameter."""
        if index >= len(self.parameters):
            cause = f"{self.name} has {len(self.parameters)} parameters, so none at index {index}"
            raise Refusal(Code.INVALID_ARG_INDEX, cause)
        return self.parameters[index]

    def read_argument(self, index: int, size: int, address: int) -> Any:
        """Check what `clSetKernelArg` was given, and return the item for `args`."""
        if address:  # Clients set every argument for every launch, so the usual two come first.
            if size == self.sizes.get(index):
                return MEMORY[address : address + size].tobytes()
            if size == WORD.size and index in self.pointers:
                memory = MEMORIES.get(WORD.unpack_from(MEMORY, address)[0])
                if isinstance(memory, Buffer) and memory.context is self.context:
                    return memory
        parameter = self.parameter(index)
        try:
            return self._read(parameter, size, address)
        except Refusal as refusal:
            which = f"argument {index}, '{parameter.type_name} {parameter.name}'"
            raise Refusal(refusal.code, f"{self.name}: {which}: {refusal}") from None

    def _read(self, parameter: Parameter, size: int, address: int) -> Any:
        space = parameter.space
        if space == "local":
            if address:
                raise Refusal(Code.INVALID_ARG_VALUE, "a local pointer takes a size, and no value")
            if not 0 < size < _MOST_IDS:
                raise Refusal(Code.INVALID_ARG_SIZE, f"local memory cannot have {size} bytes")
            return anydev.Local(size, "uint8")
        if not address and not parameter.pointer:
            raise Refusal(Code.INVALID_ARG_VALUE, "the value is NULL")
        if size != (wanted := _size(parameter) if space == "private" else WORD.size):
            raise Refusal(Code.INVALID_ARG_SIZE, f"it takes {wanted} bytes, not {size}")
        handle = WORD.unpack_from(MEMORY, address)[0] if address else 0
        if parameter.pointer and not handle:
            return None
        if space == "sampler":
            return SAMPLERS[handle].value
        memory = MEMORIES[handle]
        if memory.context is not self.context:
            raise Refusal(Code.INVALID_MEM_OBJECT, "the memory object belongs to another context")
        return as_buffer(memory) if parameter.pointer else _check_image(parameter, as_image(memory))

    def check(
        self, device: Device, size: Extents, block: Extents | None, offset: Extents | None
    ) -> None:
        """Refuse a launch that lacks an argument, or whose shape is not allowed."""
        kernel, limits = self.on(device), device.limits
        for arg, parameter in zip(self.args, self.parameters, strict=True):
            if arg is _UNSET:
                cause = f"{self.name}: the argument {parameter.name!r} is not set"
                raise Refusal(Code.INVALID_KERNEL_ARGS, cause)
        if max(size) > _MOST_IDS:
            raise Refusal(Code.INVALID_GLOBAL_WORK_SIZE, f"the global size {size} is too large")
        if (
            offset
            and any(offset)
            and max(map(operator.add, offset, size)) - 1 > limits.max_global_id
        ):
            cause = f"with the offset {offset}, an id passes {limits.max_global_id}"
            raise Refusal(Code.INVALID_GLOBAL_OFFSET, cause)
        if (block := block or kernel.block) is None or not all(size):
            return
        size, block, most = (*size, 1, 1)[:3], (*block, 1, 1)[:3], most_threads(kernel)
        if kernel.block not in (None, block):
            problem = f"is not the {kernel.block} that the kernel requires"
        elif not 0 < prod(block) <= most:
            problem = f"does not have 1 to {most} work-items"
        elif any(map(operator.mod, size, block)):
            problem = f"does not divide the global size {size}"
        elif any(map(operator.gt, block, limits.max_block)):
            cause = f"the local size {block} is more than {limits.max_block} along an axis"
            raise Refusal(Code.INVALID_WORK_ITEM_SIZE, cause)
        elif any(map(operator.gt, map(operator.floordiv, size, block), limits.max_grid)):
            cause = f"the global size {size} makes more groups of {block} than {limits.max_grid}"
            raise Refusal(Code.INVALID_GLOBAL_WORK_SIZE, cause)
        else:
            return
        raise Refusal(
            Code.INVALID_WORK_GROUP_SIZE, f"{self.name}: the local size {block} {problem}"
        )

    def launch(
        self, queue: Queue, args: list[Any], size: Extents, block: Any, offset: Extents | None
    ) -> None:
        """Queue a checked launch, with a copy of `args`."""
        device, given = queue.device, args.copy()
        for at in self.memories:
            if (memory := args[at]) is not None:
                given[at] = memory.buffer if memory.home is device else memory.on(device)
        kernel = self.built[device]
        try:
            kernel(*given, size=size, block=block, offset=offset, stream=queue.stream)
        except anydev.ArgumentError:
            if not (copies := self._realign(queue, args, given)):
                raise
            kernel(*given, size=size, block=block, offset=offset, stream=queue.stream)
            for memory, copy in copies.items():
                if self._may_write(memory, args):
                    anydev.copy(memory.buffer, copy, queue.stream)

    def _realign(self, queue: Queue, args: list[Any], given: list[Any]) -> dict[Any, anydev.Buffer]:
        """Replace the client's own memory by a copy where it is not aligned for the pointer."""
        copies = {
            memory: memory.buffer.to(queue.device.runtime, queue.stream)
            for at in self.memories
            if (memory := args[at]) is not None
            and memory.in_place
            and memory.host % (self.parameters[at].alignment or 1)
        }
        for at in self.memories:
            given[at] = copies.get(args[at], given[at])
        return copies

    def _may_write(self, memory: Memory, args: list[Any]) -> bool:
        writable = (args[at] is memory and not self.parameters[at].const for at in self.memories)
        return not memory.flags & READ_ONLY and any(writable)


def most_threads(kernel: anydev.Kernel) -> int:
    """Return the most work-items in one of a kernel's groups."""
    most = kernel.device.limits.max_threads
    return min(most, kernel.resources.max_threads or most)


def _size(parameter: Parameter) -> int:
    if parameter.space != "private":
        return -1
    return parameter.size if parameter.dtype is None else parameter.dtype.itemsize


def _check_image(parameter: Parameter, image: Image) -> Image:
    if (given := KINDS[image.geometry.type].type_name) != parameter.type_name:
        raise Refusal(Code.INVALID_ARG_VALUE, f"the image is an {given}")
    if image.flags & (WRITE_ONLY if parameter.const else READ_ONLY):
        raise Refusal(Code.INVALID_ARG_VALUE, "the image's flags forbid the kernel's access")
    return image
