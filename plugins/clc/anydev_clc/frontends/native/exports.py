"""Decides which functions and variables a module exports, and adds a thunk for each function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import KernelInfo, Parameter, Variable
from anydev_clc.frontends.native.thunks import Place, write_thunk
from anydev_clc.ir.model import Function, Global, readable
from anydev_clc.ir.parser import Module

_NOT_EXPORTED = {
    "private", "internal", "hidden", "linkonce", "linkonce_odr", "available_externally",
    "appending", "external", "extern_weak", "thread_local",
}  # fmt: skip


@dataclass
class Entry:
    """A function to export. If Python cannot call it, `places` is the reason."""

    name: str
    function: Function
    places: Sequence[Place] | str
    parameters: tuple[Parameter, ...] | None = None
    returns: Parameter | None = None


Exports = tuple[Iterable[Entry], Iterable[Variable]]


def symbol(name: str) -> str:
    """A name as the object spells it. In IR, a leading `\\01` only turns off mangling."""
    return readable(name).removeprefix("\1")


def is_exported(name: str, prefix: str) -> bool:
    """Tell whether a global has a name and external linkage, and is the same in every thread."""
    return not name[1:].isdigit() and _NOT_EXPORTED.isdisjoint(prefix.replace("(", " ").split())


def export_functions(module: Module, entries: Iterable[Entry]) -> tuple[dict[str, KernelInfo], str]:
    """Return the functions' records, and the IR of their thunks."""
    kernels, added = {}, []
    for index, entry in enumerate(entries):
        name, extra = entry.function.name, {}
        if isinstance(entry.places, str):
            extra["refusal"] = entry.places
        else:
            extra["thunk"] = f"anydev.thunk.{index}"
            added.append(write_thunk(module, extra["thunk"], entry.function, entry.places))
        # On macOS an unmangled name keeps the underscore that the loader would add again.
        if not is_exported(name, entry.function.prefix) or symbol(name) != readable(name):
            extra["address"] = f"anydev.address.{index}"
            added.append(f"@{extra['address']} = alias void (), ptr {name}")
        kernels[name] = KernelInfo(
            name=entry.name,
            symbol=symbol(name),
            parameters=entry.parameters,
            function=True,
            returns=entry.returns,
            extra=extra,
        )
    return kernels, "\n".join(added)


def export_variable(variable: Global, name: str, dtype: np.dtype[Any] | None) -> Variable:
    spelt = symbol(variable.value.name)
    if dtype is None or not dtype.itemsize:
        return Variable(name=name, symbol=spelt)
    return Variable(name=name, symbol=spelt, dtype=dtype.base, shape=dtype.shape)
