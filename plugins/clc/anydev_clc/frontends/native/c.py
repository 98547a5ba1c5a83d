"""The front end for C and C++. Signatures come from clang's debug information."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from anydev.plugin import CompileError, Format, Source, Zig
from anydev_clc.frontends.debuginfo import DebugInfo, Typed
from anydev_clc.frontends.native.exports import Entry, Exports, export_variable, is_exported
from anydev_clc.frontends.native.reading import read_program
from anydev_clc.frontends.native.thunks import Place, stored_type
from anydev_clc.ir.model import Function
from anydev_clc.ir.parser import Module
from anydev_clc.ir.program import Program, Target
from anydev_clc.ir.types import POINTER
from anydev_clc.toolchain.clang import macro_options, named_text


def translate(source: Source, format: Format, target: Target) -> Program:
    cxx = source.language == "c++"
    options = [
        "-fsigned-char",  # Else Arm's Linux alone would give other results.
        "-x", source.language, "-std=gnu++20" if cxx else "-std=gnu17", "-fno-math-errno",
        "-fstandalone-debug", "-fdebug-compilation-dir=.", "-MMD",
        *macro_options(source), *Zig().header_options(format.arch, cxx=cxx),
    ]  # fmt: skip
    requested = {f"@anydev_name_{index}": name for index, name in enumerate(source.names)}
    data = named_text(source) + _pointers_to(requested, cxx)
    return read_program(source, format, data, options, lambda m: _exports(m, requested), debug=True)


def _pointers_to(requested: Mapping[str, str], cxx: bool) -> bytes:
    """Write a variable that points to each function in `names=`, which makes clang emit it."""
    parts = [b'\n#line 1 "names="\n']
    if requested and cxx:
        parts.append(Path(__file__).with_name("names.h").read_bytes())
    for variable, expression in requested.items():
        if re.search(r"""[;{}#"'\\\n\r]|//|/\*""", expression):
            raise CompileError(f"{expression!r} in names= is not the name of a function")
        pointer = "&" + expression.strip().lstrip("&")
        if cxx and (overload := re.fullmatch(r"(.*?)\(([^()]*)\)", pointer)):
            pointer = f"anydev_overload<{overload[2]}>::of({overload[1]})"
        parts.append(f'#line 1 "names="\n__auto_type {variable[1:]} = {pointer};\n'.encode())
    return b"".join(parts)


def _exports(module: Module, requested: Mapping[str, str]) -> Exports:
    """List the external functions and variables, and the functions that `requested` point to."""
    debug = DebugInfo(module)
    exported = (name for name in module.definitions if is_exported(name, module.prefix(name)))
    entries = {name: entry for name in exported if (entry := _entry(debug, name))}
    overloads = Counter(entry.name for entry in entries.values())
    for entry in entries.values():
        if overloads[entry.name] > 1:
            entry.name += f"({', '.join(each.type_name for each in entry.parameters or ())})"
    variables = module.read_variables("global")
    for pointer in filter(variables.__contains__, requested):
        name = variables.pop(pointer).initializer
        if name in module.definitions and (asked := _entry(debug, name)):
            entries.pop(name, None)
            entries[name] = replace(asked, name=requested[pointer])
    described = [
        export_variable(each, *debug.variable(node))
        for name, each in variables.items()
        if is_exported(name, each.prefix) and (node := module.attachment(each.metadata, "dbg"))
    ]
    return entries.values(), described


def _entry(debug: DebugInfo, name: str) -> Entry | None:
    """Describe a function, unless it is a method or the compiler made it."""
    function = debug.module.function(name, body=False)
    node = debug.module.attachment(function.suffix, "dbg")
    if not node or (signature := debug.signature(node)) is None:
        return None
    typed, result = signature
    objects = [t.parameter for t in (*typed, result) if t and not t.trivial]
    places: Sequence[Place] | str
    if function.variadic:
        places = "takes variable arguments"
    elif objects:
        places = f"takes or returns {objects[0].type_name}, which is more than its bytes"
    else:
        places = _match(function, typed)
    parameters, returns = tuple(t.parameter for t in typed), result.parameter if result else None
    return Entry(debug.name(node), function, places, parameters, returns)


def _match(function: Function, typed: Sequence[Typed]) -> list[Place] | str:
    """Trace the ABI's parameters back to the source's, by the names that clang gives them."""
    lowered = function.parameters
    halves = {i + 1 for i, value in enumerate(lowered) if re.search(r'\.coerce0\d*"?$', value.name)}
    results = {i for i, passing in enumerate(function.passing) if stored_type(passing, "sret")}
    wholes = len(lowered) - len(halves | results)
    passed = list(range(len(typed)))
    if wholes != len(passed):  # Some ABIs pass nothing for an empty struct.
        passed = [index for index in passed if not _is_empty(typed[index])]
    if wholes != len(passed):
        return "has a parameter that the ABI passes in an unusual way"
    places: list[Place] = []
    for index, value in enumerate(lowered):
        if index in results:
            places.append(Place(None))
        elif index in halves:
            places.append(replace(places[-1], offset=8))
        else:
            argument = passed.pop(0)
            in_memory = value.type is POINTER and ".coerce" not in value.name
            places.append(Place(argument, 0, in_memory and not typed[argument].parameter.pointer))
    return places


def _is_empty(typed: Typed) -> bool:
    parameter = typed.parameter
    by_value = not (parameter.pointer or typed.by_address)
    return by_value and parameter.dtype is not None and parameter.dtype.names == ()
