"""Finds where a kernel's threads wait for each other, and so how its control flow is printed.

OpenCL C and WGSL want every work-item of a group at every barrier, and have no warps. CUDA lets
threads return early, and lets any lanes of a warp exchange values. Each output bridges that.
"""

from __future__ import annotations

from anydev_clc.ir.divergence import Divergence
from anydev_clc.ir.flow import Flow, reverse_postorder
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.primitives import ACTIVE, BARRIER, PRIMITIVES, WAITS, Effect
from anydev_clc.ir.provenance import PRIVATE, Provenance, written_by
from anydev_clc.ir.types import I32, LOCAL, Value, lazy
from anydev_clc.outputs.races import only_leaving, order_broadcasts

_ALL_LANES = Value(I32, "-1")


def in_step(location: str = "") -> Instruction:
    """A wait for just those lanes that came the same way."""
    return Instruction("call", operands=[_ALL_LANES], callee=ACTIVE, metadata=location)


def keep_in_step(kernel: Function, provenance: Provenance) -> None:
    """Make the lanes that come to a volatile access together wait for each other around it.

    Kernels for older GPUs leave out barriers within a warp, and mark the memory instead.
    """
    volatile = [i for i in kernel.instructions() if i.flags == ("volatile",) and not i.callee]
    stores = [each.operands[1] for each in volatile if each.op == "store"]
    spaces = {LOCAL}.union(*map(provenance.spaces, stores)) - {PRIVATE}
    marked = {i for i in volatile if not spaces.isdisjoint(provenance.spaces(i.operands[-1]))}
    for block in kernel.blocks.values() if marked else ():
        code: list[Instruction] = []
        # What has happened since the last wait. Anything may have, before the block.
        reads = writes = True
        marked_reads = marked_writes = False
        for each in block.instructions:
            is_end = each is block.terminator
            writing = is_end or any(provenance.spaces(to) != [PRIVATE] for to in written_by(each))
            reading = each.op == "load" and provenance.spaces(each.operands[0]) != [PRIVATE]
            before = (writes, reads) if each in marked else (marked_writes, marked_reads)
            if (writing and any(before)) or (reading and before[0]):
                code.append(in_step())
            if each.callee in WAITS or (code and code[-1].callee in WAITS):
                reads = writes = marked_reads = marked_writes = False
            reads, writes = reads or reading, writes or writing
            marked_reads |= reading and each in marked
            marked_writes |= writing and each in marked
            code.append(each)
        block.instructions = code


def order_shared_accesses(flow: Flow, shared: list[str], last: str, provenance: Provenance) -> None:
    """Add the barriers that `races` asks for. `shared` names the variables in local memory."""
    kernel = flow.function

    def together() -> set[str]:
        if _spins(flow):
            return set()
        leaving = only_leaving(flow)
        regions = Divergence(flow, last, provenance).regions
        parting = (fork for fork in regions if len({*flow.successors[fork]} - leaving) > 1)
        return set(flow.order).difference(*map(regions.__getitem__, parting))

    if shared:
        along_x = [each.name for each in kernel.instructions() if each.callee == "@anydev.tid.x"]
        order_broadcasts(flow, shared, along_x, together)


def split_at_waits(kernel: Function) -> dict[str, Instruction]:
    """Start a new block with each wait. Return the waits by their blocks."""
    found = {}
    for block in [*kernel.blocks.values()]:
        for call in [each for each in block.instructions if each.callee in WAITS]:
            block = kernel.split(block, block.instructions.index(call))
            found[block.label] = call
    return found


class Waits:
    """A kernel's waits, once it is split at them.

    Attributes:
        calls: The wait that starts each block that has one.
        last: The block that returns.
    """

    def __init__(
        self, flow: Flow, calls: dict[str, Instruction], last: str, provenance: Provenance
    ) -> None:
        self.flow, self.last, self._provenance = flow, last, provenance
        self.calls = {label: calls[label] for label in flow.order if label in calls}

    @lazy
    def apart(self) -> dict[str, set[str]]:
        """The divergent branches that lead to a wait, each with the blocks until all meet again."""
        if not self.calls:
            return {}
        regions = Divergence(self.flow, self.last, self._provenance).regions
        return {fork: found for fork, found in regions.items() if not found.isdisjoint(self.calls)}

    @lazy
    def spins(self) -> set[str]:
        """The headers of the loops in which a thread may wait for another to write to memory."""
        return _spins(self.flow)

    def are_plain(self) -> bool:
        """Tell whether all threads pass each wait once, or once in each turn of an outer loop."""
        flow = self.flow

        def dominates(label: str, later: str) -> bool:
            while later not in (label, flow.order[0]):
                later = flow.dominator[later]
            return later == label

        for label in self.calls:
            loops = [header for header, body in flow.loops.items() if label in body]
            ends = [self.last] if self.last in flow.dominator else []
            if loops:
                ends = [at for at in flow.predecessors[loops[0]] if at in flow.loops[loops[0]]]
            if len(loops) > 1 or not all(dominates(label, end) for end in ends):
                return False
        return not self.apart

    def sites_may_meet(self) -> bool:
        """Tell whether threads may have to meet from two calls, or from two turns of a loop."""
        barriers = {label for label, call in self.calls.items() if not in_warp(call)}
        masked: dict[str, set[str]] = {}  # Lanes meet only at calls of one primitive.
        for label in filter(self._names_others, self.calls.keys() - barriers):
            masked.setdefault(self.calls[label].callee, set()).add(label)
        in_warps = any(self._may_meet(sites, barriers) for sites in masked.values())
        return in_warps or self._may_meet(barriers, set())

    def _may_meet(self, sites: set[str], ends: set[str]) -> bool:
        """Tell whether the ways from a branch come first to different `sites`, before any end."""
        flow = self.flow
        stops = sites | {at for at, body in flow.loops.items() if not body.isdisjoint(sites)}

        def onward(label: str) -> list[str]:
            return [] if label in stops or label in ends else flow.successors[label]

        earlier = flow.predecessors | {"": [*sites]}
        leading = set(reverse_postorder("", earlier.__getitem__))
        rank = {label: index for index, label in enumerate(flow.order)}

        def rejoin(fork: str) -> bool:
            """Tell whether those that will come to a site all pass one block before any."""
            ahead, passed = leading.intersection(flow.successors[fork]), set[str]()
            while len(ahead) > 1 and (free := ahead - stops - ends):
                passed.add(label := min(free, key=rank.__getitem__))
                ahead = leading & {*ahead, *flow.successors[label]} - passed
            return len(ahead) <= 1

        for fork, region in self.apart.items():
            if not region.isdisjoint(sites) and not (flow.regular and rejoin(fork)):
                ways = (stops & {*reverse_postorder(to, onward)} for to in flow.successors[fork])
                firsts = [way for way in ways if way]
                if len(firsts) > 1 and (len(set().union(*firsts)) > 1 or not flow.regular):
                    return True
        return False

    def _names_others(self, label: str) -> bool:
        """Tell whether a warp call's mask may name lanes that went another way."""
        flow, call = self.flow, self.calls[label]
        while len(flow.predecessors[label]) == 1:
            (label,) = flow.predecessors[label]
            if len(flow.successors[label]) > 1:
                break
            earlier = self.calls.get(label)
            if earlier and earlier.callee == ACTIVE and earlier.value == call.operands[0]:
                return False
        return call.callee != ACTIVE


def in_warp(call: Instruction) -> bool:
    return Effect.IN_SUB_GROUP in PRIMITIVES[call.callee]


def _spins(flow: Flow) -> set[str]:
    found = set()
    for header, body in flow.loops.items():
        if flow.order[0] in body:  # The loop has several entries, and those are not part of it.
            body = body.intersection(reverse_postorder(header, flow.successors.__getitem__))
        if _polls(flow, [label for label in flow.order if label in body]):
            found.add(header)
    return found


def _polls(flow: Flow, labels: list[str]) -> bool:
    """Tell whether a loop with no barrier branches on what it reads from one shared address."""
    code = [*flow.function.instructions(labels)]
    if any(each.callee == BARRIER for each in code):
        return False
    changing: set[str] = set()
    for each in code:
        if not each.pure or any(value.name in changing for value in each.operands):
            changing.add(each.name)
    polled = {each.name for each in code if _may_poll(each, changing)}
    known = 0
    while known != len(polled):
        known = len(polled)
        polled.update(i.name for i in code if any(value.name in polled for value in i.operands))
    ends = (flow.function.blocks[label].terminator for label in labels)
    return any(value.name in polled for end in ends for value in end.operands[:1])


def _may_poll(each: Instruction, changing: set[str]) -> bool:
    """A loop that counts, or that retries a swap with what it found, ends by itself."""
    if each.op == "load":
        return bool(each.flags) and each.operands[0].name not in changing
    if each.op == "cmpxchg":
        return changing.isdisjoint(value.name for value in each.operands[:2])
    counts = each.op == "atomicrmw" and each.flags[-1] in ("add", "sub", "uinc_wrap")
    if each.op != "atomicrmw" or (counts and each.operands[1].integer != 0):
        return False
    return each.operands[0].name not in changing
