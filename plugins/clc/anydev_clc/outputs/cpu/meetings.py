"""Schedules independent threads, which may each wait at a different place.

A work-item's `state` is the number of its next region, under a tag that says what it waits for.
Only one without a tag may run. Between regions a scheduler lets those meet whose partners have all
come, from whichever call, and takes their tags off. Then the earliest ready region runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from anydev_clc.ir.builder import Builder, constant, poison
from anydev_clc.ir.editing import rewrite
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import (
    ACTIVE,
    BALLOT,
    BARRIER,
    NO_LANES,
    SHUFFLES,
    SUB_GROUP_BARRIER,
    SUB_GROUP_SIZE,
    WAITS,
)
from anydev_clc.ir.scans import SCANS
from anydev_clc.ir.types import FALSE, I1, I32, I64, TRUE, VOID, Type, Value
from anydev_clc.outputs.cpu import context, exchanges, warps, watchdog
from anydev_clc.outputs.cpu.checks import local_id, report_split
from anydev_clc.outputs.cpu.context import Storage
from anydev_clc.outputs.cpu.exchanges import (
    COUNT,
    GROUP_CONTEXT,
    NUMBER_BITS,
    PAUSE,
    PAUSED,
    UNMET,
    Scanner,
    Wait,
    each_sub_group,
    load_lanes,
)
from anydev_clc.outputs.cpu.faults import Reporter
from anydev_clc.outputs.cpu.guards import EXCUSED
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.regions import Region

SCHEDULER_CONTEXT = (
    *(*GROUP_CONTEXT, *context.GROUP_ID, *context.LOCAL_SIZE, *context.OFFSET, context.FAULT),
    watchdog.WATCH,
)
_NUMBER = (1 << NUMBER_BITS) - 1
_FORCED = Value(I32, "%-forced")


def lower_calls(module: Module, kernel: Function, storage: Storage) -> None:
    """Make each call that waits store its operands, wait, and load its result."""
    used = kernel.used_names()

    def edit(out: Builder, call: Instruction) -> Value | None:
        if call.callee not in WAITS or call.callee == BARRIER or call.operands in ([TRUE], [PAUSE]):
            return None
        if call.callee == ACTIVE and (call.operands == [NO_LANES] or call.name not in used):
            return NO_LANES
        if call.callee == ACTIVE or not Wait(call.callee).in_sub_group:
            return exchanges.exchange(out, storage, call, partial=call.callee == ACTIVE)
        for which, value in zip(("mask", "given", "source"), call.operands, strict=False):
            out.store(value, exchanges.own(out, storage, value.type, which))
        out.call(VOID, call.callee, FALSE)
        if call.type is VOID:
            return poison(VOID)
        return out.load(call.type, exchanges.own(out, storage, call.type))

    rewrite(module, kernel, edit)
    exchanges.keep_iterations_apart(kernel)


def define_scheduler(
    reporter: Reporter,
    machine: Machine,
    storage: Storage,
    regions: Sequence[Region],
    name: str,
    debug: bool,
    strict: bool,
) -> None:
    """Add a function of `SCHEDULER_CONTEXT` that returns the next region's number, or else 0.

    With `debug` it reports threads that wait for one that is elsewhere, and if `strict` also for
    one that has ended. Only one that is `EXCUSED` may then miss a call that takes no value of its.
    """
    module, out = reporter.module, Builder()
    waits = list(dict.fromkeys(region.wait for region in regions[1:]))
    masked = [wait for wait in waits if wait.tag & -PAUSED == UNMET]
    exchanges.define_chooser(module, storage, choose := f"{name}.lowest")
    head = out.new_block()
    if masked:
        module.definitions[f"{name}.meet"] = _write_meeting(
            machine, storage, masked, f"{name}.meet", strict
        )
        out.call(VOID, f"{name}.meet", *GROUP_CONTEXT, constant(I32, 0))
    lowest, waiting = out.call(I32, choose, *GROUP_CONTEXT), out.fresh()
    out.branch(out.compare("ule", lowest, _NUMBER), other=waiting)
    if spins := any(wait.pause for wait in waits):
        ended = out.fresh()
        out.branch(out.compare("eq", lowest, 0), other=ended)
        watchdog.note_progress(module, out, TRUE)
        out.jump(ended)
        out.label(ended)
    out.do(f"ret {lowest}")
    out.label(waiting)
    kind, release = out.binary("and", lowest, -PAUSED), out.fresh()
    out.branch(out.compare("eq", kind, PAUSED), release)
    if debug:
        _report_strays(out, reporter, storage, regions, lowest, kind, strict)
    elif masked:
        # Their mask names a thread that will never come. That is undefined, and GPUs often go on.
        at_barriers = out.fresh()
        out.branch(out.compare("eq", kind, UNMET), other=at_barriers)
        out.call(VOID, f"{name}.meet", *GROUP_CONTEXT, lowest)
        out.jump(head)
        out.label(at_barriers)
    for wait in waits:
        if wait.exchanges and not wait.in_sub_group:
            exchange = f"{name}.{wait.primitive[1:]}"
            exchanges.define_exchange(module, storage, exchange, wait.primitive, by_tag=True)
            out.call(VOID, exchange, *GROUP_CONTEXT, constant(I32, wait.tag))
    out.jump(release)
    out.label(release)
    with each_sub_group(out) as (slot, exists):
        lanes = _Lanes(out, storage, slot)
        alike = out.compare("eq", out.binary("and", lanes.states, -PAUSED), lanes.splat(kind))
        lanes.release(released := out.both(exists, alike))
        if spins:
            count = out.cast("zext", out.call(I32, "@llvm.ctpop", warps.bits(out, released)), I64)
            steps = out.binary("add", out.binary("mul", count, watchdog.POLLS), SUB_GROUP_SIZE)
            watchdog.check(out, reporter, out.select(out.compare("eq", kind, PAUSED), steps, 0))
    out.do(f"ret {out.binary('and', lowest, _NUMBER)}")
    module.definitions[name] = out.define(name, SCHEDULER_CONTEXT, "nounwind", I32)


class _Lanes:
    """One sub-group's elements of the arrays."""

    def __init__(self, out: Builder, storage: Storage, slot: Value) -> None:
        self.out, self.storage, self.slot = out, storage, slot
        self.states = self.load(I32, exchanges.STATE)

    def splat(self, scalar: Value) -> Value:
        return self.out.splat(scalar, SUB_GROUP_SIZE)

    def load(self, kind: Type, which: str = "given") -> Value:
        return load_lanes(
            self.out, kind, exchanges.array(self.out, self.storage, kind, which), self.slot
        )

    def store(self, values: Value, present: Value, which: str = "given") -> None:
        out, kind = self.out, values.type.element
        place = out.offset(exchanges.array(out, self.storage, kind, which), self.slot, kind)
        out.store(out.select(present, values, self.load(kind, which)), place, 1)

    def release(self, present: Value) -> None:
        self.store(self.out.binary("and", self.states, _NUMBER), present, exchanges.STATE)


def _write_meeting(
    machine: Machine, storage: Storage, waits: Sequence[Wait], name: str, strict: bool
) -> str:
    """Serve each set of lanes that is complete, or in which one has the state `_FORCED`."""
    out = Builder()
    left = out.variable(I32)
    with each_sub_group(out) as (slot, exists):
        lanes = _Lanes(out, storage, slot)
        tags, masks = out.binary("and", lanes.states, ~_NUMBER), lanes.load(I32, "mask")
        alive = warps.ballot(out, lanes.states, exists)
        unmet = out.both(exists, out.compare("eq", out.binary("and", tags, -PAUSED), UNMET))
        out.store(warps.bits(out, unmet), left)
        head, done, served = out.new_block(), out.fresh(), out.fresh()
        rest = out.load(I32, left)
        out.branch(out.compare("ne", rest, 0), other=done)
        first = out.call(I32, "@llvm.cttz", rest, TRUE)
        tag, mask = out.extract(tags, first), out.extract(masks, first)
        same = (out.compare("eq", a, lanes.splat(b)) for a, b in ((tags, tag), (masks, mask)))
        present = out.both(unmet, out.both(*same))
        absent = out.binary("xor", warps.bits(out, present), -1)
        out.store(out.binary("and", rest, absent), left)
        awaited = alive
        if strict:
            excused = warps.ballot(out, lanes.load(I32, EXCUSED), exists)
            excused = out.binary("and", excused, out.binary("xor", alive, -1))
            excused = out.select(_takes_no_value(out, tag), excused, 0)
            awaited = out.binary("xor", warps.bits(out, exists), excused)
        complete = out.compare("eq", out.binary("and", out.binary("and", mask, awaited), absent), 0)
        forced = out.both(present, out.compare("eq", lanes.states, lanes.splat(_FORCED)))
        go = out.binary("or", complete, out.compare("ne", warps.bits(out, forced), 0))
        out.branch(go, other=head)
        labels = {wait: out.fresh() for wait in waits if wait.exchanges}
        cases = " ".join(f"i32 {wait.tag}, label {label}" for wait, label in labels.items())
        out.do(f"switch {tag}, label {served} [{cases}]")
        for wait, label in labels.items():
            out.label(label)
            lanes.store(_results(out, machine, lanes, wait.primitive, present), present)
            out.jump(served)
        out.label(served)
        lanes.release(present)
        out.jump(head)
        out.label(done)
    out.do("ret void")
    return out.define(name, (*GROUP_CONTEXT, _FORCED), "noinline nounwind")


def _takes_no_value(out: Builder, state: Value) -> Value:
    """Whether a sub-group waits at a call whose result is defined without some of its lanes."""
    tag = out.binary("and", state, ~_NUMBER)
    found = (out.compare("eq", tag, Wait(call).tag) for call in (SUB_GROUP_BARRIER, BALLOT))
    return out.binary("or", *found)


def _results(
    out: Builder, machine: Machine, lanes: _Lanes, primitive: str, present: Value
) -> Value:
    if primitive == BALLOT:
        return lanes.splat(warps.ballot(out, lanes.load(I32), present))
    if primitive in SCANS:
        return Scanner(out, SCANS[primitive]).step(lanes.load(SCANS[primitive].type), present)
    values = warps.offered(out, lanes.load(I64 if primitive == SHUFFLES[1] else I32), present)
    return warps.permute(out, machine, values, lanes.load(I32, "source"))


def _report_strays(
    out: Builder,
    reporter: Reporter,
    storage: Storage,
    regions: Sequence[Region],
    lowest: Value,
    kind: Value,
    strict: bool,
) -> None:
    """Report a work-item that should wait with the first in the state `lowest`, but does not."""
    states, masks = (exchanges.array(out, storage, I32, each) for each in (exchanges.STATE, "mask"))
    first = _find(out, lambda slot: out.compare("eq", out.load_item(I32, states, slot), lowest))
    mask, in_sub_group = out.load_item(I32, masks, first), out.compare("eq", kind, UNMET)

    def strays(slot: Value) -> Value:
        state = out.load_item(I32, states, slot)
        lane = out.cast("trunc", out.binary("and", slot, SUB_GROUP_SIZE - 1), I32)
        near = out.compare("ult", out.binary("xor", slot, first), SUB_GROUP_SIZE)
        named = out.both(near, out.cast("trunc", out.binary("lshr", mask, lane), I1))
        other_call = out.compare("ugt", out.binary("xor", state, lowest), _NUMBER)
        other_mask = out.compare("ne", out.load_item(I32, masks, slot), mask)
        missed = out.both(named, out.binary("or", other_call, other_mask))
        elsewhere = out.select(in_sub_group, missed, out.compare("ne", state, lowest))
        awaited = out.compare("ne", state, 0)
        if strict:
            excused = out.load_item(I32, exchanges.array(out, storage, I32, EXCUSED), slot)
            spared = out.select(in_sub_group, _takes_no_value(out, lowest), TRUE)
            excused = out.both(out.compare("ne", excused, 0), spared)
            awaited = out.binary("or", awaited, out.binary("xor", excused, TRUE))
        return out.both(awaited, elsewhere)

    other, agreed, labels = _find(out, strays), out.fresh(), (out.fresh(), out.fresh())
    out.branch(out.compare("ult", other, COUNT), other=agreed)
    items = [
        (local_id(out, slot), out.binary("and", out.load_item(I32, states, slot), _NUMBER))
        for slot in (first, other)
    ]
    out.branch(in_sub_group, *labels)
    for label in labels:
        out.label(label)
        report_split(out, reporter, label == labels[0], dict(enumerate(regions)), *items)
        out.do("ret i32 0")
    out.label(agreed)


def _find(out: Builder, test: Callable[[Value], Value]) -> Value:
    """The first slot that passes a test, or else `COUNT`."""
    found = out.variable(I64)
    out.store(COUNT, found)
    with out.loop(constant(I64, 0), COUNT) as slot:
        passed = out.select(test(slot), slot, COUNT)
        out.store(out.call(I64, "@llvm.umin", passed, out.load(I64, found)), found)
    return out.load(I64, found)
