"""Brings an optimised kernel into the form that the printer reads."""

from __future__ import annotations

import re

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.data import is_table, scalar_offsets
from anydev_clc.ir.editing import prepend, rewrite
from anydev_clc.ir.model import Function, Instruction, alignment_of
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import PRINTF
from anydev_clc.ir.types import FLOAT, POINTER, VOID, Type, Value, array, integer
from anydev_clc.outputs.opencl.variables import Variables
from anydev_clc.outputs.tidying import drop_hints, join_exits

TABLE_COPY = "%-table"
"""What the name of a thread's own copy of a table starts with."""
_MOST_COPIED_BYTES = 4096


def prepare(module: Module, kernel: Function, variables: Variables, result: Type = VOID) -> str:
    """Rewrite a kernel or a function, and return the label of the one block that returns."""
    _pass_words(module, kernel)
    drop_hints(kernel)
    _print_floats_as_floats(kernel)
    _expand_constants(module, kernel, variables)
    return join_exits(kernel, result)


def copied_words(module: Module, passing: str) -> Type | None:
    """For an argument that is `byval`, an array of integers that holds all its bytes."""
    if not (copied := re.search(r"byval \( (.*) \)", passing)):
        return None
    kind = module.type(copied[1])
    word = min(kind.alignment, 8)
    return array(integer(8 * word), kind.size // word)


def _pass_words(module: Module, function: Function) -> None:
    """Pass structs to functions as values, so that no pointer goes from one to another."""

    def load_arguments(out: Builder, call: Instruction) -> None:
        for index, passing in enumerate(call.passing if call.callee in module.definitions else ()):
            if words := copied_words(module, passing):
                call.operands[index] = out.load(words, call.operands[index], alignment_of(passing))

    if any(each.callee in module.definitions for each in function.instructions()):
        rewrite(module, function, load_arguments)
    if "internal" not in function.prefix.split():  # It is a kernel.
        return
    out = Builder(function.fresh)
    for index, passing in enumerate(function.passing):
        if words := copied_words(module, passing):
            address, value = function.parameters[index], Value(words, function.fresh())
            alignment = max(alignment_of(passing), words.alignment)
            out.do(f"{address.name} = alloca {words}, align {alignment}")
            out.store(value, address)
            function.parameters[index], function.passing[index] = value, ""
    prepend(module, function, out)


def _print_floats_as_floats(kernel: Function) -> None:
    """Undo C's promotion of `printf`'s arguments, so that they need no doubles."""
    if not (calls := [each for each in kernel.instructions() if each.callee == PRINTF]):
        return
    widened = {
        each.name: each.operands[0]
        for each in kernel.instructions()
        if each.op == "fpext" and each.operands[0].type is FLOAT
    }
    for call in calls:
        call.operands = [widened.get(value.name, value) for value in call.operands]
    unused = widened.keys() - kernel.used_names()
    for block in kernel.blocks.values():
        block.instructions = [each for each in block.instructions if each.name not in unused]


def _expand_constants(module: Module, kernel: Function, variables: Variables) -> None:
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
            if not variables.contents(variable)[1]:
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
        elif value.type.members and "@" in value.name and not value.name.startswith('c"'):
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
