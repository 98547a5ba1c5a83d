"""Runs a sub-group as one vector, so that its primitives are permutes and mask bits, not cuts.

The lanes of such a region follow the linear local id, whatever the block's shape. In place of its
local ids along x and y, its function takes a lane and the number of the sub-group.
"""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.builder import Builder, constant, poison
from anydev_clc.ir.editing import prepend, rewrite
from anydev_clc.ir.flow import Flow, reverse_postorder
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import (
    ACTIVE,
    BALLOT,
    NO_LANES,
    PRIMITIVES,
    SHUFFLES,
    SUB_GROUP_BARRIER,
    SUB_GROUP_SIZE,
    Effect,
)
from anydev_clc.ir.scans import SCANS
from anydev_clc.ir.types import I32, TRUE, VOID, Value
from anydev_clc.outputs.cpu import warps
from anydev_clc.outputs.cpu.alignment import Multiples
from anydev_clc.outputs.cpu.axes import exchanged
from anydev_clc.outputs.cpu.context import LOCAL_ID, LOCAL_SIZE, SLOT
from anydev_clc.outputs.cpu.exchanges import Scanner
from anydev_clc.outputs.cpu.indices import Polynomial, expand, product
from anydev_clc.outputs.cpu.lanes import Lanes, VectorBuilder
from anydev_clc.outputs.cpu.shapes import CONSECUTIVE, UNIFORM, VARYING, Shape, Shapes

PREFIX = "@anydev.lockstep."
"""With a primitive's name after it, the call that stands for that primitive in a region."""
LANE, SUB_GROUP = LOCAL_ID[:2]
_MARK = f"{PREFIX}mark"
"""It does nothing, but its region runs in lockstep, and LLVM does not copy its block."""
_IDS = tuple(f"{PREFIX}tid.{axis}" for axis in "xyz")
_SCALE = 21
"""Multiplying by 2**21 // side + 1 divides exactly, for ids and sides of little more than 2**10."""


def keep_calls(module: Module, kernel: Function) -> None:
    """Hide the calls of sub-groups from the pass that cuts a kernel at them."""

    def edit(out: Builder, call: Instruction) -> Value | None:
        if Effect.IN_SUB_GROUP not in PRIMITIVES.get(call.callee, Effect.NONE):
            return None
        marks = call.operands in ([TRUE], [NO_LANES])
        name, kind, operands = (
            (_MARK, VOID, []) if marks else (PREFIX + call.callee[1:], call.type, call.operands)
        )
        if f" {name}(" not in module.header:
            kinds = ", ".join(value.type.text for value in operands)
            module.header += f"\ndeclare {kind} {name}({kinds}) convergent nounwind\n"
        result = out.call(kind, name, *operands)
        return NO_LANES if marks else result

    rewrite(module, kernel, edit)


def _primitive(call: Instruction) -> str:
    return f"@{call.callee.removeprefix(PREFIX)}"


def flatten(module: Module, region: Function, whole_rows: bool, turned: int) -> Shapes | None:
    """Compute a region's local ids from `LANE` and `SUB_GROUP`. Return its shapes, if it has any.

    With `whole_rows`, the block's width is a multiple of 32. `turned` is that of its `Plan`.
    """
    x, y, z = exchanged(LOCAL_ID, turned)
    in_plane = {product(x): 1, product(y, LOCAL_SIZE[0]): 1}
    linear = {**in_plane, product(z, *LOCAL_SIZE[:2]): 1}
    known: dict[str, Polynomial] = {}
    sources = {value.name for value in (*LOCAL_ID, *LOCAL_SIZE)}
    if not (flow := Flow(region)).regular:
        return None
    for each in region.instructions(flow.order):
        plain = all(v.name in known or v.name in sources for v in each.operands)
        if plain and each.type is I32 and (found := expand(each, known)):
            known[each.name] = found
    out = Builder(prefix="flat")
    start = out.binary("shl nuw", SUB_GROUP, 5)
    rank = out.binary("or disjoint", start, LANE)
    multiples = [LANE.name]
    if whole_rows:
        first, *others = (_id_of(out, axis, start) for axis in range(3))
        ids = [out.binary("or disjoint", out.binary("and", first, -SUB_GROUP_SIZE), LANE), *others]
        multiples.append(LOCAL_SIZE[0].name)
    else:
        ids = [out.call(I32, name, start, rank, *LOCAL_SIZE) for name in _IDS]
    planes = out.binary("mul", ids[2], out.binary("mul", *LOCAL_SIZE[:2]))
    within = out.binary("sub", rank, planes)
    names = {old.name: new.name for old, new in zip((x, y, z), ids, strict=True)}
    names.update({name: rank.name for name in known if known[name] == linear})
    names.update({name: within.name for name in known if known[name] == in_plane})
    region.rename(names)
    prepend(module, region, out)
    aligned = Multiples(flow, multiples)

    def shape_of(each: Instruction, shapes: Sequence[Shape]) -> Shape | None:
        return (_shape_of_call if each.callee.startswith(PREFIX) else aligned.shape_of)(
            each, shapes
        )

    return Shapes(flow, {LANE.name: CONSECUTIVE, SLOT.name: CONSECUTIVE}, shape_of)


def _shape_of_call(call: Instruction, shapes: Sequence[Shape]) -> Shape:
    if call.callee in _IDS:
        return Shape(int(call.callee == _IDS[0]), guarded=True)
    primitive = _primitive(call)
    if primitive in SCANS and SCANS[primitive].form != "reduce":
        return VARYING
    return UNIFORM if shapes[-1 if primitive in SHUFFLES else 0] == UNIFORM else VARYING


def is_exact(shapes: Shapes) -> bool:
    """Tell whether each call's lanes are all there when the vector comes to it.

    Those that wait at other blocks meanwhile must not be on their way to a call that meets it.
    """
    flow = shapes.schedule.layout.flow
    blocks, same_lanes = flow.function.blocks, shapes.schedule.layout.same_lanes
    calls = {
        label: [i for i in blocks[label].instructions if _primitive(i) in PRIMITIVES and i.callee]
        for label in flow.order
    }
    actives = {i.name: label for label in calls for i in calls[label] if _primitive(i) == ACTIVE}
    for label in filter(calls.__getitem__, flow.order):
        elsewhere = flow.successors | {"": shapes.schedule.waiting_at(label)}
        ahead = [i for to in reverse_postorder("", elsewhere.__getitem__)[1:] for i in calls[to]]
        together = [label]
        while together[-1] in same_lanes:
            together.append(same_lanes[together[-1]])
        for call in calls[label]:
            if _primitive(call) == ACTIVE or actives.get(call.operands[0].name) in together:
                continue
            if any(_may_meet(call, other) for other in ahead):
                return False
    return True


def _may_meet(call: Instruction, other: Instruction) -> bool:
    masks = {each.operands[0].integer for each in (call, other)}
    return call.callee == other.callee and (len(masks) == 1 or None in masks)


def widen_call(out: VectorBuilder, call: Instruction) -> Value | Lanes:
    """Write one of these calls for a vector of 32 work-items."""
    primitive, uniform = _primitive(call), out.shapes[call.value] == UNIFORM
    if call.callee in _IDS:
        return _local_id(out, _IDS.index(call.callee), *call.operands[:2])
    if call.callee == _MARK or primitive == SUB_GROUP_BARRIER:
        return poison(VOID)
    mask, *operands = call.operands
    given = out.parts(operands[0])[0] if operands else out.mask
    if primitive in SHUFFLES:
        values = warps.offered(out, given, out.mask)
        if uniform:
            lane = out.binary("and", out.freeze(out.first(operands[1])), SUB_GROUP_SIZE - 1)
            return out.extract(values, lane)
        return Lanes([warps.permute(out, out.machine, values, out.parts(operands[1])[0])])
    if primitive in (ACTIVE, BALLOT):
        found = warps.ballot(out, given, out.mask)
        if uniform:
            return out.binary("and", found, out.first(mask))
        return Lanes([out.binary("and", out.splat(found, out.width), out.parts(mask)[0])])
    scanner = Scanner(out, SCANS[primitive])
    if not out.is_uniform(mask):
        return Lanes([_scan_by_mask(out, scanner, given, out.freeze(out.parts(mask)[0]))])
    found = scanner.step(given, out.mask)
    return out.extract(found, 0) if uniform else Lanes([found])


def _scan_by_mask(out: VectorBuilder, scanner: Scanner, given: Value, masks: Value) -> Value:
    """Scan each set of lanes that name the same mask by itself."""
    left, results = out.variable(out.mask.type), out.variable(given.type)
    out.store(out.mask, left)
    out.store(given, results)
    head = out.new_block()
    lanes = out.load(out.mask.type, left)
    mask = out.splat(out.extract(masks, out.lowest(out.bits(lanes))), out.width)
    present = out.both(lanes, out.compare("eq", masks, mask))
    found = scanner.step(given, present)
    out.store(out.select(present, found, out.load(given.type, results)), results)
    out.store(rest := out.binary("xor", lanes, present), left)
    out.branch(out.any(rest), taken=head)
    return out.load(given.type, results)


def _local_id(out: VectorBuilder, axis: int, start: Value, rank: Value) -> Lanes:
    """A local id, which has its usual stride unless the lanes cross the end of a row or plane."""
    plane = out.binary("mul", *LOCAL_SIZE[:2])
    lowest, side = out.first(start), plane if axis == 2 else LOCAL_SIZE[0]
    count = out.binary("mul", plane, LOCAL_SIZE[2])
    end = out.call(I32, "@llvm.umin", out.binary("add", lowest, SUB_GROUP_SIZE), count)
    holds = out.compare(
        "eq", *(_divided(out, n, side) for n in (lowest, out.binary("sub", end, 1)))
    )
    first, (ranks,) = _id_of(out, axis, lowest), out.parts(rank)
    parts = out.choose(
        holds, lambda: [out.ramp(first, int(not axis))], lambda: [_id_of(out, axis, ranks)]
    )
    return Lanes(parts, first, holds)


def _id_of(out: Builder, axis: int, rank: Value) -> Value:
    """The local id along one axis, for a linear one or a vector of them."""
    across, down, _ = LOCAL_SIZE
    if axis == 2:
        return _divided(out, rank, out.binary("mul", across, down))
    inner, side = (_divided(out, rank, across), down) if axis else (rank, across)
    return out.binary("sub", inner, _times(out, _divided(out, inner, side), side))


def _divided(out: Builder, number: Value, side: Value) -> Value:
    inverse = out.binary("add", out.binary("udiv", constant(I32, 1 << _SCALE), side), 1)
    return out.binary("lshr", _times(out, number, inverse), _SCALE)


def _times(out: Builder, number: Value, scalar: Value) -> Value:
    length = number.type.length
    return out.binary("mul", number, out.splat(scalar, length) if length else scalar)
