"""Writes a kernel's two exported functions, which loop over groups, regions and work-items."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from anydev.plugin import KernelInfo
from anydev_clc.cpu import context
from anydev_clc.cpu.checks import BarrierCheck, Reporter
from anydev_clc.cpu.context import Storage
from anydev_clc.cpu.regions import Region
from anydev_clc.ir.builder import Builder, constant, constants
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import (
    I8,
    I32,
    I64,
    POINTER,
    VOID,
    Value,
    array,
    round_up,
)

_ALIGNMENT = 128
_SHAPE, _FIRST, _END = Value(POINTER, "%shape"), Value(I64, "%first"), Value(I64, "%end")
_SCRATCH = Value(POINTER, "%scratch")
_DIMS, _SHARED = 6, 7


@dataclass(frozen=True)
class Plan:
    """A kernel that has been cut into regions.

    Attributes:
        parameters: The kernel's own.
        width: The most work-items that any of its regions may run at once.
        debug: Its work-items report faults.
    """

    info: KernelInfo
    parameters: Sequence[Value]
    regions: Sequence[Region]
    storage: Storage
    width: int
    debug: bool


def write_scratch_size(plan: Plan) -> str:
    out = Builder()
    _, items, slots = _scratch_layout(out, plan)
    size = out.binary("add", items, out.binary("mul", slots, plan.storage.per_item.size))
    out.do(f"ret {out.binary('add', size, _ALIGNMENT)}")
    return out.define(f"i64 @{plan.info.symbol}_scratch({_SHAPE}) nounwind")


def _shape(out: Builder, index: int) -> Value:
    return out.load(I64, out.offset(_SHAPE, index, I64))


def _block(out: Builder, plan: Plan) -> list[Value]:
    if plan.info.block:
        return [constant(I64, side) for side in plan.info.block]
    return [_shape(out, 3 + axis) for axis in range(3)]


def _rounded(out: Builder, number: Value, multiple: int) -> Value:
    return out.binary("and", out.binary("add", number, multiple - 1), -multiple)


def _scratch_layout(out: Builder, plan: Plan) -> tuple[Value, Value, Value]:
    """The offsets of `STATICS` and `ITEMS`, and `SLOTS`."""
    statics = _rounded(out, _shape(out, _SHARED), _ALIGNMENT)
    items = out.binary("add", statics, round_up(plan.storage.statics.size, _ALIGNMENT))
    if len(plan.regions) == 1:  # With no barrier, only the work-items now running need memory.
        return statics, items, constant(I64, plan.width)
    x, y, z = _block(out, plan)
    count = _rounded(out, out.binary("mul", out.binary("mul", x, y), z), plan.width)
    # An odd number of vectors keeps the arrays from competing for the same cache sets.
    return statics, items, out.binary("or", count, plan.width)


def write_entry(module: Module, plan: Plan, widths: Mapping[str, int]) -> str:
    """Write the function that runs a range of groups. `widths` has the vectorised regions'."""
    out = Builder()
    arguments = [_argument(out, plan, index) for index in range(len(plan.parameters))]
    statics, items, slots = _scratch_layout(out, plan)
    shared = array(I8, plan.storage.shared.size)
    grid = [out.cast("trunc", _shape(out, axis), I32) for axis in range(3)]
    block = [out.cast("trunc", side, I32) for side in _block(out, plan)]
    values = {
        **dict(zip(context.GROUP_COUNT + context.LOCAL_SIZE, grid + block, strict=True)),
        context.DIMS: out.cast("trunc", _shape(out, _DIMS), I32),
        context.STATICS: out.offset(_SCRATCH, statics),
        context.ITEMS: out.offset(_SCRATCH, items),
        context.SLOTS: slots,
        context.BEFORE: out.variable(shared, alignment=_ALIGNMENT),
        context.AFTER: out.variable(shared, alignment=_ALIGNMENT),
        context.NEXT: out.variable(I32),
        context.FAULT: context.FAULT,
        context.ARGUMENTS: context.ARGUMENTS,
    }
    counters, rest = [out.variable(I32) for _ in grid], _FIRST
    for axis, counter in enumerate(counters):
        out.store(out.cast("trunc", out.binary("urem", rest, _shape(out, axis)), I32), counter)
        rest = out.binary("udiv", rest, _shape(out, axis))
    start, finish, group_done = out.fresh(), out.fresh(), out.fresh()
    out.branch(out.compare("ult", _FIRST, _END), start, finish)
    out.label(start)
    with out.loop(_FIRST, _END):
        group = [out.load(I32, counter) for counter in counters]
        values.update(zip(context.GROUP_ID, group, strict=True))
        labels = [out.fresh() for _ in plan.regions]
        out.jump(labels[0])
        for label, region in zip(labels, plan.regions, strict=True):
            out.label(label)
            out.store(constant(I32, 0), values[context.NEXT])
            copied = (values[context.BEFORE], values[context.AFTER], constant(I64, shared.size))
            out.call(VOID, "@llvm.memcpy", *copied, "i1 false")
            _run_region(out, module, plan, region, widths.get(region.name, 1), arguments, values)
            cases = " ".join(f"i32 {n}, label {labels[n]}" for n in region.following)
            out.do(f"switch {out.load(I32, values[context.NEXT])}, label {group_done} [{cases}]")
        out.label(group_done)
        _advance(out, counters, group, grid)
    out.jump(finish)
    out.label(finish)
    out.do("ret i32 0")
    parameters = (context.ARGUMENTS, _SHAPE, _FIRST, _END, "ptr noalias %scratch", context.FAULT)
    return out.define(f"i32 @{plan.info.symbol}({', '.join(map(str, parameters))}) nounwind")


def _argument(out: Builder, plan: Plan, index: int) -> Value:
    parameter, kind = (plan.info.parameters or ())[index], plan.parameters[index].type
    item = out.load(POINTER, out.offset(context.ARGUMENTS, index, POINTER))
    if parameter.space == "local":
        return out.offset(_SCRATCH, out.load(I64, item, 1))
    if parameter.space != "private" or kind is not POINTER:
        return out.load(POINTER if kind.kind == "pointer" else kind, item, 1)
    # The kernel reads a struct in place, and may count on more alignment than an item has.
    size = parameter.dtype.itemsize if parameter.dtype is not None else 0
    copy = out.variable(array(I8, size), alignment=parameter.alignment)
    out.call(VOID, "@llvm.memcpy", copy, item, constant(I64, size), "i1 false")
    return copy


def _advance(
    out: Builder, counters: list[Value], position: list[Value], sides: list[Value]
) -> None:
    """Step an index with several axes, the first fastest."""
    carry = constant(I32, 1)
    for counter, index, side in zip(counters, position, sides, strict=True):
        moved = out.binary("add", index, carry)
        inside = out.compare("ult", moved, side)
        out.store(out.select(inside, moved, 0), counter)
        carry = out.select(inside, constant(I32, 0), 1)


def _run_region(
    out: Builder,
    module: Module,
    plan: Plan,
    region: Region,
    width: int,
    arguments: list[Value],
    values: dict[Value, Value],
) -> None:
    across, *sides = (values[size] for size in context.LOCAL_SIZE)
    counters, zero = [out.variable(I32) for _ in sides], constant(I32, 0)
    for counter in counters:
        out.store(zero, counter)
    with out.loop(zero, out.binary("mul", *sides)) as row:
        position = [out.load(I32, counter) for counter in counters]
        with out.loop(zero, across, width) as x:
            slot = out.cast(
                "zext", out.binary("add nuw", out.binary("mul nuw", row, across), x), I64
            )
            values.update(zip(context.LOCAL_ID, (x, *position), strict=True))
            values[context.SLOT] = slot if len(plan.regions) > 1 else constant(I64, 0)
            passed = [*arguments, *(values[parameter] for parameter in context.PARAMETERS)]
            if width > 1:
                left = out.splat(out.binary("sub", across, x), width)
                passed.append(out.compare("sgt", left, constants(I32, range(width))))
            if plan.debug:
                check = BarrierCheck(Reporter(module, plan.info.name), plan.regions)
                check.around(out, region, values, slot, passed)
            else:
                out.call(VOID, region.name, *passed)
        _advance(out, counters, position, sides)
