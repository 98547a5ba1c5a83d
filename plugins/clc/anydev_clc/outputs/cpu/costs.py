"""Estimates of a region's time, in simple instructions, which decide how wide it runs."""

from __future__ import annotations

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import DIVISIONS, LANEWISE, PURE, Instruction
from anydev_clc.ir.types import Type
from anydev_clc.outputs.cpu.faults import REPORT
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.memory import is_run, likely_stride, moved_type
from anydev_clc.outputs.cpu.operations import LANEWISE_INTRINSICS
from anydev_clc.outputs.cpu.shapes import STRIDE_HINT, UNIFORM, Shape, Shapes

_MOST_OPERATIONS = 12_000
"""Past this many vector operations in a region, LLVM takes too long to compile it."""
_MOST_CARRIED = 5
"""A loop that carries more vectors has no registers to spare for a doubled width."""
_FEW_SCALED, _MOST_SCALED = 4, 16
"""With more than the most run-time strides, a doubled width takes too long to compile."""
_SLOW_TO_COMPILE = 2000
"""Vector code of this size takes so long to compile that it must be twice as fast as scalar."""
_WIDEST = 16
_ASSUMED_TRIPS = 8
_WAITING_FACTOR = 1.5
"""How much longer a loop runs when it must wait for its last lane."""


def operations(flow: Flow, shapes: Shapes) -> int:
    """How many vector operations a region would take."""
    code = (i for i in flow.function.instructions() if shapes[i.value] != UNIFORM)
    return sum(len(i.type.scalars) for i in code if i.op in LANEWISE or i.callee)


def best_width(flow: Flow, shapes: Shapes, machine: Machine, may_double: bool) -> int:
    """How many work-items should run at once: 1, a register's worth, or two registers' worth.

    With two, one's arithmetic fills the time that the other waits for its results.
    """
    if operations(flow, shapes) > _MOST_OPERATIONS:
        return 1
    ragged = {
        header
        for header, body in flow.loops.items()
        if any(not body.issuperset(flow.successors[b]) for b in body & {*shapes.schedule.divergent})
    }
    scalar = dict.fromkeys(flow.order, 0.0)
    vector = size = 0.0
    for label in flow.order:
        around = [header for header, body in flow.loops.items() if label in body]
        weight, idle = _ASSUMED_TRIPS ** min(len(around), 3), not ragged.isdisjoint(around)
        for instruction in flow.function.blocks[label].instructions:
            one, wide = _costs(instruction, shapes, machine, bool(around), idle)
            size += wide + _fallback_size(instruction, shapes, machine)
            scalar[label] += weight * one * machine.width
            vector += weight * wide * (_WAITING_FACTOR if idle else 1)
    if _on_one_path(flow, shapes, scalar) < vector * (1 + size / _SLOW_TO_COMPILE):
        return 1
    carried = (
        sum(len(phi.type.scalars) for phi in header.phis if shapes[phi.value].stride is None)
        for header in map(flow.function.blocks.__getitem__, flow.loops)
    )
    shuffles = any(kind.members and shape != UNIFORM for kind, shape in accesses(flow, shapes))
    busy = max(carried, default=0) > _MOST_CARRIED or shuffles or _loses_by_doubling(flow, shapes)
    return min(2 * machine.width, _WIDEST) if may_double and not busy else machine.width


def _on_one_path(flow: Flow, shapes: Shapes, costs: dict[str, float]) -> float:
    """Add up blocks' costs for one work-item, which takes only one arm of a choice in a loop.

    A vector takes both, since over many steps its lanes drift apart.
    """
    dominated = dict(costs)
    for label in reversed(flow.order[1:]):
        arms, loop = flow.successors[label], flow.innermost.get(label)
        exclusive = (
            flow.predecessors[a] == [label] and flow.innermost.get(a) == loop for a in arms
        )
        if loop and label in shapes.schedule.divergent and all(exclusive):
            dominated[label] -= min(dominated[arm] for arm in arms)
        dominated[flow.dominator[label]] += dominated[label]
    return dominated[flow.order[0]]


def is_streaming(flow: Flow, shapes: Shapes) -> bool:
    """Tell whether a region walks memory along x, so that it gains by long rows, not by tiles."""
    return not flow.loops and not _scatters(flow, shapes)


def accesses(flow: Flow, shapes: Shapes) -> list[tuple[Type, Shape]]:
    """What each plain load or store moves, and the shape of its address."""
    code = flow.function.instructions()
    return [(moved_type(i), shapes[i.operands[-1]]) for i in code if i.plain_access]


def _scatters(flow: Flow, shapes: Shapes) -> bool:
    code = (each for each in flow.function.instructions() if each.plain_access)
    return not all(is_run(moved_type(each), likely_stride(shapes, each)) for each in code)


def _loses_by_doubling(flow: Flow, shapes: Shapes) -> bool:
    """Tell whether a region's accesses would lose by a doubled width."""
    scaled = sum(i.plain_access and _is_scaled(i, shapes) for i in flow.function.instructions())
    # A short loop may be walking along rows, and so many of those would overflow a cache set.
    walks = bool(flow.loops) and 0 < scaled <= _FEW_SCALED
    return walks or scaled > _MOST_SCALED or _scatters(flow, shapes)


def _is_scaled(access: Instruction, shapes: Shapes) -> bool:
    return access.operands[-1].name in shapes.scaled


def _fallback_size(instruction: Instruction, shapes: Shapes, machine: Machine) -> int:
    """The size of the gathers that run if the guessed stride of a vector access is wrong."""
    if not instruction.plain_access:
        return 0
    guessed = shapes[instruction.operands[-1]].guarded or _is_scaled(instruction, shapes)
    return 2 * machine.width * moved_type(instruction).length if guessed else 0


def _costs(
    instruction: Instruction, shapes: Shapes, machine: Machine, looping: bool, idle: bool
) -> tuple[float, float]:
    """An instruction's cost for one work-item, and for a vector of them."""
    op, kind, width = instruction.op, instruction.type, machine.width
    if instruction.callee.startswith(REPORT):
        return 0, 0
    if all(shapes[value] == UNIFORM for value in instruction.operands) and op != "atomicrmw":
        return 0.3, 0.3
    if instruction.plain_access:
        kind, stride = moved_type(instruction), likely_stride(shapes, instruction)
        count = len(kind.scalars)
        if is_run(kind, stride):
            step = abs(stride or 0) // kind.element.size
            # One work-item's loop would touch a new cache line at each step.
            return 3 if looping else 1, 2 if step < 2 else step * (2 + count)
        return 1, width * (1.5 + count / 2) * (2 if idle and not machine.free_masks else 1)
    if op == "br":
        return 2, 4
    if op == "phi" or instruction.callee.startswith(STRIDE_HINT):
        return 0, 0
    strided = shapes[instruction.value].stride is not None or instruction.name in shapes.scaled
    if op == "getelementptr" or (strided and instruction.name):
        return 0.3, 0.5
    if op in LANEWISE or instruction.intrinsic in LANEWISE_INTRINSICS:
        slow = 8 if op in DIVISIONS else 4 if op == "fdiv" or instruction.intrinsic == "sqrt" else 1
        registers = len(kind.scalars) * (2 if kind.element.bits > 32 else 1)
        return slow * (1 + kind.bits // 257), slow * registers
    if op in PURE:
        return 1, 0
    return 4, 6 * width
