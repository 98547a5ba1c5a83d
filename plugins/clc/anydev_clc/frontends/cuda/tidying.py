"""Removes from clang's IR what only NVIDIA's tools want, and what no kernel reaches."""

from __future__ import annotations

import re

from anydev_clc.ir.model import NAME, substitute
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import WAITS
from anydev_clc.ir.references import DECLARATION

_UNWANTED_LINE = re.compile(r"^(?:\$|@llvm\.(?:compiler\.)?used = |; |\n).*\n", re.MULTILINE)
_COMDAT = re.compile(rf"(?:,|(?<=\d)) comdat(?:\(\${NAME}\))?(?=[, \n])")
_ONE_DEFINITION = re.compile(r"^(define |@\S+ = )(?:linkonce|weak)(?:_odr)? ", re.MULTILINE)
_MACHINE = re.compile(r' (?:"target-(?:cpu|features)"="[^"]*"|"no-builtins"|nobuiltin)')
_NODE = re.compile(r"^(!\d+) = (.*)", re.MULTILINE)
_DEBUG_RECORD = re.compile(r"\n    #dbg_.*")
_ALLOCATED_TYPE = re.compile(r", !heapallocsite !\d+")
_LOCATION = re.compile(r", !dbg !\d+")
_ADDRESS_ARGUMENT = re.compile(r"(?m)^(!\d+ = !DITemplateValueParameter\(.*, value: )ptr .*\)$")
_ATTACHMENT = re.compile(r"![\w.]+ (!\d+)")


def split_off_metadata(ir: str) -> tuple[Module, str]:
    """Read clang's IR as plain code, and return the metadata apart. That is most of the text."""
    code, mark, metadata = ir.partition("\n!")
    module = Module(_ALLOCATED_TYPE.sub("", _DEBUG_RECORD.sub("", code)) + "\n")
    header = _UNWANTED_LINE.sub("", re.sub(r"\n\n+", "\n", module.header))
    header = _ONE_DEFINITION.sub(r"\1internal ", substitute(header, {", comdat": ""}))
    header = re.sub(r"(?m)^attributes .*", lambda line: _MACHINE.sub("", line[0]), header)
    module.header = _without_ranges(header.replace("= { }", "= { nounwind }"))
    for name, text in module.definitions.items():
        head, _, body = text.partition("\n")
        head = _COMDAT.sub("", head).replace(' "nvvm.grid_constant"', "")
        head = _ONE_DEFINITION.sub(r"\1", re.sub(r"(#\d+) align \d+", r"\1", head))
        module.definitions[name] = f"{head}\n{_without_ranges(body)}"
    return module, mark + metadata


def _without_ranges(text: str) -> str:
    """Drop the bounds on pointers into tables of virtual functions, which the parser can't read."""
    return re.sub(r"(getelementptr inbounds) inrange\([^)]*\)", r"\1", text)


def mark_convergent(module: Module) -> None:
    """Tell LLVM which declared functions wait for other threads."""
    module.header = DECLARATION.sub(
        lambda line: f"declare {line[1]}{' convergent' * (line[2] in WAITS)}\n", module.header
    )


def without_locations(function: str) -> str:
    """A function's text without its debug information."""
    return re.sub(r" !dbg !\d+ \{", " {", _LOCATION.sub("", function), count=1)


def with_debug_info(module: Module, metadata: str) -> Module:
    """Join code and metadata again. A template's argument may name a global that is gone by now."""
    return Module(str(module) + _ADDRESS_ARGUMENT.sub(r"\1ptr null)", metadata))


def without_debug_info(module: Module, metadata: str) -> Module:
    """Join code and metadata again without debug information, which slows every later stage."""
    definitions = [*map(without_locations, module.definitions.values())]
    header = re.sub(r"(?m), !dbg !\d+$", "", module.header)
    nodes, kept = dict(_NODE.findall(metadata)), {}
    pending = [node for text in definitions for node in _ATTACHMENT.findall(text)]
    ident = re.findall(r"(?m)^!llvm\.ident = !\{(!\d+)\}", metadata)  # It has clang's version.
    pending += ident

    def wanted(item: re.Match[str]) -> str:
        if nodes[item[1]].removeprefix("distinct ").startswith("!DI"):
            return ""
        pending.append(item[1])
        return item[0]

    while pending:
        if (node := pending.pop()) not in kept and node in nodes:
            kept[node] = re.sub(r"(?:, )?(!\d+)", wanted, nodes[node])
    lines = [f"{node} = {text}" for node, text in kept.items()]
    plain = Module("\n".join([header, *lines, ""]))
    plain.definitions = dict(zip(module.definitions, definitions, strict=True))
    return plain
