"""Makes each address in a constant a value of its own, so that its object can be inferred."""

from __future__ import annotations

import re

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.data import is_table, scalar_offsets
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import POINTER, Value

TABLE_COPY = "%-table"
"""What the name of a thread's own copy of a table starts with."""
_MOST_COPIED_BYTES = 4096


def expand_constants(module: Module, kernel: Function) -> None:
    """Make instructions of constant expressions, and private copies of tables with addresses."""
    made: dict[Value, Value] = {}
    copies: list[Instruction] = []
    code: list[Instruction] = []
    unfilled: list[tuple[Value, Value]] = []

    def expand(value: Value) -> Value:
        if value.name[0] == "%" or value in made:
            return made.get(value, value)
        variable = module.variables.get(value.name)
        if variable and is_table(variable) and variable.type.size <= _MOST_COPIED_BYTES:
            if not _holds_address(variable.initializer):
                return value
            each = Instruction(
                "alloca", f"{TABLE_COPY}{len(copies)}", POINTER, source=variable.type
            )
            copies.append(each)
            unfilled.append((each.value, Value(variable.type, variable.initializer)))
        elif found := module.expression(value):
            each = found
            each.name, each.operands = kernel.fresh(), [*map(expand, each.operands)]
            code.append(each)
        elif value.type.members and _holds_address(value.name):
            out = Builder(kernel.fresh)
            made[value] = out.assemble(value.type, map(expand, module.scalars(value)))
            code.extend(map(module.instruction, out.lines))
            return made[value]
        else:
            return value
        made[value] = each.value
        return each.value

    for each in kernel.instructions():
        each.operands = [*map(expand, each.operands)]
    for copy, table in unfilled:
        out = Builder(kernel.fresh)
        for scalar, offset in zip(module.scalars(table), scalar_offsets(table.type), strict=True):
            out.store(expand(scalar), out.offset(copy, offset), 1 if table.type.packed else 0)
        code += map(module.instruction, out.lines)
    kernel.entry.instructions[:0] = copies + code


def _holds_address(constant: str) -> bool:
    return "@" in re.sub(r'\bc"[^"]*"', "", constant)
