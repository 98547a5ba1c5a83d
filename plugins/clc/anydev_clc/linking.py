"""Gathers a program, the builtins that it uses and the work-item functions, ready to inline."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from anydev_clc import limits
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import CONSTANT, GLOBAL
from anydev_clc.program import BARRIER, PRIMITIVES, WORK_ITEMS, Program
from anydev_clc.returns import return_through_memory

PRINTF = "@anydev.printf"
"""`printf`, under a name that LLVM does not know and so does not rewrite."""
_LINKAGE = re.compile(r"\b(dso_local|internal|available_externally|hidden|weak|linkonce\w*) ")
_MOST_COPIED_LINES = 20_000
_MOST_STACK_BYTES = 2048


def gather(program: Program, symbols: Mapping[str, str], inline_all: bool = False) -> list[str]:
    """The IR to link, the user's first. Each kernel is renamed as `symbols` says."""
    module, graph = program.module, program.graph
    used = graph.callees_first(program.kernels)
    for name in module.definitions.keys() - used:
        del module.definitions[name]
    tables = module.read_variables(CONSTANT)
    constant = sum(tables[name].type.size for name in tables.keys() & used)
    limits.check(constant, limits.MOST_CONSTANT_BYTES, "bytes of constants")
    return_through_memory(module)
    apart = _kept_apart(module, graph, used, inline_all)
    for name in module.definitions:
        if BARRIER in graph.reached(name):
            _drop_restrict(module, name)
        if name in symbols:
            _redefine(module, name, "", "", f"@{symbols[name]}")
        else:
            _redefine(module, name, "internal", "noinline" if name in apart else "alwaysinline")
    text = re.sub(
        r"^((?:declare|  ).* )@printf\(", rf"\1{PRINTF}(", str(module), flags=re.MULTILINE
    )
    return [text, *_inlinable(program.builtins), WORK_ITEMS]


def _drop_restrict(module: Module, name: str) -> None:
    """LLVM would move accesses through a `restrict` pointer past barriers, as it knows nothing of
    the other work-items that use it. Only a kernel's read-only buffers are safe from them."""
    function = module.function(name, body=False)
    qualifiers = module.items(module.attachment(function.suffix, "kernel_arg_type_qual"))
    head, _, body = module.definitions[name].partition("\n")
    unchanging = {index for index, words in enumerate(qualifiers) if "const" in words}
    for index, value in enumerate(function.parameters):
        if value.type.space != GLOBAL or index not in unchanging:
            head = re.sub(rf" noalias(?=[^,]* {re.escape(value.name)}[,)])", "", head)
    module.definitions[name] = f"{head}\n{body}"


def _inlinable(builtins: str) -> list[str]:
    if not builtins:
        return []
    module = Module(builtins)
    refusing = _refusing_inlining(module)
    for name, definition in module.definitions.items():
        linkage = "internal" if definition.startswith("define internal") else ""
        _redefine(module, name, linkage, "noinline" if name in refusing else "alwaysinline")
    return [str(module)]


def _refusing_inlining(module: Module) -> set[str]:
    groups = re.findall(r"^attributes (#\d+) = .* noinline ", module.header, re.MULTILINE)
    return {
        name
        for name, text in module.definitions.items()
        if any(word in groups for word in text[: text.index("\n")].split())
    }


def _kept_apart(
    module: Module, graph: CallGraph, order: Iterable[str], inline_all: bool
) -> set[str]:
    """The functions to leave as calls: those that ask, or whose copies would swamp the compiler.

    A function that needs its work-item's identity, a barrier or much stack is always inlined.
    Raises `CompileError` if one then grows past the limit.
    """
    apart: set[str] = set()
    refusing = _refusing_inlining(module)
    lines: dict[str, int] = {}
    expanded: dict[str, int] = {}
    calls = Counter(used for uses in graph.uses.values() for used in uses)
    for name in filter(module.definitions.__contains__, order):
        inlined = (lines.get(used, 0) for used in graph.uses[name] if used not in apart)
        lines[name] = module.definitions[name].count("\n") + sum(inlined)
        expanded[name] = limits.expanded_lines(module, name, expanded)
        limits.check_expansion(name, expanded[name])
        costly = (calls[name] - 1) * lines[name] > _MOST_COPIED_LINES
        if (costly or name in refusing) and not inline_all:
            family = {name, *graph.reached(name)}
            grouped = any(n in PRIMITIVES or re.match(r"@_Z\d+(async|wait)_", n) for n in family)
            if not grouped and sum(map(module.private_bytes, family)) <= _MOST_STACK_BYTES:
                apart.add(name)
                del expanded[name]
    return apart


def _redefine(module: Module, name: str, linkage: str, inlining: str, new_name: str = "") -> None:
    """Replace a function's linkage and attributes, keeping only its debug information."""
    head, _, body = module.definitions[name].partition("\n")
    prefix, _, rest = head.removeprefix("define ").partition(name)
    parameters = re.split(r"(?<=\)) (?:\w+ )*#\d+", rest)[0]
    located = "".join(re.findall(r"!dbg !\d+", rest))
    module.definitions[name] = (
        f"define {linkage} {_LINKAGE.sub('', prefix)}{new_name or name}{parameters} "
        f"{inlining} convergent nounwind {located} {{\n{body}"
    )
