"""Finds the code in which threads count on each other with no call that says so, and adds one."""

from __future__ import annotations

from collections import defaultdict

from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import (
    BARRIER,
    GROUP_WAITS,
    PRIMITIVES,
    SUB_GROUP_BARRIER,
    Effect,
)
from anydev_clc.ir.scans import SCANS
from anydev_clc.ir.spaces import Origins
from anydev_clc.ir.types import I1, I64, LOCAL, TRUE, Value
from anydev_clc.outputs.cpu.exchanges import PAUSE
from anydev_clc.outputs.cpu.shapes import UNIFORM, VARYING, Shape, Shapes
from anydev_clc.outputs.cpu.watchdog import POLLS, note_progress
from anydev_clc.outputs.races import only_leaving, order_broadcasts

_IDS = [f"@anydev.tid.{axis}" for axis in "xyz"]
_REGISTERS = (Effect.READS_GROUP, Effect.READS_LAUNCH)


def keep_in_step(kernel: Function) -> None:
    """Make the lanes that come to a `volatile` access together wait for each other around it.

    Kernels for older GPUs leave out barriers within a warp, and mark the memory instead.
    """
    marked = [
        i for i in kernel.instructions() if i.op in ("load", "store") and "volatile" in i.flags
    ]
    if not marked:
        return
    origins = Origins(kernel)
    private = {each.value for each in kernel.instructions() if each.op == "alloca"}
    accesses = {each for each in marked if not origins.roots(each.operands[-1]) <= private}
    local = any(origins.maybe_local(each.operands[-1]) for each in accesses)
    if not local and len({each.op for each in accesses}) < 2:
        return
    for block in kernel.blocks.values():
        code, read, written = [], True, True  # What may have happened since the last wait.
        for each in block.instructions:
            stores = each in accesses and each.op == "store"
            if each in accesses and (written or (read and stores)):
                code.append(_wait(TRUE))
                read = written = False
            code.append(each)
            if stores:
                code.append(_wait(TRUE))
            if stores or each.callee == BARRIER:
                read = written = False
            elif not each.pure:
                read, written = True, written or each.op != "load"
        block.instructions = code


def order_shared_accesses(module: Module, flow: Flow) -> None:
    """Add the barriers that `races` asks for."""
    kernel = flow.function
    shared = [
        each.value.name for each in module.variables_in(kernel) if each.value.type.space == LOCAL
    ]
    if not shared:
        return

    def together() -> list[str]:
        if not flow.regular:
            return flow.order[:1]
        schedule = Shapes(flow, {}, _shape_in_group).schedule
        leaving = only_leaving(flow)
        return [label for label in flow.order if leaving.issuperset(schedule.waiting_at(label))]

    along_x = [each.name for each in kernel.instructions() if each.callee == _IDS[0]]
    order_broadcasts(flow, shared, along_x, together)


def _shape_in_group(instruction: Instruction, operands: list[Shape]) -> Shape | None:
    if instruction.callee in SCANS and SCANS[instruction.callee][:2] == ("work_group", "reduce"):
        return UNIFORM
    if instruction.callee in _IDS:
        return VARYING
    return UNIFORM if PRIMITIVES.get(instruction.callee) in _REGISTERS else None


def _wait(kind: Value) -> Instruction:
    return Instruction("call", operands=[kind], callee=SUB_GROUP_BARRIER)


def pause_in_spins(module: Module, flow: Flow) -> bool:
    """Make each loop that may wait for another thread pause now and then. Tell if any does."""
    kernel = flow.function
    spins = [header for header in flow.loops if may_spin(flow, header)]
    headers = [header for header in spins if not _is_tangled(flow, header)]
    for block in (kernel.blocks[header] for header in spins if header not in headers):
        block.instructions.insert(len(block.phis), _wait(PAUSE))
    for header in headers:
        block, sources = kernel.blocks[header], flow.predecessors[header]
        before, after, low, due = (kernel.fresh() for _ in range(4))
        counts = [Value(I64, after if s in flow.loops[header] else "0") for s in sources]
        block.instructions.insert(0, Instruction("phi", before, I64, counts, labels=list(sources)))
        block.instructions[len(block.phis) : len(block.phis)] = [
            Instruction("add", after, I64, [Value(I64, before), constant(I64, 1)]),
            Instruction("and", low, I64, [Value(I64, after), constant(I64, POLLS - 1)]),
            Instruction("icmp", due, I1, [Value(I64, low), constant(I64, 0)], ("eq",)),
        ]
    # Splitting renames the edges that phis come by, so all of those are made first.
    for header in headers:
        block, pause = kernel.blocks[header], kernel.fresh()
        rest = kernel.split(block, len(block.phis) + 3).label
        trips, _, test = (each.value for each in block.instructions[-4:-1])
        block.instructions[-1] = Instruction("br", operands=[test], labels=[pause, rest])
        out = Builder(kernel.fresh)
        note_progress(module, out, out.compare("eq", trips, POLLS))
        code = [*map(module.instruction, out.lines), _wait(PAUSE), Instruction("br", labels=[rest])]
        kernel.blocks[pause] = Block(pause, code)
    return bool(spins)


def _is_tangled(flow: Flow, header: str) -> bool:
    """Tell whether a loop can be entered past its header, so that its trips cannot be counted."""
    return flow.order[0] in flow.loops[header]


def may_spin(flow: Flow, header: str) -> bool:
    """Tell whether what another thread writes meanwhile may decide when a loop ends."""
    blocks, body = flow.function.blocks, flow.loops[header]
    code = list(flow.function.instructions(body))
    fenced = any(each.op == "fence" for each in code)
    polls = [
        each
        for each in code
        if each.op in ("atomicrmw", "cmpxchg") or (each.op == "load" and (each.flags or fenced))
    ]
    if not polls or _is_tangled(flow, header):
        return bool(polls)
    if any(each.callee in GROUP_WAITS for each in code):  # The others run there.
        return False
    users = defaultdict(list)
    for each in code:
        for value in each.operands:
            users[value.name].append(each)

    def affected(sources: list[Instruction]) -> set[Instruction]:
        found, pending = set(sources), list(sources)
        while pending:
            new = set(users[pending.pop().name]) - found
            found |= new
            pending += new
        return found

    reached = affected([poll for poll in polls if not _always_advances(poll, affected([poll]))])
    if any(each.labels and each.op != "phi" for each in reached):
        # A branch on a poll decides the values where its ways meet.
        inner = (phi for label in body - {header} for phi in blocks[label].phis)
        reached = affected([*reached, *inner])
    exits = (label for label in body if not body.issuperset(flow.successors[label]))
    return any(_is_decided_by(flow, header, label, reached) for label in exits)


def _is_decided_by(flow: Flow, header: str, label: str, reached: set[Instruction]) -> bool:
    """Tell whether one of `reached` is a block's branch, or one that keeps a thread from it."""
    blocks, body = flow.function.blocks, flow.loops[header]
    if blocks[label].terminator in reached:
        return True
    for latch in body.intersection(flow.predecessors[header]):
        while latch not in (label, header):
            latch = flow.dominator[latch]
        if latch != label:
            return any(blocks[each].terminator in reached for each in body)
    return False


def _always_advances(poll: Instruction, affected: set[Instruction]) -> bool:
    """Tell whether an atomic retries with the value that it found, or draws a queue's index."""
    if poll.op == "cmpxchg":
        found = {poll.name}
        copies = [each for each in affected if each.op in ("extractvalue", "bitcast", "phi")]
        while new := {i.name for i in copies if any(v.name in found for v in i.operands)} - found:
            found |= new
        return poll.operands[1].name in found
    counts = poll.op == "atomicrmw" and "add" in poll.flags and (poll.operands[1].integer or 0) > 0
    return counts and any(each.op == "getelementptr" for each in affected)
