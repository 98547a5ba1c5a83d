"""The front end for LLVM IR, in whose types a pointer has no pointee and an integer no sign."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import numpy as np

from anydev.plugin import Format, ModuleError, Parameter, Source
from anydev_clc.frontends.debuginfo import array_of, struct_of
from anydev_clc.frontends.native.exports import Entry, Exports, export_variable, is_exported, symbol
from anydev_clc.frontends.native.reading import read_program
from anydev_clc.frontends.native.thunks import Place, stored_type
from anydev_clc.ir.parser import Module
from anydev_clc.ir.program import Program, Target
from anydev_clc.ir.types import I1, VOID, Type

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_CPUS = rb"x86_64|amd64|aarch64|arm64|i[3-6]86|nvptx|amdgcn|spirv?|wasm|riscv|powerpc"
_SAME_CPU = {"x86-64": (b"x86_64", b"amd64"), "aarch64": (b"aarch64", b"arm64")}
# The triples that a system refuses. Linux takes any, as programs rely on that.
_FOREIGN = {"macos": (b"-linux", b"-windows"), "windows": (b"-linux", b"-apple")}
_SCALARS = {
    "i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "ptr": "u8",
    "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip


def translate(source: Source, format: Format, target: Target) -> Program:
    _check_machine(source, format.arch)
    return read_program(source, format, source.data, ["-x", "ir", "-Wno-override-module"], _exports)


def _check_machine(source: Source, arch: str) -> None:
    """Refuse IR made for another machine, whose ABI is built into it. clang would only warn."""
    if source.data.startswith(_BITCODE):
        # The string table at the end spells the triple out.
        match = re.search(rb"((%s)\d*-\w+-\w+)" % _CPUS, source.data[-1024:])
    else:
        match = re.search(rb'^\s*target triple = "((%s)[^"]*)"' % _CPUS, source.data, re.M)
    if not match:
        return
    cpu, _, system = arch.rpartition("-")
    foreign = any(word in match[1] for word in _FOREIGN.get(system, ()))
    if foreign or match[2] not in _SAME_CPU.get(cpu, ()):
        raise ModuleError(
            f"{source.name} is LLVM IR for {match[1].decode(errors='replace')}, and the target is "
            f"{arch}; generate it for this one, or with no triple"
        )


def _exports(module: Module) -> Exports:
    exported = (name for name in module.definitions if is_exported(name, module.prefix(name)))
    variables = []
    for name, variable in module.read_variables("global").items():
        if is_exported(name, variable.prefix):
            dtype = None
            with suppress(LookupError, ValueError):
                dtype = _dtype(variable.type)
            variables.append(export_variable(variable, symbol(name), dtype))
    return [_entry(module, name) for name in exported], variables


def _entry(module: Module, name: str) -> Entry:
    function = module.function(name, body=False)
    if function.variadic:
        return Entry(symbol(name), function, "takes variable arguments")
    parameters: list[Parameter] = []
    places, returns = [], None
    try:
        attributes, result = module.result(name)
        if result is not VOID:
            returns = _parameter("result", result, attributes)
        for value, passing in zip(function.parameters, function.passing, strict=True):
            if stored := stored_type(passing, "sret"):
                returns = _parameter("result", module.type(stored))
                places.append(Place(None))
                continue
            stored = stored_type(passing, "byval")
            label = f"arg{len(parameters)}" if symbol(value.name).isdigit() else symbol(value.name)
            places.append(Place(len(parameters), by_address=bool(stored)))
            kind, passing = (module.type(stored), "") if stored else (value.type, passing)
            parameters.append(_parameter(label, kind, passing))
    except LookupError as error:
        return Entry(symbol(name), function, f"uses {error.args[0]}, which NumPy lacks")
    return Entry(symbol(name), function, places, tuple(parameters), returns)


def _parameter(name: str, kind: Type, attributes: str = "") -> Parameter:
    words = attributes.split()
    if kind.kind == "pointer":
        const = "readonly" in words or "readnone" in words
        return Parameter(name=name, pointer=True, const=const, space="global", type_name="ptr")
    dtype = _dtype(kind)
    if dtype.kind == "i" and "zeroext" in words:
        dtype = np.dtype(f"u{dtype.itemsize}")
    lanes = 3 if (kind.kind, kind.length) == ("vector", 3) else 0
    return Parameter(
        name=name, dtype=dtype, type_name=kind.text, alignment=kind.alignment, lanes=lanes
    )


def _dtype(kind: Type) -> np.dtype[Any]:
    """Return the dtype with a type's layout. Raise `LookupError` if NumPy has none."""
    if kind.kind == "struct":
        fields = {f"f{i}": (_dtype(each), kind.offsets[i]) for i, each in enumerate(kind.members)}
        return struct_of(fields, kind.size)
    if kind.members and (kind.kind, kind.element) != ("vector", I1):
        element = _dtype(kind.element)
        slots = kind.size // element.itemsize if kind.kind == "vector" else kind.length
        return array_of(element, (slots,))
    return np.dtype(_SCALARS[kind.text])
