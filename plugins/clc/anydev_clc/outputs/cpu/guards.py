"""Tells a thread that ends at a `return`, which CUDA allows before a barrier, from one that goes
around the barrier. The first is how kernels leave out the threads past the end of their data."""

from __future__ import annotations

from collections.abc import Collection

from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import WAITS
from anydev_clc.ir.types import I32
from anydev_clc.outputs.cpu import exchanges
from anydev_clc.outputs.cpu.context import Storage

EXCUSED = "excused"
"""The array that has a 1 for each thread that has jumped out of an `if` and done nothing since."""


def note_guards(
    module: Module, flow: Flow, storage: Storage, writes: Collection[Instruction]
) -> None:
    """Fill `EXCUSED`. A jump does not count if one of `writes`, or a wait, comes after it."""
    kernel, inside = flow.function, dict[str, str]()
    for label in flow.order[1:]:
        if outer := inside.get(flow.dominator[label], label if _jumps_away(flow, label) else ""):
            inside[label] = outer
    for label in flow.order:
        block = kernel.blocks[label]
        acts = any(each in writes or each.callee in WAITS for each in block.instructions)
        acts |= label in flow.loops  # so that `continue` is no excuse
        if inside.get(label) == label or label == flow.order[0] or (acts and inside):
            out, start = Builder(kernel.fresh), len(block.phis)
            out.store(
                constant(I32, int(label in inside)), exchanges.own(out, storage, I32, EXCUSED)
            )
            block.instructions[start:start] = map(module.instruction, out.lines)


def _jumps_away(flow: Flow, label: str) -> bool:
    """Tell whether a block starts the body of an `if` that never reaches its own end."""
    if not label.startswith("%if.then"):
        return False
    if len(flow.function.blocks[label].instructions) == 1:
        return True
    others = (to for source in flow.predecessors[label] for to in flow.successors[source])
    ends = [to for to in others if to.startswith("%if.end")]
    return bool(ends) and not any(_is_under(flow, p, label) for p in flow.predecessors[ends[0]])


def _is_under(flow: Flow, label: str, top: str) -> bool:
    while label not in (top, flow.order[0]):
        label = flow.dominator[label]
    return label == top
