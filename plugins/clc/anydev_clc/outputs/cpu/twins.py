"""Replaces a phi of equal values by one instruction that computes them.

LLVM repeats an instruction on each way around a loop, such as the one that loads a tile's border,
and joins the copies with a phi. Lanes may come by different ways, so the phi would lose the
value's stride, and would have to be kept in memory across a barrier.
"""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction, renamed
from anydev_clc.ir.types import Value

_DEEPEST = 4


def merge_twins(flow: Flow) -> None:
    if not flow.regular:
        return
    kernel, names = flow.function, dict[str, str]()
    made = {each.name: each for each in kernel.instructions()}
    looping = {each.name for each in kernel.instructions(flow.innermost)}

    def merge(values: Sequence[Value], code: list[Instruction], depth: int) -> Value | None:
        """One value for all of these. The instructions that compute it go in `code`."""
        values = renamed(values, names)
        if len(set(values)) == 1:  # One that leaves its loop needs its phi.
            return None if values[0].name in looping else values[0]
        twins = [made[value.name] for value in values if value.name in made]
        if not depth or len(twins) < len(values) or len(set(map(_operation, twins))) > 1:
            return None
        if not twins[0].pure or twins[0].op == "freeze":
            return None
        operands = []
        for column in zip(*(twin.operands for twin in twins), strict=True):
            if not (operand := merge(column, code, depth - 1)):
                return None
            operands.append(operand)
        code.append(twins[0].copy(kernel.fresh(), operands))
        return code[-1].value

    for label in (label for label in flow.order if label not in flow.loops):
        block, code = kernel.blocks[label], list[Instruction]()
        phis = block.phis
        for phi in phis:
            trial: list[Instruction] = []
            if (found := merge(phi.operands, trial, _DEEPEST)) and trial:
                names[phi.name] = found.name
                code += trial
        made.update({each.name: each for each in code})
        if label in flow.innermost:
            looping.update(each.name for each in code)
        block.instructions[: len(phis)] = [*(phi for phi in phis if phi.name not in names), *code]
    if names:
        kernel.rename(names)


def _operation(each: Instruction) -> tuple[object, ...]:
    kinds = tuple(value.type for value in each.operands)
    return each.op, each.type, each.flags, each.source, each.callee, each.suffix, kinds
