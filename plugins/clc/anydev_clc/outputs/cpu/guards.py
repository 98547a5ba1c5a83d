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
"""The array that has a 1 for each thread that took an arm with no wait, and did nothing since."""
_ARMS = ("%if.then", "%if.else", "%sw.bb", "%sw.default")
"""Clang's names for the arms that the source spells out. Skipping an `if` is none of them."""
_BODIES = ("%if.then", "%for.body", "%while.body", "%do.body")


def note_guards(
    module: Module, flow: Flow, storage: Storage, writes: Collection[Instruction]
) -> None:
    """Fill `EXCUSED`. A later `if`, loop, wait or one of `writes` undoes an arm."""
    kernel, waiting, guards = flow.function, set[str](), set[str]()
    for label in reversed(flow.order):
        if label in waiting or any(each.callee in WAITS for each in kernel.instructions([label])):
            waiting |= {label, flow.dominator[label]}
    for label in flow.order:
        block = kernel.blocks[label]
        if flow.dominator[label] in guards:
            guards.add(label)
            continue
        if label.startswith(_ARMS) and label not in waiting:
            guards.add(label)
        acts = any(each in writes or each.callee in WAITS for each in block.instructions)
        branches = any(to.startswith(_BODIES) for to in flow.successors[label])
        if label in guards or label == flow.order[0] or acts or branches:
            out, start = Builder(kernel.fresh), len(block.phis)
            out.store(
                constant(I32, int(label in guards)), exchanges.own(out, storage, I32, EXCUSED)
            )
            block.instructions[start:start] = map(module.instruction, out.lines)
