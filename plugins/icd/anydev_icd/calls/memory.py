"""What buffers and images share: flags, references, queries and migration."""

from __future__ import annotations

from anydev_icd import client
from anydev_icd.client import uint, word
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.memory import (
    ACCESS,
    COPY_HOST_PTR,
    HOST_ACCESS,
    MEMORIES,
    SOURCE,
    USE_HOST_PTR,
    Image,
)
from anydev_icd.objects.queues import QUEUES

_BUFFER = 0x10F0
_MIGRATE = 0x1206
_TO_HOST, _CONTENT_UNDEFINED = 1, 2


def check_flags(flags: int) -> None:
    """Refuse `cl_mem_flags` that are unknown or that exclude each other."""
    if (
        flags & ~(ACCESS | SOURCE | HOST_ACCESS)
        or (flags & ACCESS).bit_count() > 1
        or (flags & HOST_ACCESS).bit_count() > 1
        or (flags & USE_HOST_PTR and flags & SOURCE != USE_HOST_PTR)
    ):
        raise Refusal(Code.INVALID_VALUE, f"the flags {flags:#x} are unknown or exclude each other")


def check_source(flags: int, host: int) -> None:
    """Check the flags of a new memory object, and the pointer that goes with them."""
    check_flags(flags)
    if bool(host) != bool(flags & (USE_HOST_PTR | COPY_HOST_PTR)):
        cause = (
            "a host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and they need one"
        )
        raise Refusal(Code.INVALID_HOST_PTR, cause)


def read_properties(address: int) -> dict[int, int] | None:
    """Read a memory object's properties, of which OpenCL itself defines none."""
    return client.read_properties(address, (), Code.INVALID_PROPERTY)


def clRetainMemObject(memory: int) -> None:
    MEMORIES[memory].retain()


def clReleaseMemObject(memory: int) -> None:
    MEMORIES[memory].release()


def clSetMemObjectDestructorCallback(memory: int, function: int, data: int) -> None:
    MEMORIES[memory].destructors.append((client.required(function, "the callback"), data))


def clGetMemObjectInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    memory = MEMORIES[handle]
    answers: dict[int, client.Answer] = {
        0x1100: uint(memory.geometry.type if isinstance(memory, Image) else _BUFFER),
        0x1101: word(memory.flags),
        0x1102: word(memory.size),
        0x1103: word(memory.host),
        0x1104: lambda: uint(sum(map(len, memory.mappings.values()))),
        0x1105: uint(memory.references),
        0x1106: word(memory.context.handle),
        0x1107: word(memory.parent.handle if memory.parent else 0),
        0x1108: word(memory.origin),
        0x1109: uint(False),  # USES_SVM_POINTER
        0x110A: lambda: client.properties(memory.properties),
    }
    client.answer(answers, query, room, out, size)


def clEnqueueMigrateMemObjects(
    handle: int, objects: int, handles: int, flags: int, count: int, waits: int, out: int
) -> None:
    queue = QUEUES[handle]
    given = client.read_some(handles, objects, "the objects")
    moved = [MEMORIES[each] for each in given]
    for memory in moved:
        queue.context.check_owns(memory, "a memory object")
    if flags & ~(_TO_HOST | _CONTENT_UNDEFINED):
        raise Refusal(Code.INVALID_VALUE, f"{flags:#x} has bits that are no flags of a migration")

    def work() -> None:
        for memory in () if flags & _TO_HOST else moved:  # where the data lie is only a hint
            memory.on(queue.device)

    queue.enqueue(_MIGRATE, work, count, waits, out, moved)
