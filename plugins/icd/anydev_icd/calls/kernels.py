"""Making kernels, setting their arguments, launching them, and their queries."""

from __future__ import annotations

import ctypes
import struct
from functools import partial
from math import prod

import anydev
from anydev_icd import client
from anydev_icd.client import MEMORY, WORD, Answer, text, uint, word, words
from anydev_icd.errors import Code, Fault, Refusal
from anydev_icd.objects.devices import DEVICES, Device
from anydev_icd.objects.kernels import KERNELS, Kernel, most_threads
from anydev_icd.objects.programs import PROGRAMS, Program
from anydev_icd.objects.queues import QUEUES

_RANGE, _TASK = 0x11F0, 0x11F1
_READERS = {n: struct.Struct(f"{n}Q").unpack_from for n in (1, 2, 3)}
_SPACES = {"global": 0x119B, "image": 0x119B, "local": 0x119C, "constant": 0x119D}
_PRIVATE, _NO_ACCESS = 0x119E, 0x11A3
_ONE = ctypes.c_size_t(1)
_ACCESS = {"read_only": 0x11A0, "write_only": 0x11A1, "read_write": 0x11A2}


def _create(program: Program, name: str) -> Kernel:
    modules = program.executables()
    if not any(present := [name in module.kernels for module in modules.values()]):
        raise Refusal(Code.INVALID_KERNEL_NAME, f"the program has no kernel {name!r}")
    if not all(present):
        raise Refusal(Code.INVALID_KERNEL_DEFINITION, f"only some devices have the kernel {name!r}")
    return Kernel(program, name, {device: module[name] for device, module in modules.items()})


def clCreateKernel(handle: int, name: int) -> int:
    program = PROGRAMS[handle]
    return _create(program, client.read_text(client.required(name, "the name"))).publish()


def clCreateKernelsInProgram(handle: int, room: int, out: int, count: int) -> None:
    program = PROGRAMS[handle]
    first, *others = program.executables().values()
    names = [name for name in first.kernels if all(name in each.kernels for each in others)]
    if out and room < len(names):
        raise Refusal(Code.INVALID_VALUE, f"the program has {len(names)} kernels, not {room}")
    made: list[Kernel] = []
    try:
        for name in names if out else ():
            made.append(_create(program, name))
    except BaseException:
        for kernel in made:
            kernel.destroy()
        raise
    MEMORY[out : out + WORD.size * len(made)] = words(kernel.publish() for kernel in made)
    client.write_count(count, len(names))


def clCloneKernel(handle: int) -> int:
    kernel = KERNELS[handle]
    clone = Kernel(kernel.program, kernel.name, kernel.built)
    clone.args = kernel.args.copy()
    return clone.publish()


def clRetainKernel(kernel: int) -> None:
    KERNELS[kernel].retain()


def clReleaseKernel(kernel: int) -> None:
    KERNELS[kernel].release()


def clSetKernelArg(handle: int, index: int, size: int, address: int) -> None:
    kernel = KERNELS[handle]
    kernel.args[index] = kernel.read_argument(index, size, address)


def clEnqueueNDRangeKernel(
    owner: int, handle: int, dims: int, offsets: int, sizes: int, blocks: int,
    count: int, waits: int, out: int, command: int = _RANGE,
) -> None:  # fmt: skip
    queue, kernel = QUEUES[owner], KERNELS[handle]
    if kernel.context is not queue.context:
        queue.context.check_owns(kernel, "the kernel")
    if (read := _READERS.get(dims)) is None:
        raise Refusal(Code.INVALID_WORK_DIMENSION, f"a launch has 1 to 3 dimensions, not {dims}")
    size = read(MEMORY, sizes) if sizes else (0,) * dims
    block = read(MEMORY, blocks) if blocks else None
    offset = read(MEMORY, offsets) if offsets else None
    if (shape := (queue.device, size, block, offset)) != kernel.checked:
        kernel.check(*shape)
        kernel.checked = shape
    args = kernel.args.copy()
    chosen = block if block and 0 not in size else "auto"
    work = partial(kernel.launch, queue, args, size, chosen, offset)
    try:
        queue.enqueue(command, work, count, waits, out, args)
    except anydev.LaunchError as error:
        if "debug" not in queue.device.runtime.features:
            raise
        raise Fault(str(error)) from None


def clEnqueueTask(queue: int, kernel: int, count: int, waits: int, out: int) -> None:
    one = ctypes.addressof(_ONE)
    clEnqueueNDRangeKernel(queue, kernel, 1, 0, one, one, count, waits, out, _TASK)


def clGetKernelInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    kernel = KERNELS[handle]
    block = next(iter(kernel.built.values())).block
    answers: dict[int, Answer] = {
        0x1190: text(kernel.name),
        0x1191: uint(len(kernel.parameters)),
        0x1192: uint(kernel.references),
        0x1193: word(kernel.context.handle),
        0x1194: word(kernel.program.handle),
        0x1195: text("reqd_work_group_size({},{},{})".format(*block) if block else ""),
    }
    client.answer(answers, query, room, out, size)


def clGetKernelArgInfo(handle: int, index: int, query: int, room: int, out: int, size: int) -> None:
    parameter = KERNELS[handle].parameter(index)
    said = parameter.qualifiers
    marks = parameter.pointer and parameter.const, "restrict" in said, "volatile" in said
    answers = {
        0x1196: uint(_SPACES.get(parameter.space, _PRIVATE)),
        0x1197: uint(next((_ACCESS[each] for each in said if each in _ACCESS), _NO_ACCESS)),
        0x1198: text(parameter.type_name),
        0x1199: word(sum(present << bit for bit, present in enumerate(marks))),
        0x119A: text(parameter.name),
    }
    client.answer(answers, query, room, out, size)


def _built_for(kernel: Kernel, handle: int) -> tuple[Device, anydev.Kernel]:
    """Read the device of a query, which may be null if there is only one."""
    device = DEVICES[handle] if handle or len(kernel.built) > 1 else next(iter(kernel.built))
    if device not in kernel.built:
        raise Refusal(Code.INVALID_DEVICE, f"{kernel.name} is not built for {device}")
    return device, kernel.built[device]


def clGetKernelWorkGroupInfo(
    handle: int, chosen: int, query: int, room: int, out: int, size: int
) -> None:
    kernel = KERNELS[handle]
    device, built = _built_for(kernel, chosen)
    dynamic = sum(arg.nbytes for arg in kernel.args if isinstance(arg, anydev.Local))
    answers = {
        0x11B0: word(most_threads(built)),
        0x11B1: words(built.block or (0, 0, 0)),
        0x11B2: word((built.resources.shared_bytes or 0) + dynamic),
        0x11B3: word(device.block_multiple),
        0x11B4: word(built.resources.local_bytes or 0),
    }
    client.answer(answers, query, room, out, size)


def clGetKernelSubGroupInfo(
    handle: int, chosen: int, query: int, length: int, given: int, room: int, out: int, size: int
) -> None:
    device, built = _built_for(KERNELS[handle], chosen)
    if not device.has("subgroups"):
        raise Refusal(Code.INVALID_OPERATION, f"the device {device} has no sub-groups")
    width, most = device.sub_group_size, most_threads(built)

    def product() -> int:
        if length not in (8, 16, 24):
            raise Refusal(Code.INVALID_VALUE, f"the input is 1 to 3 sizes, not {length} bytes")
        return prod(client.read_words(given, length // WORD.size, "the input"))

    def block() -> bytes:
        fitting = (items, 1, 1) if (items := product() * width) <= most else (0, 0, 0)
        return words(fitting[: max(1, room // WORD.size)])

    answers: dict[int, Answer] = {
        0x2033: lambda: word(min(width, product())),  # MAX_SUB_GROUP_SIZE_FOR_NDRANGE
        0x2034: lambda: word(-(-product() // width)),  # SUB_GROUP_COUNT_FOR_NDRANGE
        0x11B8: block,
        0x11B9: word(-(-most // width)),  # MAX_NUM_SUB_GROUPS
        0x11BA: word(0),  # COMPILE_NUM_SUB_GROUPS
    }
    client.answer(answers, query, room, out, size)


clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo
