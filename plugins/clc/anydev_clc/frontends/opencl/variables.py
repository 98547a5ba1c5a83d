"""Exports the variables that kernels may write: those at program scope, and `static` ones."""

from __future__ import annotations

import re
from collections.abc import Callable

from anydev.plugin import Source, Variable
from anydev_clc import limits
from anydev_clc.frontends.debuginfo import DebugInfo
from anydev_clc.ir.model import NAME, Global, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.symbols import VARIABLE_PREFIX
from anydev_clc.ir.types import GLOBAL


def may_have_variables(source: Source) -> bool:
    """Tell whether a source's version allows any. OpenCL C 1.2 does not."""
    return any(re.match(r"-cl-std=(?!CL1\.)", word) for word in source.options)


def writable_variables(module: Module) -> dict[str, Global]:
    found = module.read_variables(f"addrspace({GLOBAL}) global")
    return {name: each for name, each in found.items() if "extern" not in each.prefix}


def export_variables(module: Module, debug_info: Callable[[], DebugInfo]) -> tuple[Variable, ...]:
    """Give each a symbol that no library has and any machine allows, and describe it.

    A function's `static` variable is named `function.variable`.
    """
    if not (writable := writable_variables(module)):
        return ()
    limits.check_variables(writable.values())
    info, symbols = debug_info(), {}
    found: list[Variable] = []
    described = writable_variables(info.module)
    for index, (name, variable) in enumerate(writable.items()):
        plain = re.sub(r"[^A-Za-z0-9_]", "", readable(name).rpartition(".")[2])
        symbols[name] = f"@{VARIABLE_PREFIX}{index}_{plain}"
        node = info.module.attachment(described[name].metadata, "dbg")
        if not node or not variable.type.size:  # Such as a compound literal, which has no name.
            continue
        qualified, dtype = info.variable(node)
        shown = qualified.replace("::", ".")
        if f"@{shown}" in writable or any(each.name == shown for each in found):
            shown = readable(name)  # Clang's or the linker's name for it is unique.
        base, shape = (None, None) if dtype is None else (dtype.base, dtype.shape)
        found.append(Variable(name=shown, symbol=symbols[name][1:], dtype=base, shape=shape))

    def renamed(text: str) -> str:
        return re.sub(rf'@{NAME}|"[^"\n]*"', lambda word: symbols.get(word[0], word[0]), text)

    local = rf"(?m)^(@{VARIABLE_PREFIX}\w+ = )(?:(?:internal|private|hidden|weak|common) )+"
    module.header = re.sub(local, r"\1", renamed(module.header))
    module.definitions = {name: renamed(text) for name, text in module.definitions.items()}
    return tuple(found)
