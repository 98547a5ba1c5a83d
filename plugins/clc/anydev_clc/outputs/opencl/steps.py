"""Prints a kernel as a loop of steps, which is exact however its threads diverge.

In a step each thread that may go on runs to its next wait, and says what it waits for. Then all
work-items meet at one pair of barriers, between which `steps.cl` decides who goes on.
"""

from __future__ import annotations

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.nesting import flatten, loops_in, nest
from anydev_clc.ir.primitives import ACTIVE, BALLOT, BARRIER, SHUFFLES, SUB_GROUP_BARRIER
from anydev_clc.outputs.opencl.blocks import print_block
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.exchanges import operation_of
from anydev_clc.outputs.waits import Waits, in_warp

_KINDS = {
    **{BARRIER: "AT_BARRIER", ACTIVE: "IN_STEP", SUB_GROUP_BARRIER: "AT_SYNC", BALLOT: "AT_BALLOT"},
    **dict.fromkeys(SHUFFLES, "AT_SHUFFLE"),
}


def print_steps(body: Body, waits: Waits) -> None:
    flow, calls, position = body.flow, waits.calls, body.position
    items = nest(flow, set(flow.order), {*calls, *waits.spins})
    # Lanes in step go on in this order. One that repeats a loop waits at its end for the others.
    order = {label: 2 * index for index, label in enumerate(flatten(items))}
    loops = {loop.header: [*flatten(loop.body)] for loop in loops_in(items)}
    in_step = {label for label, call in calls.items() if call.callee == ACTIVE}
    step = body.unit.helper("step")

    def park(target: str, kind: str, place: int) -> str:
        return f"at = {position[target]}; own.state = {kind} | {place}U << PLACE; goto meet;"

    def print_from(label: str) -> None:
        def jump(target: str) -> str:
            if target in calls:
                kind = _kind(body, calls[target])
                return f"{_announce(body, calls[target])} {park(target, kind, order[target])}"
            if target == waits.last:
                return "own.state = DONE; goto meet;"
            if target in waits.spins and label in flow.loops[target]:
                return park(target, "SPINNING", 0)
            if target not in loops or order[label] < order[target]:
                return f"goto {body.label(target)};"
            if not in_step.isdisjoint(loops[target]):
                return park(target, "IN_STEP", order[loops[target][-1]] + 1)
            # Threads resume in the middle of this loop, so a jump to its start would tangle it.
            return f"at = {position[target]}; goto resume;"

        print_block(body, label, jump)

    body.declarations.append("Waiter own = {GOING, 0, 0, 0}; uint at = 0; local uint notes[34];")
    body.do("step: if (own.state != GOING) goto meet;")
    body.do("resume: switch (at) {")
    resumed = [label for label in flow.order if label in {*calls, *loops, *waits.spins}]
    body.lines += [f"case {position[label]}: goto {body.label(label)};" for label in resumed]
    body.do("}")
    for label in flow.order:
        if label != waits.last:
            body.do(f"{body.label(label)}:;")
            if label in calls and calls[label].name:
                body.set(calls[label].value, "own.value")
            print_from(label)
    arrays = [body.scratch("uint"), body.scratch("uint", "masks"), body.scratch("ulong")]
    body.do(f"meet: if ({step}(&own, {', '.join(arrays)}, notes)) goto step;")


def _kind(body: Body, call: Instruction) -> str:
    body.current = call
    if call.callee in SHUFFLES:
        return f"AT_SHUFFLE | ({body.text(call.operands[2])} & 31) << SOURCE"
    if call.callee in _KINDS:
        return _KINDS[call.callee]
    number = operation_of(body, call)
    return f"(AT_REDUCE + {number})" if in_warp(call) else "AT_SUM"


def _announce(body: Body, call: Instruction) -> str:
    """Set the mask and the value that a thread brings to a wait."""
    fields = ("mask", "value") if in_warp(call) else ("value",) * (call.callee != BARRIER)
    pairs = zip(fields, call.operands, strict=False)
    return " ".join(f"own.{field} = {body.text(value)};" for field, value in pairs)
