"""Finds what a module of LLVM IR offers, and adds a thunk for each function."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anydev.plugin import KernelInfo, Parameter, Variable
from anydev_host import symbols
from anydev_host.native import ir, thunks
from anydev_host.native.debuginfo import DebugInfo, Typed
from anydev_host.native.thunks import Place


@dataclass(frozen=True)
class Exports:
    """A module's functions and variables, and the IR to append to it."""

    kernels: tuple[KernelInfo, ...]
    variables: tuple[Variable, ...]
    added: str


@dataclass(frozen=True)
class _Entry:
    """A function for the user. `places` is text where it says why Python cannot call it."""

    name: str
    function: ir.Function
    parameters: tuple[Parameter, ...] | None
    returns: Parameter | None
    places: Sequence[Place] | str


def of_source(text: str, requested: Mapping[str, str]) -> Exports:
    """Describe what clang made of C or C++. `requested` maps pointer variables to `names=`."""
    debug = DebugInfo(text)
    variables = list(ir.variables(text))
    functions = {f.reference: f for f in ir.functions(text) if f.debug}
    found = [_from_debug(f, debug) for f in functions.values() if f.exported]
    entries = [entry for entry in found if entry]
    lists = [", ".join(p.type_name for p in entry.parameters or ()) for entry in entries]
    names = symbols.shortest_names(
        [(entry.name, f"({listed})") for entry, listed in zip(entries, lists, strict=True)]
    )
    entries = [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]
    for variable in variables:
        function = functions.get(variable.initial.removeprefix("@"))
        if variable.reference in requested and function and (entry := _from_debug(function, debug)):
            entries = [other for other in entries if other.function is not function]
            entries.append(replace(entry, name=requested[variable.reference]))
    users = [v for v in variables if v.exported and v.debug and v.reference not in requested]
    return _assemble(entries, [_variable(v, *debug.variable(v.debug)) for v in users])


def of_ir(text: str) -> Exports:
    """Describe IR by its own types, in which a pointer has no pointee and an integer no sign."""
    types = ir.Types(text)

    def dtype_of(variable: ir.Global) -> np.dtype[Any] | None:
        try:
            return types.layout(variable.type)[0]
        except (LookupError, ValueError):
            return None

    return _assemble(
        [_from_types(function, types) for function in ir.functions(text) if function.exported],
        [
            _variable(v, ir.unquote(v.reference), dtype_of(v))
            for v in ir.variables(text)
            if v.exported
        ],
    )


def _variable(variable: ir.Global, name: str, dtype: np.dtype[Any] | None) -> Variable:
    symbol = ir.unquote(variable.reference)
    if dtype is None or not dtype.itemsize:
        return Variable(name=name, symbol=symbol)
    return Variable(name=name, symbol=symbol, dtype=dtype.base, shape=dtype.shape)


def _assemble(entries: Sequence[_Entry], variables: Sequence[Variable]) -> Exports:
    kernels, added = [], []
    for index, entry in enumerate(entries):
        function, extra = entry.function, {}
        if isinstance(entry.places, str):
            extra["refusal"] = entry.places
        else:
            extra["thunk"] = f"{symbols.RESERVED}thunk.{index}"
            added.append(thunks.in_ir(extra["thunk"], function, entry.places))
        if not function.exported:
            extra["address"] = f"{symbols.RESERVED}address.{index}"
            added.append(f"@{extra['address']} = alias void (), ptr @{function.reference}\n")
        kernels.append(
            KernelInfo(
                name=entry.name,
                symbol=ir.unquote(function.reference),
                parameters=entry.parameters,
                function=True,
                returns=entry.returns,
                extra=extra,
            )
        )
    return Exports(tuple(kernels), tuple(variables), "".join(added))


def _from_debug(function: ir.Function, debug: DebugInfo) -> _Entry | None:
    if (signature := debug.signature(function.debug)) is None:
        return None
    typed, result = signature
    objects = [t.parameter for t in (*typed, result) if t and not t.trivial]
    places: Sequence[Place] | str
    if function.variadic:
        places = "takes variable arguments"
    elif objects:
        places = f"takes or returns {objects[0].type_name}, which is more than its bytes"
    else:
        places = _match(function.parameters, typed)
    parameters = tuple(t.parameter for t in typed)
    return _Entry(
        debug.name(function.debug),
        function,
        parameters,
        result.parameter if result else None,
        places,
    )


def _match(lowered: Sequence[ir.Value], typed: Sequence[Typed]) -> list[Place] | str:
    """Trace the ABI's parameters back to the source's, by the names that clang gives them."""
    halves = {i + 1 for i, value in enumerate(lowered) if re.search(r"\.coerce0\d*$", value.name)}
    wholes = [v for i, v in enumerate(lowered) if i not in halves and not v.pointee("sret")]
    passed = list(range(len(typed)))
    if len(wholes) != len(passed):  # Some ABIs pass nothing for an empty struct.
        passed = [index for index in passed if not _is_empty(typed[index])]
    if len(wholes) != len(passed):
        return "has a parameter that the ABI passes in an unusual way"
    places: list[Place] = []
    for index, value in enumerate(lowered):
        if value.pointee("sret"):
            places.append(Place(None))
        elif index in halves:
            places.append(replace(places[-1], offset=8))
        else:
            argument = passed.pop(0)
            in_memory = value.type == "ptr" and ".coerce" not in value.name
            places.append(Place(argument, 0, in_memory and not typed[argument].parameter.pointer))
    return places


def _is_empty(typed: Typed) -> bool:
    parameter = typed.parameter
    by_value = not (parameter.pointer or typed.by_address)
    return by_value and parameter.dtype is not None and parameter.dtype.names == ()


def _from_types(function: ir.Function, types: ir.Types) -> _Entry:
    name = ir.unquote(function.reference)
    if function.variadic:
        return _Entry(name, function, None, None, "takes variable arguments")
    parameters: list[Parameter] = []
    places, returns = [], None
    try:
        if function.result.type != "void":
            returns = _parameter("result", function.result, types)
        for value in function.parameters:
            if stored := value.pointee("sret"):
                returns = _parameter("result", ir.Value(stored), types)
                places.append(Place(None))
                continue
            stored = value.pointee("byval")
            label = f"arg{len(parameters)}" if value.name.isdigit() else value.name
            places.append(Place(len(parameters), by_address=bool(stored)))
            parameters.append(_parameter(label, ir.Value(stored) if stored else value, types))
    except LookupError as error:
        return _Entry(name, function, None, None, f"uses {error.args[0]}, which NumPy lacks")
    return _Entry(name, function, tuple(parameters), returns, places)


def _parameter(name: str, value: ir.Value, types: ir.Types) -> Parameter:
    if value.type.startswith("ptr"):
        const = "readonly" in value.attributes or "readnone" in value.attributes
        return Parameter(name=name, pointer=True, const=const, space="global", type_name="ptr")
    dtype, alignment = types.layout(value.type)
    if dtype.kind == "i" and "zeroext" in value.attributes:
        dtype = np.dtype(f"u{dtype.itemsize}")
    lanes = 3 if value.type.startswith("<3 x") else 0
    return Parameter(name=name, dtype=dtype, type_name=value.type, alignment=alignment, lanes=lanes)
