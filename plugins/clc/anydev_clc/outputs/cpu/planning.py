"""Takes one inlined kernel to the point where it is cut into regions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING

from anydev.plugin import KernelInfo
from anydev_clc import limits
from anydev_clc.ir.dialects import Dialect
from anydev_clc.ir.editing import expand_expressions
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import BARRIER, PRINTF, WAITS, Effect
from anydev_clc.ir.types import POINTER, Value
from anydev_clc.outputs.cpu import (
    checks,
    driver,
    faults,
    guards,
    hazards,
    lockstep,
    meetings,
    primitives,
)
from anydev_clc.outputs.cpu.axes import Layout, choose_layout, turn
from anydev_clc.outputs.cpu.context import Storage
from anydev_clc.outputs.cpu.exchanges import Wait, lower_exchanges
from anydev_clc.outputs.cpu.fields import join_fields
from anydev_clc.outputs.cpu.indices import reads_only_global_x
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.private import place_private_arrays
from anydev_clc.outputs.cpu.regions import OutOfStep, Threads, split_at_barriers
from anydev_clc.outputs.cpu.sweeps import Plan
from anydev_clc.outputs.cpu.tables import build_tables
from anydev_clc.outputs.cpu.twins import merge_twins
from anydev_clc.outputs.cpu.widths import has_room_for_lanes, lanes_needed

if TYPE_CHECKING:
    from anydev_clc.outputs.cpu.sanitizer.instrumenting import Instrumenter

_COPY = ".copy"


class Lockstep(Enum):
    """When a kernel's sub-groups may each run as one vector."""

    ALWAYS = auto()
    IN_WHOLE_ROWS = auto()
    """If the block's width is a multiple of 32, so that ids along x tell sub-groups apart."""
    NEVER = auto()


@dataclass(frozen=True)
class Planner:
    """Plans the kernels of one module, for vector code if `wide`."""

    module: Module
    machine: Machine
    dialect: Dialect
    effects: Mapping[str, Effect]
    wide: bool
    debug: bool
    sanitize: bool = False

    def versions(self, info: KernelInfo, mode: Lockstep) -> list[Plan]:
        """Cut a kernel into regions, in one way or in two that serve different blocks.

        The second serves those whose rows are not whole, or that are short along the first's axis.
        """
        name, copy = f"@{info.symbol}", replace(info, symbol=info.symbol + _COPY)
        text = self.module.definitions[name]
        plan = self._take(info, scheduled=mode is Lockstep.NEVER)
        if mode is not Lockstep.IN_WHOLE_ROWS and not plan.other_axis:
            return [plan]
        self.module.definitions[f"@{copy.symbol}"] = text.replace(name, f"@{copy.symbol}", 1)
        if plan.other_axis:
            return [self._take(copy, scheduled=False, axis=plan.other_axis), plan]
        # Such blocks are rare, so they get the code that is quickest to compile.
        return [plan, *replace(self, wide=False).versions(copy, Lockstep.NEVER)]

    def _take(self, info: KernelInfo, scheduled: bool, axis: int = 0) -> Plan:
        name = f"@{info.symbol}"
        try:
            plan = self._plan(self.module.function(name), info, scheduled, axis)
        except OutOfStep:
            plan = self._plan(self.module.function(name), info, scheduled=True)
        del self.module.definitions[name]
        return plan

    def _plan(self, kernel: Function, info: KernelInfo, scheduled: bool, axis: int = 0) -> Plan:
        module, storage, flow = self.module, Storage(), Flow(kernel)
        info = _with_notes(module, flow, info)
        # Lanes would interleave the parts of a printed line.
        lanes = lanes_needed(flow) if self.wide and not info.extra["printf"] else 1
        expand_expressions(module, kernel)
        build_tables(module, kernel)
        threads = Threads.CHECKED if self.debug else Threads.TOGETHER
        if self.dialect.independent:
            threads, lanes = self._threads(flow, scheduled), 1 if lanes == 1 else None
        reporter = faults.Reporter(module, info.name, self.dialect)
        sanitizer = self._sanitizer(kernel, info) if self.sanitize else None
        if sanitizer and threads is Threads.SCHEDULED:
            guards.note_guards(module, Flow(kernel), storage, sanitizer.accesses.shared_writes())
        if self.debug:
            checks.check_accesses(reporter, kernel, info)
        if sanitizer:
            sanitizer.add_calls()
        primitives.lower_primitives(module, kernel, self.machine.long_bits)
        if lanes != 1 and flow.loops:
            merge_twins(Flow(kernel))
        waits = WAITS & {each.callee for each in kernel.instructions()}
        exchanges = bool(waits - {BARRIER})
        alone = not (waits or info.cooperative or lanes == 1)
        grouped = Effect.READS_GROUP in self.effects[info.symbol.removesuffix(_COPY)]
        joinable = alone and (not grouped or reads_only_global_x(Flow(kernel)))
        fails = faults.lower_faults(reporter, kernel)
        primitives.place_statics(module, kernel, storage)
        place_private_arrays(module, kernel, storage, lanes != 1)
        if self.dialect.struct_vectors and lanes != 1:
            join_fields(module, kernel)
        scheduled = threads is Threads.SCHEDULED
        layout = Layout(axis)
        if lanes != 1 and not scheduled and not axis:
            # A warp in lockstep has the true ids, which the kernel's other regions must agree with.
            layout = choose_layout(
                kernel,
                info,
                joinable,
                may_join_rows=grouped and not (threads is Threads.IN_STEP and exchanges),
                needs_order=exchanges or bool(lanes),
            )
        if layout.turned:
            turn(kernel, layout.turned)
        if scheduled:
            meetings.lower_calls(module, kernel, storage)
        else:
            if threads is Threads.IN_STEP and waits:
                lockstep.keep_calls(module, kernel)
            lower_exchanges(module, kernel, storage)
        regions = split_at_barriers(module, kernel, storage, threads)
        fails |= self.debug or any(region.wait.pause for region in regions)
        scheduler = f"{kernel.name}.schedule" if scheduled else ""
        if scheduled:
            meetings.define_scheduler(
                reporter, self.machine, storage, regions, scheduler, self.debug, self.sanitize
            )
        parameters = [Value(POINTER, v.name) if v.type.space else v for v in kernel.parameters]
        plan = Plan(info, parameters, regions, storage, self.dialect, self.debug, fails)
        if sanitizer:
            plan = replace(plan, sanitize=True)
            layouts = partial(driver.local_layout, plan=plan)
            sanitizer.description.define(reporter, info.symbol, storage, layouts)
        plan = replace(plan, turned=layout.turned, linear=layout.linear, other_axis=layout.other)
        return replace(
            plan, scheduler=scheduler, joinable=joinable and not layout.turned, lanes=lanes
        )

    def _sanitizer(self, kernel: Function, info: KernelInfo) -> Instrumenter:
        # Other compiles should not wait for this import.
        from anydev_clc.outputs.cpu.sanitizer.instrumenting import Instrumenter

        return Instrumenter(self.module, kernel, info)

    def _threads(self, flow: Flow, scheduled: bool) -> Threads:
        """Give independent threads the waits that they count on, and choose how to run them."""
        kernel = flow.function
        written = sum(each.callee in WAITS for each in kernel.instructions())
        if not self.sanitize:  # These waits would hide the races that a GPU only forgives.
            hazards.keep_in_step(kernel)
        spins = hazards.pause_in_spins(self.module, flow)
        if not (spins or self.sanitize):
            hazards.order_shared_accesses(self.module, flow)
        waits = [Wait(each.callee) for each in kernel.instructions() if each.callee in WAITS]
        if any(wait.in_sub_group for wait in waits):
            scheduled |= not (self.wide and has_room_for_lanes(kernel))
        if not (waits and (scheduled or spins or self.debug)):
            return Threads.IN_STEP
        limits.check(written, limits.MOST_BARRIERS, "barriers and group functions", "A kernel")
        return Threads.SCHEDULED


def _with_notes(module: Module, flow: Flow, info: KernelInfo) -> KernelInfo:
    """Tell the loader what a work-item costs, and whether it prints."""
    code = list(flow.function.instructions())
    barriers = sum(instruction.callee == BARRIER for instruction in code)
    limits.check(barriers, limits.MOST_BARRIERS, "barriers", info.name)
    prints = any(instruction.callee == PRINTF for instruction in code)
    # The library's own functions, which serve rare cases, are short.
    own = (each.callee for each in code if not each.callee.startswith("@__anydev_"))
    calls = any(callee in module.definitions for callee in own)
    cost = None if flow.loops or calls else len(code)
    return replace(info, extra={**info.extra, "cost": cost, "printf": prints})
