"""Brings an optimised kernel into the form that the printer reads."""

from __future__ import annotations

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.editing import prepend, rewrite
from anydev_clc.ir.model import Function, Instruction, alignment_of
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import PRINTF
from anydev_clc.ir.types import FLOAT, VOID, Type, Value, array, integer
from anydev_clc.outputs.constants import expand_constants
from anydev_clc.outputs.tidying import drop_hints, join_exits


def prepare(module: Module, kernel: Function, result: Type = VOID) -> str:
    """Rewrite a kernel or a function, and return the label of the one block that returns."""
    _pass_words(module, kernel)
    drop_hints(kernel)
    _print_floats_as_floats(kernel)
    expand_constants(module, kernel)
    return join_exits(kernel, result)


def copied_words(module: Module, passing: str) -> Type | None:
    """For an argument that is `byval`, an array of integers that holds all its bytes."""
    if not (kind := module.copied(passing)):
        return None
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
