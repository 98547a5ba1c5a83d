"""Decides how many work-items each region runs at once, and vectorises it to that width."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from anydev.plugin import KernelInfo
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function
from anydev_clc.ir.parser import Module
from anydev_clc.ir.spaces import Origins
from anydev_clc.outputs.cpu import lockstep
from anydev_clc.outputs.cpu.context import LOCAL_ID
from anydev_clc.outputs.cpu.coordinates import split_coordinates
from anydev_clc.outputs.cpu.costs import accesses, best_width, is_streaming, operations
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.pointers import into_arguments, into_own
from anydev_clc.outputs.cpu.regions import LANE_SEEDS
from anydev_clc.outputs.cpu.shapes import STRIDE_HINT, UNIFORM, Shapes
from anydev_clc.outputs.cpu.strides import find_strides
from anydev_clc.outputs.cpu.sweeps import Plan
from anydev_clc.outputs.cpu.vectorizer import vectorize

_WARP = 32
_NARROWEST, _MOST_WITH_VECTORS = 4, 8
_LONGEST_ROW = 4096
_MOST_PRIVATE_BYTES = 1 << 16
_MOST_BRANCHED = 256
"""With more accesses, LLVM takes too long if each has a branch to an unmasked version."""
_MOST_DOUBLED = 500
"""A kernel with more vector operations is not worth compiling at twice the width."""
_MOST_IN_LOCKSTEP = 4000
"""A region with more vector operations takes too long to compile for 32 lanes."""
_MOST_COPIED = 300
"""A kernel with more instructions is not worth compiling a second time for short rows."""


def lanes_needed(flow: Flow) -> int | None:
    """1 if a kernel must stay scalar, a warp's width if it may count on lockstep, or else None."""
    code = list(flow.function.instructions())
    looping = list(flow.function.instructions(flow.innermost))
    # A work-item that spins on a lock would keep the lane that holds it from ever releasing it.
    if any(i.op == "cmpxchg" or (i.op == "atomicrmw" and "xchg" in i.flags) for i in looping):
        return 1
    # So would one that waits for its turn, by reading one address until it changes.
    moving = {i.name for i in looping}
    if any(
        i.op == "load" and "atomic" in i.flags and i.operands[0].name not in moving for i in looping
    ):
        return 1
    if not has_room_for_lanes(flow.function):
        return 1
    # Kernels for older GPUs leave out barriers within a warp, and mark the memory `volatile`.
    marked = [i for i in code if "volatile" in i.flags]
    origins = Origins(flow.function) if marked else None
    volatile = {i.op for i in marked if origins and origins.maybe_local(i.operands[-1])}
    return _WARP if {"load", "store"} <= volatile else None


def has_room_for_lanes(kernel: Function) -> bool:
    sizes = (each.source.size for each in kernel.instructions() if each.op == "alloca")
    return sum(sizes) <= _MOST_PRIVATE_BYTES


def _needs_lockstep(flow: Flow, kernel: KernelInfo) -> bool:
    """Tell whether a region's work-items may meet in local or volatile memory, one by writing."""
    own, arguments = into_own(flow.function), into_arguments(flow.function, kernel)
    count, writes = 0, False
    for label in flow.order:
        for each in flow.function.blocks[label].instructions:
            if each.op not in ("load", "store", "atomicrmw", "cmpxchg", "call") or each.pure:
                continue
            if each.op in ("load", "store"):
                address = each.operands[-1].name
                if address in own or (address in arguments and each.plain_access):
                    continue
            elif each.callee.startswith(STRIDE_HINT):
                continue
            count += 2 if label in flow.innermost else 1
            writes |= each.op != "load"
    return writes and count > 1


def lockstep_regions(module: Module, plan: Plan, whole_rows: bool) -> dict[int, Shapes] | None:
    """Flatten the regions that have a sub-group's calls in them; None if that is not exact."""
    found = {}
    for number, region in enumerate(plan.regions):
        if lockstep.PREFIX not in module.definitions[region.name]:
            continue
        shapes = lockstep.flatten(module, module.function(region.name), whole_rows, plan.turned)
        if not (shapes and lockstep.is_exact(shapes)):
            return None
        if operations(shapes.schedule.layout.flow, shapes) > _MOST_IN_LOCKSTEP:
            return None
        found[number] = shapes
    return found


def widen_lockstep(module: Module, plan: Plan, machine: Machine, flat: dict[int, Shapes]) -> Plan:
    """Vectorise what `lockstep_regions` found."""
    regions = list(plan.regions)
    for number, shapes in flat.items():
        find_strides(shapes, plan.info)
        text = _vectorize(module, shapes.schedule.layout.flow, shapes, machine, plan.info, _WARP)
        module.definitions[regions[number].name] = text
        regions[number] = replace(regions[number], width=_WARP, flat=True)
    return replace(plan, regions=regions)


def _vectorize(
    module: Module, flow: Flow, shapes: Shapes, machine: Machine, kernel: KernelInfo, width: int
) -> str:
    masks = machine.free_masks or len(accesses(flow, shapes)) > _MOST_BRANCHED
    return vectorize(module, flow, shapes, replace(machine, width=width, free_masks=masks), kernel)


def widen_regions(module: Module, plan: Plan, machine: Machine, mergeable: bool) -> Plan:
    """Vectorise the regions that gain by it. A `mergeable` kernel's groups may run as one."""
    if (lanes := plan.lanes) == 1:
        return plan
    functions = {n: module.function(r.name) for n, r in enumerate(plan.regions) if not r.flat}
    for function in functions.values():
        split_coordinates(module, function)
    flows = {number: Flow(function) for number, function in functions.items()}
    shaped = {n: Shapes(flow, LANE_SEEDS) for n, flow in flows.items() if flow.regular}
    for shapes in shaped.values():
        find_strides(shapes, plan.info)
    # Half-empty vectors are slow, and a block of two or three dimensions is often only 8 wide.
    flat = all(LOCAL_ID[1].name not in flow.function.used_names() for flow in flows.values())
    flat |= plan.linear > 1
    length = None if mergeable else plan.row_length
    long_rows = mergeable or (length % 16 == 0 if length else flat)
    if not mergeable:
        machine = replace(machine, width=_widest(machine, plan, shaped.values()))
    small = sum(operations(flows[n], shapes) for n, shapes in shaped.items()) <= _MOST_DOUBLED
    scalar = [module.definitions[region.name] for region in plan.regions]
    regions, row = list(plan.regions), 1
    for number, shapes in shaped.items():
        flow = flows[number]
        if lanes and _needs_lockstep(flow, plan.info):
            width = lanes
        else:
            width = best_width(flow, shapes, machine, may_double=long_rows and small)
        scaled = bool(shapes.scaled)  # Scalar code cannot tell what such strides turn out to be.
        row = _LONGEST_ROW if is_streaming(flow, shapes) and (width > 1 or not scaled) else width
        if width > 1:
            text = _vectorize(module, flow, shapes, machine, plan.info, width)
            module.definitions[flow.function.name] = text
            regions[number] = replace(regions[number], width=width, scaled=scaled)
    wide = replace(plan, regions=regions, row=row if mergeable else 0)
    if plan.turned or plan.other_axis:  # Short rows are for lanes along the other axis.
        return wide
    if lanes or plan.scheduler or wide.width == 1 or len(flows) < len(regions):
        return wide
    if not (longest := _narrow_row(plan, list(flows.values()), flat)):
        return wide
    narrow = [replace(region, name=f"{region.name}.narrow") for region in plan.regions]
    for region, copy, text in zip(plan.regions, narrow, scalar, strict=True):
        module.definitions[copy.name] = text.replace(region.name, copy.name, 1)
    return replace(wide, narrow=narrow, narrow_row=longest)


def _widest(machine: Machine, plan: Plan, regions: Iterable[Shapes]) -> int:
    """The most lanes that a kernel's rows are likely to fill."""
    if length := plan.row_length:
        return min(machine.width, max(_NARROWEST, 1 << (length - 1).bit_length()))
    # A work-item that holds whole `float4`s does the work of several, so such groups are small.
    moved = (pair for each in regions for pair in accesses(each.schedule.layout.flow, each))
    whole = (kind.members and kind.size >= 16 and shape != UNIFORM for kind, shape in moved)
    few = len(plan.regions) > 1 and any(whole)
    return min(machine.width, _MOST_WITH_VECTORS) if few else machine.width


def _narrow_row(plan: Plan, flows: list[Flow], flat: bool) -> int:
    """The longest row that scalar code runs faster; 0 if that is not worth a second compile."""
    loops = any(flow.loops for flow in flows)
    longest = 2 if loops else 4
    size = sum(len(block.instructions) for flow in flows for block in flow.function.blocks.values())
    if length := plan.row_length:
        return longest if length <= longest and (size <= _MOST_COPIED or not plan.joinable) else 0
    # A flat kernel gets short rows where each of a few work-items loops over its share.
    return longest if (loops or not flat) and size <= _MOST_COPIED else 0
