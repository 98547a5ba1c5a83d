"""Queues, events, markers and barriers."""

from __future__ import annotations

from anydev_icd import client
from anydev_icd.client import INT, MEMORY, WORD, Answer, uint, word
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import CONTEXTS
from anydev_icd.objects.queues import (
    BARRIER,
    COMPLETE,
    EVENTS,
    MARKER,
    OUT_OF_ORDER,
    PROFILING,
    QUEUES,
    RUNNING,
    SUBMITTED,
    USER,
    Event,
    Queue,
)

_FLAGS, _SIZE = 0x1093, 0x1094
_ON_DEVICE = 4 | 8
_read_word = WORD.unpack_from


def _create(owner: int, device: int, flags: int, properties: dict[int, int] | None) -> int:
    context = CONTEXTS[owner]
    chosen = context.device(device)
    if flags & ~(OUT_OF_ORDER | PROFILING | _ON_DEVICE):
        raise Refusal(Code.INVALID_VALUE, f"{flags:#x} has bits that are no properties of a queue")
    if flags & _ON_DEVICE or _SIZE in (properties or ()):
        raise Refusal(Code.INVALID_QUEUE_PROPERTIES, "the platform has no queues on the device")
    return Queue(context, chosen, flags, properties).publish()


def clCreateCommandQueue(context: int, device: int, flags: int) -> int:
    return _create(context, device, flags, None)


def clCreateCommandQueueWithProperties(context: int, device: int, properties: int) -> int:
    given = client.read_properties(properties, (_FLAGS, _SIZE), Code.INVALID_VALUE)
    return _create(context, device, (given or {}).get(_FLAGS, 0), given)


def clRetainCommandQueue(queue: int) -> None:
    QUEUES[queue].retain()


def clReleaseCommandQueue(queue: int) -> None:
    QUEUES[queue].release()


def clGetCommandQueueInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    queue = QUEUES[handle]
    if query == _SIZE:
        raise Refusal(Code.INVALID_COMMAND_QUEUE, "only a queue on the device has a size")
    answers: dict[int, Answer] = {
        0x1090: word(queue.context.handle),
        0x1091: word(queue.device.handle),
        0x1092: uint(queue.references),
        _FLAGS: word(queue.flags),
        0x1095: word(0),  # DEVICE_DEFAULT
        0x1098: lambda: client.properties(queue.properties),
    }
    client.answer(answers, query, room, out, size)


def clFlush(queue: int) -> None:
    QUEUES[queue]  # every command is on its way already


def clFinish(queue: int) -> None:
    QUEUES[queue].finish()


def nothing() -> None:
    """Do the work of a command that only orders others."""


def clEnqueueMarkerWithWaitList(queue: int, count: int, waits: int, out: int) -> None:
    QUEUES[queue].enqueue(MARKER, nothing, count, waits, out)


def clEnqueueBarrierWithWaitList(queue: int, count: int, waits: int, out: int) -> None:
    QUEUES[queue].enqueue(BARRIER, nothing, count, waits, out)


def clEnqueueMarker(queue: int, out: int) -> None:
    QUEUES[queue].enqueue(MARKER, nothing, 0, 0, client.required(out, "the event"))


def clEnqueueBarrier(queue: int) -> None:
    QUEUES[queue].enqueue(BARRIER, nothing, 0, 0, 0)


def clEnqueueWaitForEvents(handle: int, count: int, events: int) -> None:
    queue = QUEUES[handle]
    _read_events(count, events)
    queue.enqueue(BARRIER, nothing, count, events, 0)


def _read_events(count: int, events: int) -> list[Event]:
    handles = client.read_some(events, count, "the events")
    found = [EVENTS[each] for each in handles]
    for event in found:
        found[0].context.check_owns(event, "one of the events")
    return found


def clWaitForEvents(count: int, events: int) -> None:
    failed = COMPLETE
    one = count == 1 and events
    for event in (EVENTS[_read_word(MEMORY, events)[0]],) if one else _read_events(count, events):
        event.wait()
        failed = failed or event.status
    if failed:
        cause = f"an event ended with the status {failed}"
        raise Refusal(Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, cause)


def clRetainEvent(event: int) -> None:
    EVENTS[event].retain()


def clReleaseEvent(event: int) -> None:
    EVENTS[event].release()


def clGetEventInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    event = EVENTS[handle]
    answers: dict[int, Answer] = {
        0x11D0: word(event.queue.handle if event.queue else 0),
        0x11D1: uint(event.command),
        0x11D2: uint(event.references),
        0x11D3: lambda: INT.pack(event.poll()),
        0x11D4: word(event.context.handle),
    }
    client.answer(answers, query, room, out, size)


def clGetEventProfilingInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    event = EVENTS[handle]
    if event.queue is None or not event.queue.flags & PROFILING:
        cause = "the event is not of a queue that has CL_QUEUE_PROFILING_ENABLE"
        raise Refusal(Code.PROFILING_INFO_NOT_AVAILABLE, cause)
    if event.poll() != COMPLETE:
        raise Refusal(Code.PROFILING_INFO_NOT_AVAILABLE, "the command is not complete")
    times = event.times()
    answers = dict(zip(range(0x1280, 0x1285), map(word, (*times, times[-1])), strict=True))
    client.answer(answers, query, room, out, size)


def clCreateUserEvent(context: int) -> int:
    event = Event(CONTEXTS[context], None, USER)
    event.held = True
    return event.handle


def clSetUserEventStatus(handle: int, status: int) -> None:
    if (event := EVENTS[handle]).command != USER:
        raise Refusal(Code.INVALID_EVENT, "the event is a command's, not a user event")
    if status > COMPLETE:
        raise Refusal(Code.INVALID_VALUE, f"the status is CL_COMPLETE or negative, not {status}")
    event.set(status)


def clSetEventCallback(handle: int, status: int, function: int, data: int) -> None:
    event = EVENTS[handle]
    if status not in (COMPLETE, RUNNING, SUBMITTED):
        raise Refusal(Code.INVALID_VALUE, f"no callback can wait for the status {status}")
    event.add_callback(status, client.required(function, "the callback"), data)
