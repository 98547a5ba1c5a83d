"""Finds the accesses of a kernel that the sanitizer must see, and what it needs to know of them."""

from __future__ import annotations

from anydev.plugin import KernelInfo
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import GROUP_WAITS, PRINTF, WAITS
from anydev_clc.outputs.atomics import UPDATES
from anydev_clc.outputs.cpu.sanitizer.interface import How
from anydev_clc.outputs.cpu.sanitizer.lanes import Lane, Lanes
from anydev_clc.outputs.cpu.sanitizer.meanings import Meanings
from anydev_clc.outputs.cpu.sanitizer.objects import Objects, Reach

COPIES = ("memcpy", "memmove", "memset")
RELEASES = (" release", " acq_rel", " seq_cst")
"""How the suffix of an atomic starts if it is also a fence."""
_WIDEST_CELL = 4
_MOST_PIECES = 8


class Accesses:
    """A kernel's loads, stores, atomics and copies.

    Attributes:
        how: What each but the copies does.
        copies: Where each of `COPIES` that needs checks writes, and then where it reads.
        idle_jumps: See `Meanings.idle_jumps`.
        doubtful: The lanes that may have been loaded from unwritten bytes.
        written: The indices of the objects that it may write.
        cell: The size of the smallest piece of local memory that it touches, up to 4.
        count: The number of checks.
    """

    def __init__(self, module: Module, flow: Flow, info: KernelInfo, lanes: Lanes) -> None:
        self.objects = objects = Objects(module, flow.function, info)
        self._code = list(flow.function.instructions(flow.order))
        self._meanings, self._lanes, self._needed = Meanings(flow), lanes, lanes.needed()
        single = [each for each in self._code if each.op in ("load", "store", *UPDATES)]
        self.how = {each: self._how(each) for each in single}
        tickets = [each for each in single if self.how[each] & How.ACQUIRES]
        shared = [each for each in single if self.reach(each).objects]
        for each in self._meanings.guarded(tickets, shared).intersection(single):
            self.how[each] |= How.GUARDED
        self.copies = {
            each: [
                objects.target(each.operands[0]),
                *map(objects.reach, each.operands[1 : 1 if each.intrinsic == "memset" else 2]),
            ]
            for each in self._code
            if each.intrinsic in COPIES
        }
        self.idle_jumps = self._meanings.idle_jumps()
        self._drop_unread_copies()
        self._spoilt: set[str] = set()
        self.doubtful = self._follow_unwritten()
        self.copies = {i: s for i, s in self.copies.items() if any(map(self.is_checked, s))}

        targets = [self.reach(each) for each, how in self.how.items() if how & How.WRITE]
        targets += (sides[0] for sides in self.copies.values())
        self.written = {index for reach in targets for index in reach.objects}
        if any(reach.anywhere for reach in targets):
            self.written = set(range(len(objects.listed)))
        checked = [each for each in single if self.is_checked(self.reach(each))]
        self.count = sum(len(each.accessed.scalars) for each in checked)
        self.count += sum(2 * len(short_copy(each)) or 1 for each in self.copies)
        self.cell = self._local_cell()

    def reach(self, access: Instruction) -> Reach:
        address = access.operands[access.op == "store"]
        return self.objects.reach(address) if access.op == "load" else self.objects.target(address)

    def _how(self, access: Instruction) -> How:
        reach = self.reach(access)
        if not (reach.objects or reach.anywhere):
            return How.WRITE if access.op != "load" else How.FIELDS.when(_is_field(access))
        if (how := self._meanings.of(access)) or access.op != "load":
            return how
        if _is_field(access):
            return How.FIELDS
        sizes = {self.objects.listed[index].element for index in reach.objects}
        return How.ELEMENT.when(self.objects.is_local(reach) and sizes <= {0, access.type.size})

    def _drop_unread_copies(self) -> None:
        """A struct's copy leaves its unused fields in a variable that nothing reads."""
        read = {name for each in self.how for name in self.reach(each).private}
        read.update(name for sides in self.copies.values() for s in sides[1:] for name in s.private)
        escaping = (i.operands[0] for i in self._code if i.op in ("store", "ptrtoint"))
        passed = (v for i in self._code if i.callee and not i.intrinsic for v in i.operands)
        for value in (*escaping, *passed):
            if value.type.kind == "pointer":
                read |= self.objects.reach(value).private
        for copy, (target, *_) in list(self.copies.items()):
            if target.private and not (self.objects.bits(target) or target.private & read):
                del self.copies[copy]

    def _follow_unwritten(self) -> set[Lane]:
        """Find the doubtful lanes, and the private variables that those may be stored in."""
        loads = [each for each in self.how if each.op == "load" and not self.computes(each)]
        loads = [each for each in loads if not self._meanings.is_only_updated(each)]
        everything = {each.name for each in self._code if each.op == "alloca"}
        while True:
            loaded = (each.value for each in loads if self.is_checked(self.reach(each)))
            doubtful = self._lanes.reached_from(lane for v in loaded for lane in self._lanes.of(v))
            targets = [
                self.reach(each)
                for each in self.how
                if each.op == "store" and not doubtful.isdisjoint(self._lanes.of(each.operands[0]))
            ]
            targets += (s[0] for s in self.copies.values() if any(map(self.is_checked, s[1:])))
            spoilt = set[str]().union(*(everything if t.anywhere else t.private for t in targets))
            if spoilt == self._spoilt:
                return doubtful & self._needed
            self._spoilt = spoilt

    def _local_cell(self) -> int:
        bits = _WIDEST_CELL
        for each in self.how:
            if self.objects.may_be_local(self.reach(each)):
                moved = each.operands[1].type if each.op in UPDATES else each.accessed
                for kind in moved.scalars:
                    bits |= (kind.bits + 7) // 8 | each.alignment
        for each, sides in self.copies.items():
            if any(map(self.objects.may_be_local, sides)):
                bits |= _piece_size(each)
        return bits & -bits

    def shared_writes(self) -> set[Instruction]:
        """The instructions that may write memory which is not the work-item's own."""
        targets = {each: self.reach(each) for each, how in self.how.items() if how & How.WRITE}
        targets |= {each: sides[0] for each, sides in self.copies.items()}
        return {each for each, reach in targets.items() if self.objects.bits(reach)}

    def is_checked(self, reach: Reach) -> bool:
        return any(self.gate(reach))

    def gate(self, reach: Reach) -> tuple[int, bool]:
        """Its bits in `watched`, and whether it may lead to a private copy of unwritten bytes."""
        return self.objects.bits(reach), not self._spoilt.isdisjoint(reach.private)

    def touches(self, access: Instruction, lane: Lane) -> bool:
        """Tell whether one lane of an access counts. A compiler would drop the others."""
        if access.op == "load":
            return lane in self._needed or bool(access.flags)
        return not lane.is_absent

    def computes(self, access: Instruction) -> bool:
        """Tell whether an access itself depends on what the memory holds."""
        how = self.how[access]
        if access.op == "store" or not how & How.ATOMIC:
            return False
        return "xchg" not in access.flags or bool(how & How.ACQUIRES)

    def traits(self) -> dict[str, bool]:
        """What the host must know to run the kernel. See `struct plan` there."""
        hows = How(0)
        for each, how in self.how.items():
            hows |= how if self.is_checked(self.reach(each)) else 0
        callees = {each.callee for each in self._code}
        fences = any(each.op == "fence" or each.suffix.startswith(RELEASES) for each in self._code)
        publishes = bool(hows & How.ACQUIRES) and (fences or How.LOCKS | How.UNLOCKS in hows)
        polls = any(How.ATOMIC | How.FLAG in how for how in self.how.values())
        # What the other groups have done decides the result of an atomic in global memory.
        ordered = any(
            how & How.ATOMIC and how & (How.ACQUIRES | How.WRITE) != How.WRITE
            for each, how in self.how.items()
            if not self.objects.is_local(self.reach(each))
        )
        return {
            "interleaves": publishes or polls or bool(callees & WAITS - GROUP_WAITS),
            "publishes": publishes,
            "parallel": not (publishes or ordered or PRINTF in callees),
        }


def _piece_size(copy: Instruction) -> int:
    """The widest cell that a copy's length and alignments allow."""
    bits = _WIDEST_CELL | (copy.operands[2].integer or 1)
    for value, passing in zip(copy.operands[:2], copy.passing or ("", ""), strict=False):
        if value.type.kind == "pointer":
            bits |= int((passing.partition("align ")[2] or "1").split()[0])
    return bits & -bits


def short_copy(copy: Instruction) -> range:
    """The offsets of the pieces of a small struct's copy, which are checked one by one; or none."""
    pieces = range(0, copy.operands[2].integer or 0, _piece_size(copy))
    return pieces if copy.intrinsic == "memcpy" and len(pieces) <= _MOST_PIECES else range(0)


def _is_field(load: Instruction) -> bool:
    """Tell whether LLVM made a load out of a struct's copy, in which padding goes with a field."""
    return "copyload" in load.name or "%bf.load" in load.name or load.type.kind == "struct"
