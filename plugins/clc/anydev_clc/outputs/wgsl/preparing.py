"""Brings an optimised kernel into the form that the printer reads."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from anydev.plugin import CompileError
from anydev_clc.ir.dialects import Dialect
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import FAULT
from anydev_clc.ir.provenance import Provenance
from anydev_clc.ir.types import GLOBAL, LOCAL
from anydev_clc.outputs.constants import expand_constants
from anydev_clc.outputs.places import refusal
from anydev_clc.outputs.tidying import drop_hints, join_exits
from anydev_clc.outputs.waits import (
    Waits,
    in_step,
    in_warp,
    keep_in_step,
    order_shared_accesses,
    split_at_waits,
)
from anydev_clc.outputs.wgsl.atomics import NO_FENCE
from anydev_clc.outputs.wgsl.copies import expand_copies
from anydev_clc.outputs.wgsl.primitives import lacking
from anydev_clc.outputs.wgsl.regrouping import hide_infinities, hide_operands
from anydev_clc.outputs.wgsl.steps import order_waits

_Refuse = Callable[[Instruction, str], CompileError]


class Prepared(NamedTuple):
    """A kernel with no calls but of primitives and intrinsics.

    Attributes:
        calls: The wait that starts each block that has one.
        positions: Empty unless the kernel must run in steps.
    """

    flow: Flow
    provenance: Provenance
    calls: dict[str, Instruction]
    positions: dict[str, int]


def prepare(module: Module, kernel: Function, name: str, dialect: Dialect) -> Prepared:
    def refuse(each: Instruction, text: str) -> CompileError:
        return refusal(module, kernel, each, f"{name} {text}")

    drop_hints(kernel)
    _check_calls(kernel, refuse)
    hide_operands(kernel)
    hide_infinities(module, kernel)
    expand_copies(module, kernel)
    expand_constants(module, kernel)
    last = join_exits(kernel)
    variables = {each.value.name: each.value.type.space for each in module.variables_in(kernel)}
    spaces = {name: LOCAL if space == LOCAL else GLOBAL for name, space in variables.items()}
    flow = Flow(kernel)
    provenance = Provenance(kernel, [*kernel.instructions(flow.order)], spaces)
    if dialect.independent:
        order_shared_accesses(flow, [n for n in spaces if spaces[n] == LOCAL], last, provenance)
        keep_in_step(kernel, provenance)
    calls = split_at_waits(kernel)
    waits = Waits(Flow(kernel), calls, last, provenance)
    if not waits.apart:
        return Prepared(waits.flow, provenance, waits.calls, {})
    if dialect.independent and any(map(in_warp, calls.values())) and waits.spins:
        end = kernel.blocks[min(waits.spins, key=waits.flow.order.index)].terminator
        raise refuse(end, "waits in a loop for another thread, which on wgpu might never run.")
    positions = order_waits(kernel, waits.calls)
    return Prepared(Flow(kernel), provenance, waits.calls, positions)


def _check_calls(kernel: Function, refuse: _Refuse) -> None:
    """Refuse what WGSL lacks. A fence within a group becomes a wait, which orders no less."""
    # Faults come last, since the code for a texture may have one.
    for call in sorted(kernel.instructions(), key=lambda each: each.callee == FAULT):
        if call.callee and (reason := lacking(call)):
            raise refuse(call, reason)
    for block in kernel.blocks.values():
        for index, each in enumerate(block.instructions):
            if each.op == "fence":
                if "singlethread" not in str(each):
                    raise refuse(each, f"{NO_FENCE} in place of the fence.")
                block.instructions[index] = in_step(each.location)
