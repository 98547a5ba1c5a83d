"""Takes out of an optimised function what a printer of source text has no use for."""

from __future__ import annotations

from anydev_clc.ir.builder import poison
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.primitives import ACTIVE, FAULT, HINTS, NO_LANES
from anydev_clc.ir.types import VOID, Type

_IGNORED = (*HINTS, "invariant.start", "invariant.end", "donothing", "sideeffect")


def drop_hints(kernel: Function) -> None:
    """Drop hints and the gates' marks, which have done their work once LLVM has run."""
    marks = {
        i.name for i in kernel.instructions() if (i.callee, i.operands) == (ACTIVE, [NO_LANES])
    }
    for block in kernel.blocks.values():
        block.instructions = [
            each
            for each in block.instructions
            if each.name not in marks and each.intrinsic not in _IGNORED
        ]
    if marks:
        kernel.rename(dict.fromkeys(marks, NO_LANES.name))


def join_exits(kernel: Function, result: Type = VOID) -> str:
    """Return only from one block, and give its label. Faults lead there, and dead ends go."""
    last, returned = kernel.fresh(), Instruction("phi", kernel.fresh(), result)
    never = {label for label, b in kernel.blocks.items() if b.instructions[0].op == "unreachable"}
    never.update(
        label
        for label, block in kernel.blocks.items()
        if len(block.instructions) == 1 and never.issuperset(block.terminator.labels or [""])
    )
    for block in kernel.blocks.values():
        code, end = block.instructions, block.terminator
        faults = [index for index, each in enumerate(code) if each.callee == FAULT]
        if faults or not end.labels:
            code[faults[0] + 1 if faults else -1 :] = [Instruction("br", labels=[last])]
            returned.operands += end.operands[:1] or [poison(result)]
            returned.labels.append(block.label)
        elif possible := [label for label in end.labels if label not in never]:
            end.labels = [possible[-1] if label in never else label for label in end.labels]
    phis = [returned] * (result is not VOID)
    end = Instruction("ret", operands=[phi.value for phi in phis])
    kernel.blocks[last] = Block(last, [*phis, end])
    return last
