"""Writes `void thunk(void **args, void *result, void *function)`, which calls one function."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import Function
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, I8, POINTER, VOID, Value

_ARGUMENTS, _RESULT = Value(POINTER, "%args"), Value(POINTER, "%result")
# The conventions and attributes that change how values travel, and so must be repeated at the call.
_ABI = re.compile(
    r"(?<!\S)(?:\w+cc|cc\d+|\w+_(?:kernel|device|func)|zeroext|signext|inreg|nest|align \d+"
    r'|(?:byval|sret|alignstack) \((?:"[^"]*"|[^")])*\))(?!\S)'
)


@dataclass(frozen=True)
class Place:
    """Where the value of one IR parameter comes from.

    Attributes:
        argument: Its index in `args`; None for the memory that takes the result.
        offset: Where it lies in that argument, which the ABI may have cut in two.
        by_address: The function takes the argument's address.
    """

    argument: int | None
    offset: int = 0
    by_address: bool = False


def stored_type(passing: str, attribute: str) -> str:
    """The `T` of an attribute such as `byval(T)`; empty if a parameter has no such attribute."""
    found = (word.partition(" (") for word in _ABI.findall(passing))
    return next((rest[:-1] for name, _, rest in found if name == attribute), "")


def write_thunk(module: Module, name: str, function: Function, places: Sequence[Place]) -> str:
    out, values = Builder(), []
    parameters = zip(function.parameters, function.passing, places, strict=True)
    for (kind, _), passing, place in parameters:
        value = _RESULT
        if place.argument is not None:
            value = out.load_item(POINTER, _ARGUMENTS, place.argument)
            if not place.by_address:
                value = out.load(kind, out.offset(value, place.offset), 1)
        values.append(f"{kind} {_abi(passing)} {value.name}")
    attributes, result = module.result(function.name)
    call = f"call {_abi(attributes)} {result} {function.name}({', '.join(values)}) noinline"
    if result is VOID:
        out.do(call)
    else:
        stored = I8 if result is I1 else result
        out.store(out.cast("zext", out.emit(result, call), stored), _RESULT, 1)
    out.do("ret void")
    return out.define(f"@{name}", (_ARGUMENTS, _RESULT, "ptr %self"), "uwtable")


def _abi(attributes: str) -> str:
    return " ".join(_ABI.findall(attributes))
