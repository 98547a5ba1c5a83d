"""Writes the loops that take every work-item of a group through one region."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from anydev.plugin import KernelInfo
from anydev_clc.ir.builder import Builder, constant, constants
from anydev_clc.ir.dialects import Dialect
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I8, I32, I64, VOID, Value, array
from anydev_clc.outputs.cpu import context
from anydev_clc.outputs.cpu.axes import exchanged
from anydev_clc.outputs.cpu.checks import call_checked
from anydev_clc.outputs.cpu.context import Storage
from anydev_clc.outputs.cpu.exchanges import AT_BARRIER
from anydev_clc.outputs.cpu.faults import Reporter
from anydev_clc.outputs.cpu.lockstep import LANE, SUB_GROUP
from anydev_clc.outputs.cpu.regions import Region

ACROSS = Value(I32, "%-across")
"""The work-items in a row: a group's, or those of several groups that run as one."""
_SUPPLIED = (*context.LOCAL_ID, context.SLOT, context.BEFORE)
SHARED_CONTEXT = (
    *(value for value in context.PARAMETERS if value not in _SUPPLIED),
    ACROSS,
)
_UNALIASED = (context.AFTER, context.NEXT)
_WIDEST_ALIGNMENT = 128
_LINES_THAT_SPILL = 500
"""A longer region aligns its stack, or its spilled vectors would span cache lines and pages."""
_MOST_INLINED = 4
"""LLVM's time grows with the square of the loops in a function, so more regions stay apart."""


@dataclass(frozen=True)
class Plan:
    """A kernel that has been cut into regions.

    Attributes:
        parameters: The kernel's own.
        debug: Its work-items are checked.
        faults: It may report a fault.
        sanitize: They also call the sanitizer.
        turned: The axis along which its lanes lie. Its code has that local id exchanged with x's.
        other_axis: Another plan, with lanes along this axis, serves blocks that are long that way.
        linear: How many axes, from x on, run as one row.
        scheduler: The function that picks the next region for its independent threads, if any.
        joinable: It cannot tell if groups side by side run as one.
        lanes: The width that its regions must run at, if only one works.
        row: Groups side by side run as one until their rows are this long; 0 if they may not.
        narrow: Scalar copies of the regions, for rows too short to fill a vector.
        narrow_row: The longest row that they run; 0 if there are none.
    """

    info: KernelInfo
    parameters: Sequence[Value]
    regions: Sequence[Region]
    storage: Storage
    dialect: Dialect
    debug: bool
    faults: bool
    sanitize: bool = False
    turned: int = 0
    other_axis: int = 0
    linear: int = 1
    scheduler: str = ""
    joinable: bool = False
    lanes: int | None = None
    row: int = 0
    narrow: Sequence[Region] = ()
    narrow_row: int = 0

    @property
    def row_length(self) -> int | None:
        """How many of a group's work-items lie along its lanes, if its block is fixed."""
        block = self.info.block
        return math.prod(block[self.turned :][: self.linear]) if block else None

    @property
    def width(self) -> int:
        return max(region.width for region in self.regions)


def shared_values(out: Builder, plan: Plan) -> Value:
    """A new variable with room for the values that a whole group shares."""
    return out.variable(array(I8, plan.storage.shared.size), alignment=_WIDEST_ALIGNMENT)


def define_sweep(module: Module, plan: Plan, region: Region) -> str:
    """Add a function of the kernel's parameters and `SHARED_CONTEXT`, and return its name."""
    out = Builder(prefix="s")
    # LLVM reads only what the region uses of this copy, each value as wide as it was written.
    # A caller's copy of the whole would wait for the last region's narrower stores.
    out.do(f"{context.BEFORE.name} = getelementptr i8, {shared_values(out, plan)}, i64 0")
    out.memcpy(context.BEFORE, context.AFTER, plan.storage.shared.size)
    (_by_sub_groups if region.flat else _by_rows)(out, module, plan, region)
    out.do("ret void")
    parameters = (
        f"ptr noalias {value.name}" if value in _UNALIASED else value
        for value in (*plan.parameters, *SHARED_CONTEXT)
    )
    inlining = "alwaysinline" if len(plan.regions) <= _MOST_INLINED else "noinline"
    if inlining == "noinline" and module.definitions[region.name].count("\n") > _LINES_THAT_SPILL:
        inlining += ' "stackrealign"'
    name = f"{region.name}.sweep"
    module.definitions[name] = out.define(name, parameters, f"{inlining} nounwind")
    return name


def _by_sub_groups(out: Builder, module: Module, plan: Plan, region: Region) -> None:
    zero, (across, down, deep) = constant(I32, 0), context.LOCAL_SIZE
    count = out.binary("mul nuw", out.binary("mul nuw", across, down), deep)
    with out.loop(zero, count, region.width) as first:
        ids = {LANE: zero, SUB_GROUP: out.binary("lshr", first, 5), context.LOCAL_ID[2]: zero}
        slot = out.cast("zext", first, I64)
        _call(out, module, plan, region, ids, slot, out.binary("sub", count, first))


def swept_sides(out: Builder, plan: Plan, block: Sequence[Value]) -> list[Value]:
    """A block's sides as the sweeps walk it, with the one along which lanes lie first."""
    sides = exchanged(block, plan.turned)
    for axis in range(1, plan.linear):
        sides[0], sides[axis] = (
            out.binary("mul nuw", sides[0], sides[axis]),
            constant(sides[0].type, 1),
        )
    return sides


def _by_rows(out: Builder, module: Module, plan: Plan, region: Region) -> None:
    width, zero = region.width, constant(I32, 0)
    lengths = swept_sides(out, plan, [ACROSS, *context.LOCAL_SIZE[1:]])
    axes = list(zip(context.LOCAL_ID, lengths, strict=True))
    if region in plan.narrow:  # A loop along so short a row would be all overhead.
        axes[:2] = axes[1], axes[0]
    ids, (length, *sides) = zip(*axes, strict=True)
    # Exchanges go by linear ids, which follow each other along a column only if it is one wide.
    ordered = plan.turned and any(each.flat or each.wait != AT_BARRIER for each in plan.regions)
    step = _column_step(out, plan, width) if ordered else constant(I32, width)
    counters = [out.variable(I32, zero) for _ in sides]
    with out.loop(zero, out.binary("mul nuw", *sides)) as row:
        position = [out.load(I32, counter) for counter in counters]
        start = out.cast("zext", out.binary("mul nuw", row, length), I64)
        with out.loop(zero, length, step) as x:
            slot = out.binary("add nuw", start, out.cast("zext", x, I64))
            values = dict(zip(ids, (x, *position), strict=True))
            left = out.binary("sub", length, x)
            if ordered:
                slot, left = _linear_id(out, plan, values), out.call(I32, "@llvm.umin", left, step)
            _call(out, module, plan, region, values, slot, left)
        advance(out, counters, position, sides, constant(I32, 1))


def _column_step(out: Builder, plan: Plan, width: int) -> Value:
    """How many work-items of a turned kernel may run at once, if their slots must be in order."""
    before = out.binary("or", context.LOCAL_SIZE[0], context.LOCAL_SIZE[plan.turned - 1])
    return out.select(out.compare("eq", before, 1), constant(I32, width), 1)


def _linear_id(out: Builder, plan: Plan, values: dict[Value, Value]) -> Value:
    ids = [values[each] for each in exchanged(context.LOCAL_ID, plan.turned)]
    linear = ids[2]
    for axis in (1, 0):
        linear = out.binary("add", out.binary("mul", linear, context.LOCAL_SIZE[axis]), ids[axis])
    return out.cast("zext", linear, I64)


def _call(
    out: Builder,
    module: Module,
    plan: Plan,
    region: Region,
    ids: dict[Value, Value],
    slot: Value,
    left: Value,
) -> None:
    """Run a region for the work-item with these ids, and as many of those `left` as it takes."""
    values = {**ids, context.SLOT: slot if len(plan.regions) > 1 else constant(I64, 0)}
    passed = [*plan.parameters, *(values.get(v, v) for v in context.PARAMETERS)]
    if (width := region.width) > 1:
        mask = out.compare("sgt", out.splat(left, width), constants(I32, range(width)))
        passed += [mask, out.compare("sge", left, width)]
    if plan.debug:
        reporter = Reporter(module, plan.info.name, plan.dialect)
        call_checked(out, reporter, plan.regions, region, values, slot, passed, plan.sanitize)
    else:
        out.call(VOID, region.name, *passed)


def advance(
    out: Builder,
    counters: Sequence[Value],
    position: Sequence[Value],
    sides: Sequence[Value],
    step: Value,
) -> None:
    """Step an index with several axes, the first fastest, no further than the end of its row."""
    for counter, index, side in zip(counters, position, sides, strict=True):
        moved = out.binary("add", index, step)
        inside = out.compare("ult", moved, side)
        out.store(out.select(inside, moved, 0), counter)
        step = out.select(inside, constant(I32, 0), 1)
