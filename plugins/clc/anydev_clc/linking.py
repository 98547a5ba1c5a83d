"""Gathers a program, the builtins that it uses and the work-item functions, ready to inline."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from anydev.plugin import CompileError
from anydev_clc import library
from anydev_clc.clang import translate
from anydev_clc.frontend import BARRIER, Program
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import NAME, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import GLOBAL
from anydev_clc.options import Options
from anydev_clc.returns import return_through_memory
from anydev_clc.toolchain import PACKAGE

PRINTF = "@anydev.printf"
"""`printf`, under a name that LLVM does not know and so does not rewrite."""
_WORK_ITEMS = (PACKAGE / "workitems.ll").read_text()
_PRIMITIVES = frozenset({*Module(_WORK_ITEMS).definitions, BARRIER, "@printf"})
_LINKAGE = re.compile(r"\b(dso_local|internal|available_externally|hidden|weak|linkonce\w*) ")
_MOST_COPIED_LINES = 20_000
_MOST_STACK_BYTES = 2048


def gather(
    program: Program,
    symbols: Mapping[str, str],
    machine: Literal["cpu", "nvptx"],
    options: Options,
    *,
    fma: bool,
    inline_all: bool = False,
) -> list[str]:
    """The IR to link, the user's first. Each kernel is renamed as `symbols` says."""
    module, graph = program.module, program.graph
    reached = frozenset(program.kernels).union(*map(graph.reached, program.kernels))
    for name in module.definitions.keys() - reached:
        del module.definitions[name]
    declared = re.findall(rf"^declare [^@\n]*(@{NAME})", module.header, re.MULTILINE)
    wanted = sorted(reached.intersection(declared) - _PRIMITIVES)
    builtins = _builtins([n for n in wanted if not n.startswith("@llvm.")], machine, options, fma)
    for name in re.findall(rf"^(@{NAME}) = extern", module.header, re.MULTILINE):
        if name in reached:
            raise CompileError(f"The variable {readable(name)} is declared but never defined.")

    return_through_memory(module)
    apart = set() if inline_all else _kept_apart(module, graph)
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
    return [text, *builtins, _WORK_ITEMS]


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


def _builtins(
    names: list[str], machine: Literal["cpu", "nvptx"], options: Options, fma: bool
) -> list[str]:
    if not names:
        return []
    text, missing = library.definitions(
        map(readable, names), machine, options.fast_math, exact_sqrt=options.exact_sqrt
    )
    if missing:
        raise CompileError(
            f"No definition of {', '.join(missing)}: the source has none, and it is not among "
            "the builtins supported."
        )
    arguments = [f"-D__ANYDEV_{machine.upper()}__", "-cl-fp32-correctly-rounded-divide-sqrt", "-w"]
    arguments += ["-D__FMA__"] if fma else []
    features = ("fp64", "fp16", "texture")
    module = Module(translate(text.encode(), "<builtins>", features, arguments).ir)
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


def _kept_apart(module: Module, graph: CallGraph) -> set[str]:
    """The functions to leave as calls: those that ask, or whose copies would swamp the compiler.

    A function that needs its work-item's identity, a barrier or much stack is always inlined.
    """
    apart: set[str] = set()
    refusing = _refusing_inlining(module)
    lines: dict[str, int] = {}
    calls = Counter(used for uses in graph.uses.values() for used in uses)
    for name in sorted(module.definitions, key=lambda name: len(graph.reached(name))):
        inlined = (lines.get(used, 0) for used in graph.uses[name] if used not in apart)
        lines[name] = module.definitions[name].count("\n") + sum(inlined)
        if name in refusing or (calls[name] - 1) * lines[name] > _MOST_COPIED_LINES:
            family = {name, *graph.reached(name)}
            grouped = any(n in _PRIMITIVES or re.match(r"@_Z\d+(async|wait)_", n) for n in family)
            if not grouped and sum(_stack(module, n) for n in family) <= _MOST_STACK_BYTES:
                apart.add(name)
    return apart


def _stack(module: Module, name: str) -> int:
    lines = re.findall(r"^.* = alloca .*", module.definitions.get(name, ""), re.MULTILINE)
    return sum(module.instruction(line).source.size for line in lines)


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
