"""Replacing instructions in a function that has been read."""

from __future__ import annotations

import re
from collections.abc import Callable

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import NAME, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import Value


def rewrite(
    module: Module, function: Function, edit: Callable[[Builder, Instruction], Value | None]
) -> None:
    """Offer each instruction to `edit`, which may write straight-line code to go before it.

    If `edit` returns a value, the instruction is dropped and its uses get that value.
    """
    out = Builder(function.fresh)
    names = {}
    for block in function.blocks.values():
        kept = []
        for instruction in block.instructions:
            result = edit(out, instruction)
            for line in out.lines:
                kept.append(module.instruction(line))
                kept[-1].metadata = instruction.location
            out.lines.clear()
            if result is None:
                kept.append(instruction)
            elif instruction.name:
                names[instruction.name] = result.name
        block.instructions = kept
    prepend(module, function, out)
    for old, new in names.items():
        while new in names:
            names[old] = new = names[new]
    function.rename(names)


def prepend(module: Module, function: Function, out: Builder) -> None:
    """Put straight-line code at the start of a function."""
    function.entry.instructions[:0] = map(module.instruction, out.allocations + out.lines)


def expand_expressions(module: Module, function: Function) -> None:
    """Turn constant expressions into instructions, so that every global is a plain operand."""
    made: dict[Value, Instruction] = {}

    def expand(value: Value) -> Value:
        if value not in made:
            if not (instruction := module.expression(value)):
                return value
            instruction.operands = list(map(expand, instruction.operands))
            instruction.name = function.fresh()
            made[value] = instruction
        return made[value].value

    for instruction in function.instructions():
        if any("@" in value.name[1:] for value in instruction.operands):
            instruction.operands = list(map(expand, instruction.operands))
    function.entry.instructions[:0] = made.values()


def break_long_blocks(text: str, longest: int) -> str:
    """Cut blocks of more than `longest` instructions, so that LLVM will not join them again."""
    ends: dict[str, str] = {}

    def cut_block(block: re.Match[str]) -> str:
        head, *lines = block[0].split("\n")
        first = sum(" = phi " in line for line in lines) + longest
        for index in reversed(range(first, len(lines) - longest // 2, longest)):
            if not lines[index].startswith(("    ", "  ]")):  # Not within a switch.
                label = f"-cut{block.start()}.{index}"
                lines.insert(index, f'  callbr void asm "", ""() to label %{label} []\n{label}:')
                ends.setdefault(block[1], label)
        return "\n".join([head, *lines])

    def cut_function(function: re.Match[str]) -> str:
        ends.clear()
        body = re.sub(rf"(?m)^({NAME}):.*(\n  .*){{{longest},}}", cut_block, function[0])
        return re.sub(rf", %({NAME}) \]", lambda edge: f", %{ends.get(edge[1], edge[1])} ]", body)

    return re.sub(r"(?ms)^define .*?^}$", cut_function, text)


def forget_alignment(text: str) -> str:
    """Stop accesses from assuming an alignment of 16 or more, which a CPU's vector moves enforce.

    Clang takes it from a pointer's type, but a cast may point that at any array, view or argument.
    LLVM works out again what it can prove of its own variables. Other calls keep theirs, since the
    alignment of a `byval` argument decides where the callee looks for it.
    """

    def unaligned(line: re.Match[str]) -> str:
        return re.sub(r"align \d\d+", "align 1", line[0])

    access = rf"^ *(?:%{NAME} = )?(?:(?:load|store) (?!atomic)|(?:tail )?call void @llvm\.mem).*"
    return re.sub(access, unaligned, text, flags=re.MULTILINE)
