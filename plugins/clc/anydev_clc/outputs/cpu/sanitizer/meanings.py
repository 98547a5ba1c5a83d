"""What each access means for races: plain or atomic, and whether it waits, locks or publishes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.spaces import Origins
from anydev_clc.outputs.atomics import UPDATES
from anydev_clc.outputs.cpu.hazards import may_spin
from anydev_clc.outputs.cpu.sanitizer.interface import How

_COPIES = (
    *("phi", "bitcast", "freeze", "trunc", "zext", "lshr"),
    *("extractelement", "insertelement", "shufflevector", "extractvalue"),
)
"""What may lie between a load and the guess of a swap, which may take only part of it."""


class Meanings:
    """Reads the idioms of one kernel."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._origins = flow, Origins(flow.function)
        self._users = defaultdict(list)
        self._labels = {}
        for label in flow.order:
            for each in flow.function.blocks[label].instructions:
                self._labels[each] = label
                for value in each.operands:
                    self._users[value.name].append(each)
        self._swaps = any(each.op == "cmpxchg" for each in self._labels)

    def of(self, access: Instruction) -> How:
        volatile, atomic = "volatile" in access.flags, "atomic" in access.flags
        if access.op == "store":
            if atomic:
                return How.WRITE | How.ATOMIC | How.UNLOCKS
            return How.WRITE | How.FLAG | How.UNLOCKS if volatile else How.WRITE
        if access.op in UPDATES or atomic:
            return self._of_atomic(access)
        if self._seeds_a_swap(access):
            return How.ATOMIC
        if volatile and self._polls(access):
            return How.ATOMIC | How.FLAG | How.ACQUIRES
        return How(0)

    def guarded(self, tickets: list[Instruction], shared: list[Instruction]) -> set[Instruction]:
        """The code that only some results of these atomics lead to.

        One work-item may draw a ticket for its group, and pass it on by the `shared` accesses.
        """
        flow, sources, blocks = self._flow, tickets, set[str]()
        for _ in range(2 * bool(tickets)):
            after = set[Instruction]().union(*(self._followers(s, lambda _: True) for s in sources))
            arms = {to for each in after if each.op in ("br", "switch") for to in each.labels}
            for label in flow.order[1:]:
                alone = label in arms and len(flow.predecessors[label]) == 1
                if alone or flow.dominator[label] in blocks:
                    blocks.add(label)
            stores = (each for each in shared if each.op == "store")
            passed = (
                each
                for each in stores
                if each in after or (self._labels[each] in blocks and each.operands[0].integer)
            )
            places = {root for each in passed for root in self._origins.roots(each.operands[1])}
            loads = (each for each in shared if each.op == "load")
            sources = [each for each in loads if self._origins.roots(each.operands[0]) & places]
        return set(flow.function.instructions(blocks))

    def idle_jumps(self) -> dict[Instruction, str]:
        """The jumps, with their targets, that repeat a loop in which nothing changes."""
        flow, found = self._flow, dict[Instruction, str]()
        for header, body in flow.loops.items():
            code = flow.function.instructions(body)
            quiet = (i.pure or i.labels or (i.op == "load" and not i.flags) for i in code)
            if all(quiet) and flow.order[0] not in body and not flow.function.blocks[header].phis:
                latches = body.intersection(flow.predecessors[header])
                ends = (flow.function.blocks[label].terminator for label in latches)
                found.update(dict.fromkeys(ends, header))
        return found

    def is_only_updated(self, load: Instruction) -> bool:
        """Tell whether a load fetches a bit field's neighbours, to store them again."""
        return all(each.name.startswith("%bf.clear") for each in self._users[load.name]) and any(
            each.name.startswith("%bf.set")
            for each in self._followers(load, lambda i: i.op == "and")
        )

    def _followers(
        self, start: Instruction, passes: Callable[[Instruction], bool]
    ) -> set[Instruction]:
        """The users of a result, and theirs in turn where they `passes` it on."""
        found: set[Instruction] = set()
        pending = [start]
        while pending:
            new = set(self._users[pending.pop().name]) - found
            found |= new
            pending += (each for each in new if each.name and passes(each))
        return found

    def _of_atomic(self, atomic: Instruction) -> How:
        how = How.ATOMIC | How.WRITE.when(not _only_reads(atomic))
        after = self._followers(atomic, lambda _: True)
        swaps = atomic.op == "cmpxchg" or "xchg" in atomic.flags
        swaps = swaps and not atomic.operands[1].name.startswith("%")
        if not self._matters(atomic, after):
            return how | How.UNLOCKS if swaps else how
        if self._seeds_a_swap(atomic) and atomic.op == "load":
            return how
        return how | How.ACQUIRES | How.LOCKS.when(swaps) | How.FLAG.when(self._polls(atomic))

    def _matters(self, atomic: Instruction, after: set[Instruction]) -> bool:
        """Tell whether an atomic's result is used. A library's swap always branches on its own."""
        for each in after:
            if each.op == "br" and atomic.op == "cmpxchg":
                blocks = [self._flow.function.blocks[label] for label in each.labels]
                empty = [b for b in blocks if len(b.instructions) == 1]
                if any(b.terminator.labels[0] in each.labels for b in empty if b.terminator.labels):
                    continue
            if not (each.pure or each.op == "phi"):
                return True
        return False

    def _seeds_a_swap(self, load: Instruction) -> bool:
        """Tell whether a load gives the first guess to a compare-and-swap of the same memory."""
        if not self._swaps:
            return False
        after = self._followers(load, lambda each: each.op in _COPIES)
        guesses = {load.name, *(each.name for each in after if each.op in _COPIES)}
        return any(
            each.op == "cmpxchg"
            and each.operands[1].name in guesses
            and self._origins.roots(each.operands[0]) == self._origins.roots(load.operands[0])
            for each in after
        )

    def _polls(self, access: Instruction) -> bool:
        """Tell whether a loop repeats an access at one address until its result changes."""
        flow = self._flow
        if not (header := flow.innermost.get(self._labels[access])):
            return False
        body = flow.loops[header]
        after = self._followers(access, lambda each: each.op != "load")
        decides = any(each.op in ("br", "switch") and self._labels[each] in body for each in after)
        return decides and not self._moves_on(access, body) and may_spin(flow, header)

    def _moves_on(self, access: Instruction, body: set[str]) -> bool:
        """Tell whether an access's address changes in each trip of its loop."""
        code = {each.name: each for each in self._flow.function.instructions(body) if each.name}
        seen, pending = set[str](), [access.operands[0].name]
        while pending:
            if (each := code.get(pending.pop())) and each.name not in seen:
                if each.op == "phi" and self._flow.loops.get(self._labels[each]) is body:
                    return True
                seen.add(each.name)
                pending += (value.name for value in each.operands)
        return False


def _only_reads(atomic: Instruction) -> bool:
    """Kernels that have no atomic load add 0, or swap a value for itself."""
    if atomic.op == "atomicrmw":
        return atomic.flags[-1] in ("add", "or") and atomic.operands[1].integer == 0
    return atomic.op == "load" or atomic.operands[1] == atomic.operands[2]
