"""Making samplers, and their queries."""

from __future__ import annotations

from typing import Any

import anydev
from anydev_icd import client
from anydev_icd.client import uint, word
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import CONTEXTS
from anydev_icd.objects.samplers import SAMPLERS, Sampler

_NORMALIZED, _ADDRESSING, _FILTER = range(0x1152, 0x1155)
_DEFAULTS = {_NORMALIZED: 1, _ADDRESSING: 0x1132, _FILTER: 0x1140}
_MODES: dict[int, Any] = dict(
    enumerate(("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"), 0x1130)
)
_FILTERS: dict[int, Any] = {0x1140: "nearest", 0x1141: "linear"}


def _create(handle: int, settings: dict[int, int], properties: dict[int, int] | None) -> int:
    context = CONTEXTS[handle]
    context.check_images()
    normalized, addressing, filter = (settings[name] for name in _DEFAULTS)
    try:
        value = anydev.Sampler(
            bool(normalized), _MODES.get(addressing, addressing), _FILTERS.get(filter, filter)
        )
    except anydev.ArgumentError as error:
        raise Refusal(Code.INVALID_VALUE, str(error)) from None
    return Sampler(context, value, settings, properties).publish()


def clCreateSampler(context: int, *settings: int) -> int:
    return _create(context, dict(zip(_DEFAULTS, settings, strict=True)), None)


def clCreateSamplerWithProperties(context: int, properties: int) -> int:
    given = client.read_properties(properties, _DEFAULTS, Code.INVALID_VALUE)
    return _create(context, _DEFAULTS | (given or {}), given)


def clRetainSampler(sampler: int) -> None:
    SAMPLERS[sampler].retain()


def clReleaseSampler(sampler: int) -> None:
    SAMPLERS[sampler].release()


def clGetSamplerInfo(handle: int, query: int, room: int, out: int, size: int) -> None:
    sampler = SAMPLERS[handle]
    answers = {
        0x1150: uint(sampler.references),
        0x1151: word(sampler.context.handle),
        **{name: uint(value) for name, value in sampler.settings.items()},
        _NORMALIZED: uint(sampler.value.normalized),
        0x1158: client.properties(sampler.properties),
    }
    client.answer(answers, query, room, out, size)
