"""Writes a kernel's two exported functions, which loop over groups and regions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import SUB_GROUP_SIZE
from anydev_clc.ir.types import I1, I8, I32, I64, POINTER, VOID, Value, array, round_up
from anydev_clc.outputs.cpu import checks, context, exchanges, faults, watchdog
from anydev_clc.outputs.cpu.axes import FILLING
from anydev_clc.outputs.cpu.context import MARGIN
from anydev_clc.outputs.cpu.exchanges import AT_BARRIER, GROUP_CONTEXT
from anydev_clc.outputs.cpu.meetings import SCHEDULER_CONTEXT
from anydev_clc.outputs.cpu.regions import Region
from anydev_clc.outputs.cpu.spaces import record_ends
from anydev_clc.outputs.cpu.sweeps import (
    ACROSS,
    SHARED_CONTEXT,
    Plan,
    advance,
    define_sweep,
    shared_values,
    swept_sides,
)

_ALIGNMENT = 128
_GROWTH = 8
_SHAPE, _FIRST, _END = Value(POINTER, "%shape"), Value(I64, "%first"), Value(I64, "%end")
_SCRATCH = Value(POINTER, "%scratch")
_PARAMETERS = (context.ARGUMENTS, _SHAPE, _FIRST, _END, "ptr noalias %scratch", context.FAULT)
# On a cache line, or the file's other kernels would decide whether a short loop spans two.
_ATTRIBUTES = "nounwind align 64"
_DIMS, _SHARED = 6, 7
_TAG, _OFFSET = 1, 2
"""The words of the item that follows the arguments."""
_OFFSET_TAG = int.from_bytes(b"anydev2", "little")


def write_scratch_size(symbol: str, plans: Sequence[Plan]) -> str:
    out, most = Builder(), None
    for plan in plans:
        _, items, slots = _scratch_layout(out, plan)
        size = out.binary("add", items, out.binary("mul", slots, plan.storage.per_item.size))
        most = out.call(I64, "@llvm.umax", most, size) if most else size
    out.do(f"ret {out.binary('add', most or constant(I64, 0), MARGIN)}")
    return out.define(f"@{symbol}_scratch", [_SHAPE], "nounwind", I64)


def local_layout(out: Builder, plan: Plan) -> list[Value]:
    """Where `DYNAMIC`, `STATICS` and `ITEMS` start in the scratch memory, given `%shape`."""
    return [constant(I64, MARGIN), *_scratch_layout(out, plan)[:2]]


def _shape(out: Builder, index: int) -> Value:
    return out.load_item(I64, _SHAPE, index)


def _block(out: Builder, plan: Plan) -> list[Value]:
    if plan.info.block:
        return [constant(I64, side) for side in plan.info.block]
    return [_shape(out, 3 + axis) for axis in range(3)]


def _rounded(out: Builder, number: Value, multiple: int) -> Value:
    return out.binary("and", out.binary("add", number, multiple - 1), -multiple)


def _scratch_layout(out: Builder, plan: Plan) -> tuple[Value, Value, Value]:
    """Return where `STATICS` and `ITEMS` start in the scratch memory, and the number of slots."""
    statics = out.binary("add", _rounded(out, _shape(out, _SHARED), _ALIGNMENT), MARGIN)
    items = out.binary("add", statics, round_up(plan.storage.statics.size, _ALIGNMENT))
    if len(plan.regions) == 1:  # With no barrier, only the work-items now running need memory.
        return statics, items, constant(I64, plan.width)
    x, y, z = _block(out, plan)
    count = _rounded(out, out.binary("mul", out.binary("mul", x, y), z), plan.width)
    # An odd number of vectors keeps the arrays from competing for the same cache sets.
    return statics, items, out.binary("or", count, plan.width)


def write_entry(module: Module, symbol: str, plans: Sequence[Plan]) -> str:
    """Write the function that runs a range of groups.

    If there are two plans, the first is for blocks whose rows are whole sub-groups, or that are
    long along its axis.
    """
    name, plan, out = f"@{symbol}", plans[0], Builder()
    block = _block(out, plan)
    if axis := plans[-1].other_axis:
        usual = out.compare("uge", block[axis], FILLING)
        if not plans[-1].row:
            usual = out.binary("or", usual, out.compare("ugt", block[axis], block[0]))
        ways = [(each, each.regions) for each in plans]
    elif len(plans) > 1:
        usual = out.compare("eq", out.binary("urem", block[0], SUB_GROUP_SIZE), 0)
        ways = [(each, each.regions) for each in plans]
    # Scalar code for short rows numbers its slots along y, and sub-groups go by slots.
    elif plan.narrow and all(region.wait == AT_BARRIER for region in plan.regions):
        row = swept_sides(out, plan, block)[0]
        row = out.binary("mul", row, _shape(out, 0)) if plan.row else row
        usual = out.compare("ugt", row, plan.narrow_row)
        ways = [(plan, plan.regions), (plan, plan.narrow)]
    else:
        return _write_groups(module, plan, plan.regions, name)
    labels = [out.fresh() for _ in ways]
    out.branch(usual, labels[0], labels[1])
    for label, kind, (each, regions) in zip(labels, ("wide", "narrow"), ways, strict=True):
        way = f"{name}.{kind}"
        module.definitions[way] = _write_groups(module, each, regions, way)
        out.label(label)
        out.do(f"ret {out.call(I32, way, *_PARAMETERS)}")
    return out.define(name, _PARAMETERS, _ATTRIBUTES, I32)


def _write_groups(module: Module, plan: Plan, regions: Sequence[Region], name: str) -> str:
    out = Builder()
    arguments = [_argument(out, plan, index) for index in range(len(plan.parameters))]
    statics, items, slots = _scratch_layout(out, plan)
    grid = [out.cast("trunc", _shape(out, axis), I32) for axis in range(3)]
    block = [out.cast("trunc", side, I32) for side in _block(out, plan)]
    values = {
        **dict(zip(context.GROUP_COUNT + context.LOCAL_SIZE, grid + block, strict=True)),
        **dict(zip(context.OFFSET, _offset(out, plan), strict=True)),
        context.DIMS: out.cast("trunc", _shape(out, _DIMS), I32),
        context.STATICS: out.offset(_SCRATCH, statics),
        context.DYNAMIC: out.offset(_SCRATCH, MARGIN),
        context.DYNAMIC_BYTES: _shape(out, _SHARED),
        context.ITEMS: out.offset(_SCRATCH, items),
        context.SLOTS: slots,
        context.AFTER: shared_values(out, plan),
        context.NEXT: out.variable(I32),
        context.SPREAD: out.variable(I32, constant(I32, 0)),
    }
    if plan.faults:
        faults.clear(out)
    if plan.scheduler:
        values[watchdog.WATCH] = watchdog.new_watch(out)
    end = out.offset(values[context.ITEMS], out.binary("mul", slots, plan.storage.per_item.size))
    record_ends(out, plan.storage, values[context.STATICS], values[context.DYNAMIC], end)
    count = out.binary("mul", out.binary("mul", block[0], block[1]), block[2])
    values[exchanges.COUNT] = out.cast("zext", count, I64)
    counters, rest = [out.variable(I32) for _ in grid], _FIRST
    for axis, counter in enumerate(counters):
        out.store(out.cast("trunc", out.binary("urem", rest, _shape(out, axis)), I32), counter)
        rest = out.binary("udiv", rest, _shape(out, axis))
    left = out.variable(I64)
    out.store(out.binary("sub", _END, _FIRST), left)
    # Merging as many groups as there are lanes leaves none idle, whatever the block.
    ragged = out.compare("ne", out.binary("urem", block[0], plan.width), 0)
    most = out.binary("udiv", constant(I32, plan.row), block[0])
    least = out.select(ragged, constant(I32, plan.width), 1)
    most = out.call(I32, "@llvm.umax", most, least)
    allowed, grows = out.variable(I32), plan.row and regions[0].scaled
    out.store(least if grows else most, allowed)
    group_done, faulted, finish = (out.fresh() for _ in range(3))
    head = out.new_block()
    groups = out.load(I64, left)
    out.branch(out.compare("sgt", groups, 0), other=finish)
    group = [out.load(I32, counter) for counter in counters]
    merged = constant(I32, 1)
    if plan.row:
        remaining = out.binary("sub", grid[0], group[0])
        in_row = out.call(I32, "@llvm.umin", out.load(I32, allowed), remaining)
        ready = out.call(I64, "@llvm.umin", out.cast("zext", in_row, I64), groups)
        merged = out.cast("trunc", ready, I32)
    values.update(zip(context.GROUP_ID, group, strict=True))
    values[ACROSS] = out.binary("mul nuw", merged, block[0])
    _run_regions(out, module, plan, regions, arguments, values, group_done, faulted)
    out.label(group_done)
    if grows:  # Rows grow only while they walk memory. A walk down columns needs its tiles.
        more = out.call(I32, "@llvm.umin", most, out.binary("mul", out.load(I32, allowed), _GROWTH))
        out.store(out.select(out.load(I1, values[context.SPREAD]), least, more), allowed)
    advance(out, counters, group, grid, merged)
    out.store(out.binary("sub", groups, out.cast("zext", merged, I64)), left)
    out.jump(head)
    for label, status in ((faulted, 1), (finish, 0)):
        out.label(label)
        out.do(f"ret i32 {status}")
    return out.define(name, _PARAMETERS, _ATTRIBUTES, I32)


def _run_regions(
    out: Builder,
    module: Module,
    plan: Plan,
    regions: Sequence[Region],
    arguments: Sequence[Value],
    values: Mapping[Value, Value],
    done: str,
    faulted: str,
) -> None:
    """Take one group from region to region, and go on at the label `done` or `faulted`."""
    labels, choose = [out.fresh() for _ in regions], out.fresh()
    apart = any(region.apart for region in regions)
    whole = [values[value] for value in GROUP_CONTEXT]
    out.jump(labels[0])
    for number, region in enumerate(regions):
        out.label(labels[number])
        if plan.debug and apart and number and not plan.scheduler:
            reporter = faults.Reporter(module, plan.info.name, plan.dialect)
            checks.check_arrivals(out, reporter, plan.storage, regions, number, values, faulted)
        if region.wait.exchanges and (region.wait.partial or not plan.scheduler):
            name = f"@{plan.info.symbol}.{region.wait.primitive[1:]}"
            if name not in module.definitions:
                exchanges.define_exchange(module, plan.storage, name, region.wait.primitive)
            out.call(VOID, name, *whole, constant(I32, number))
        out.store(constant(I32, 0), values[context.NEXT])
        sweep = define_sweep(module, plan, region)
        out.call(VOID, sweep, *arguments, *(values.get(value, value) for value in SHARED_CONTEXT))
        if plan.faults:
            out.branch(faults.is_reported(out), faulted)
        cases = [] if apart else [f"i32 {n}, label {labels[n]}" for n in region.following]
        reached = out.load(I32, values[context.NEXT])
        out.do(f"switch {reached}, label {choose if apart else done} [{' '.join(cases)}]")
    if apart:
        out.label(choose)
        if plan.scheduler:
            chosen = out.call(I32, plan.scheduler, *(values.get(v, v) for v in SCHEDULER_CONTEXT))
            if plan.faults:
                out.branch(faults.is_reported(out), faulted)
        else:
            exchanges.define_chooser(module, plan.storage, name := f"@{plan.info.symbol}.choose")
            chosen = out.call(I32, name, *whole)
        cases = [f"i32 {n}, label {labels[n]}" for n in range(1, len(regions))]
        out.do(f"switch {chosen}, label {done} [{' '.join(cases)}]")


def _offset(out: Builder, plan: Plan) -> list[Value]:
    if plan.info.extra.get("convention", 1) == 1:
        return [constant(I64, 0)] * 3
    item = out.load_item(POINTER, context.ARGUMENTS, len(plan.parameters))
    # A loader that knows only convention 1 passes two words, so nothing may be read past them.
    tagged = out.compare("eq", out.load_item(I64, item, _TAG), _OFFSET_TAG)
    places = (out.select(tagged, constant(I64, 8 * (_OFFSET + axis)), 0) for axis in range(3))
    return [out.select(tagged, out.load(I64, out.offset(item, at), 8), 0) for at in places]


def _argument(out: Builder, plan: Plan, index: int) -> Value:
    parameter, kind = (plan.info.parameters or ())[index], plan.parameters[index].type
    item = out.load_item(POINTER, context.ARGUMENTS, index)
    if parameter.space == "local":
        return out.offset(out.offset(_SCRATCH, MARGIN), out.load(I64, item, 1))
    if parameter.space != "private" or kind is not POINTER:
        return out.load(kind, item, 1)
    # The kernel reads a struct in place, and may count on more alignment than an item has.
    copy = out.variable(array(I8, parameter.size), alignment=parameter.alignment)
    out.memcpy(copy, item, parameter.size)
    return copy
