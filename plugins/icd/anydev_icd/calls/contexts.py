"""Making contexts, and their queries."""

from __future__ import annotations

from anydev_icd import client
from anydev_icd.calls.devices import check_platform, of_type
from anydev_icd.client import uint, words
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import CONTEXTS, Context
from anydev_icd.objects.devices import DEVICES, Device

_PLATFORM, _INTEROP_USER_SYNC = 0x1084, 0x1085


def check_callback(function: int, data: int) -> None:
    """Refuse data for a callback that is not there."""
    if data and not function:
        raise Refusal(Code.INVALID_VALUE, "there is user data, but no callback")


def _create(properties: int, devices: list[Device], notify: int, data: int) -> int:
    check_callback(notify, data)
    known = _PLATFORM, _INTEROP_USER_SYNC
    given = client.read_properties(properties, known, Code.INVALID_PROPERTY)
    check_platform((given or {}).get(_PLATFORM, 0))
    return Context([*dict.fromkeys(devices)], given, notify, data).publish()


def clCreateContext(properties: int, count: int, devices: int, notify: int, data: int) -> int:
    handles = client.read_some(devices, count, "the devices")
    return _create(properties, [DEVICES[each] for each in handles], notify, data)


def clCreateContextFromType(properties: int, kinds: int, notify: int, data: int) -> int:
    return _create(properties, of_type(kinds), notify, data)


def clRetainContext(context: int) -> None:
    CONTEXTS[context].retain()


def clReleaseContext(context: int) -> None:
    CONTEXTS[context].release()


def clGetContextInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    context = CONTEXTS[handle]
    answers = {
        0x1080: uint(context.references),
        0x1081: words(each.handle for each in context.devices),
        0x1082: client.properties(context.properties),
        0x1083: uint(len(context.devices)),
    }
    client.answer(answers, query, room, out, size)


def clSetContextDestructorCallback(context: int, function: int, data: int) -> None:
    CONTEXTS[context].destructors.append((client.required(function, "the callback"), data))
