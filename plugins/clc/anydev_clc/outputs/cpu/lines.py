"""Finds the place in the user's source that an inlined instruction or a variable comes from."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from anydev import plugin
from anydev_clc.ir.model import Global, Instruction, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.symbols import variable_name
from anydev_clc.toolchain import PACKAGE

_OWN_FOLDERS = (PACKAGE / "frontends", Path(plugin.__file__).parent)


def source_line(module: Module, instruction: Instruction) -> str:
    """Its file and line, or if that is in one of anydev's headers, those of the call around it."""
    node = module.attachment(instruction.metadata, "dbg")
    while "inlinedAt" in (location := module.fields(node)):
        if not _own_file(module, node):
            break
        node = location["inlinedAt"]
    return module.source_line(replace(instruction, metadata=f", !dbg {node}"))


def own_file(module: Module, instruction: Instruction) -> str:
    """The name of the header of anydev's that has an instruction, if one does."""
    return _own_file(module, module.attachment(instruction.metadata, "dbg"))


def _own_file(module: Module, location: str) -> str:
    file = module.fields(module.fields(module.fields(location)["scope"])["file"])
    path = Path(file["directory"], file["filename"])
    return path.name if any(map(path.is_relative_to, _OWN_FOLDERS)) else ""


def variable_in_source(module: Module, variable: Global) -> str:
    """A variable's name, as the user wrote it."""
    expression = module.fields(module.attachment(variable.metadata, "dbg"))
    return module.fields(expression["var"])["name"] or variable_name(readable(variable.value.name))
