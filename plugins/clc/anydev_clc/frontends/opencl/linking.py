"""Compiles each translation unit of a source alone, and links their IR."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from anydev.plugin import CompileError, Source
from anydev_clc.errors import Refusal
from anydev_clc.frontends import clang
from anydev_clc.frontends.opencl.leniency import run_leniently
from anydev_clc.ir.model import NAME, declared
from anydev_clc.ir.parser import Module

Part = tuple[Source, Sequence[str]]
"""A translation unit, and clang's arguments for it."""

_FUNCTION = re.compile(rf"^(?:define|declare) ([^@\n]*)(@{NAME})", re.MULTILINE)
_VARIABLE = re.compile(
    rf"^(@{NAME}) = ((?:\w+(?:\([^)\n]*\))? )*?)(?:global|constant) ", re.MULTILINE
)
_CALL = re.compile(rf"^  (?:%{NAME} = )?call [^@\n]*(@{NAME})\(.*", re.MULTILINE)


def compile_each(
    parts: Sequence[Part], features: Collection[str], extra: Sequence[str] = ()
) -> tuple[list[str], str, tuple[str, ...]]:
    """Return each unit's IR, what clang said, and the headers that it read."""
    results = []
    for number, (source, arguments) in enumerate(parts, 1):
        try:
            results.append(run_leniently(source, features, (*arguments, *extra)))
        except CompileError as error:
            if len(parts) == 1 or isinstance(error, Refusal) or error.__cause__:
                raise
            raise CompileError(f"In unit {number}: {error.args[0]}", error.log) from None
    log = "\n".join(said for _, said, _ in results if said)
    headers = dict.fromkeys(path for _, _, included in results for path in included)
    return [ir for ir, _, _ in results], log, tuple(headers)


def link(name: str, units: Sequence[str]) -> str:
    """Join the units' IR. What none defines stays declared, since it may be a builtin."""
    if len(units) == 1:
        return units[0]
    # An `inline` definition serves only its own unit, and another unit's may differ.
    units = [ir.replace("\ndefine available_externally ", "\ndefine internal ") for ir in units]
    order = _check_symbols(name, units)
    module = Module(clang.link(name, units))
    _check_calls(name, module, {symbol for ir in units for symbol in declared(ir)})
    # The linker moves a function to where it is first needed, but kernels keep the source's order.
    ranked = sorted(module.definitions, key=lambda symbol: order.get(symbol, -1))
    module.definitions = {symbol: module.definitions[symbol] for symbol in ranked}
    return str(module)


def _check_symbols(name: str, units: Sequence[str]) -> dict[str, int]:
    """Refuse a name with two definitions or two meanings. Return each definition's position."""
    homes: dict[str, int] = {}
    kinds: dict[str, tuple[str, int]] = {}
    for number, ir in enumerate(units, 1):
        found = [
            (each[2], each[1], "function", each[0].startswith("define"))
            for each in _FUNCTION.finditer(ir)
        ]
        for symbol, prefix in _VARIABLE.findall(ir):
            space = "".join(re.findall(r"addrspace\(\d+\)", prefix))
            found.append((symbol, prefix, space, not prefix.startswith("extern")))
        for symbol, prefix, kind, defines in found:
            if prefix.startswith(("internal ", "private ", "appending ")):
                continue
            shown = clang.source_name(symbol)
            earlier, where = kinds.setdefault(symbol, (kind, number))
            if earlier != kind:
                raise _error(name, f"units {where} and {number} declare {shown} differently")
            strong = defines and not prefix.startswith(("weak", "linkonce", "common "))
            if strong and (home := homes.setdefault(symbol, number)) != number:
                raise _error(name, f"{shown} is defined in both unit {home} and unit {number}")
    return {symbol: position for position, symbol in enumerate(homes)}


def _check_calls(name: str, module: Module, imported: set[str]) -> None:
    """Refuse a call that does not match another unit's definition, which the linker lets pass."""

    def copied(passing: Sequence[str]) -> list[int | None]:
        return [kind.size if (kind := module.copied(each)) else None for each in passing]

    linked = imported & module.definitions.keys()
    for text in module.definitions.values():
        for line in _CALL.finditer(text):
            if (callee := line[1]) not in linked:
                continue
            call, function = module.instruction(line[0]), module.function(callee, body=False)
            if (
                "ptx_kernel" in function.prefix
                or call.type is not module.result(callee)[1]
                or [each.type for each in call.operands] != [it.type for it in function.parameters]
                or copied(call.passing) != copied(function.passing)
            ):
                shown = clang.source_name(callee)
                raise _error(name, f"a unit declares {shown} otherwise than it is defined")


def _error(name: str, reason: str) -> CompileError:
    return CompileError(f"Cannot link the units of {name}: {reason}.")
