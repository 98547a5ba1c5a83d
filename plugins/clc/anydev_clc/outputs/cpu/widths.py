"""Decides how many work-items each region runs at once, and vectorises it to that width."""

from __future__ import annotations

from dataclasses import replace

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import LOCAL
from anydev_clc.outputs.cpu.context import LOCAL_ID
from anydev_clc.outputs.cpu.costs import accesses, best_width, is_streaming, operations
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.regions import LANE_SEEDS
from anydev_clc.outputs.cpu.shapes import Shapes
from anydev_clc.outputs.cpu.sweeps import Plan
from anydev_clc.outputs.cpu.vectorizer import vectorize

_WARP = 32
_LONGEST_ROW = 4096
_MOST_PRIVATE_BYTES = 1 << 16
_MOST_BRANCHED = 256
"""With more accesses, LLVM takes too long if each has a branch to an unmasked version."""
_MOST_DOUBLED = 500
"""A kernel with more vector operations is not worth compiling at twice the width."""
_MOST_COPIED = 300
"""A kernel with more instructions is not worth compiling a second time for short rows."""


def lanes_needed(flow: Flow) -> int | None:
    """The one width at which a whole kernel works; None if any will do."""
    code = list(flow.function.instructions())
    looping = flow.function.instructions(flow.innermost)
    # A work-item that spins on a lock would keep the lane that holds it from ever releasing it.
    if any(i.op == "cmpxchg" or (i.op == "atomicrmw" and "xchg" in i.flags) for i in looping):
        return 1
    if sum(i.source.size for i in code if i.op == "alloca") > _MOST_PRIVATE_BYTES:
        return 1
    # Kernels for older GPUs leave out barriers within a warp, and mark the memory `volatile`.
    volatile = {i.op for i in code if "volatile" in i.flags and i.operands[-1].type.space == LOCAL}
    return _WARP if {"load", "store"} <= volatile else None


def widen_regions(
    module: Module, plan: Plan, machine: Machine, lanes: int | None, mergeable: bool
) -> Plan:
    """Vectorise the regions that gain by it. A `mergeable` kernel's groups may run as one."""
    if lanes == 1:
        return plan
    flows = [Flow(module.function(region.name)) for region in plan.regions]
    shaped = {n: Shapes(flow, LANE_SEEDS) for n, flow in enumerate(flows) if flow.regular}
    # Half-empty vectors are slow, and a block of two or three dimensions is often only 8 wide.
    flat = all(LOCAL_ID[1].name not in flow.function.used_names() for flow in flows)
    long_rows = mergeable or (plan.info.block[0] % 16 == 0 if plan.info.block else flat)
    small = sum(operations(flows[n], shapes) for n, shapes in shaped.items()) <= _MOST_DOUBLED
    scalar = [module.definitions[region.name] for region in plan.regions]
    regions, row = list(plan.regions), 1
    for number, shapes in shaped.items():
        flow = flows[number]
        width = lanes or best_width(flow, shapes, machine, may_double=long_rows and small)
        row = _LONGEST_ROW if is_streaming(flow, shapes) else width
        if width > 1:
            masks = machine.free_masks or len(accesses(flow, shapes)) > _MOST_BRANCHED
            tuned = replace(machine, width=width, free_masks=masks)
            text = vectorize(module, flow, shapes, tuned, plan.info)
            module.definitions[flow.function.name] = text
            regions[number] = replace(regions[number], width=width)
    wide = replace(plan, regions=regions, row=row if mergeable else 0)
    if lanes or wide.width == 1 or not (longest := _narrow_row(plan, flows, flat)):
        return wide
    narrow = [replace(region, name=f"{region.name}.narrow") for region in plan.regions]
    for region, copy, text in zip(plan.regions, narrow, scalar, strict=True):
        module.definitions[copy.name] = text.replace(region.name, copy.name, 1)
    return replace(wide, narrow=narrow, narrow_row=longest)


def _narrow_row(plan: Plan, flows: list[Flow], flat: bool) -> int:
    """The longest row that scalar code runs faster; 0 if that is not worth a second compile."""
    loops = any(flow.loops for flow in flows)
    longest = 2 if loops else 4
    size = sum(len(block.instructions) for flow in flows for block in flow.function.blocks.values())
    # A flat kernel gets short rows where each of a few work-items loops over its share.
    likely = plan.info.block[0] <= longest if plan.info.block else loops or not flat
    return longest if likely and size <= _MOST_COPIED else 0
