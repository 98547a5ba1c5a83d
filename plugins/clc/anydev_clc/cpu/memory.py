"""Loads and stores for a vector of work-items, as whole vectors wherever addresses allow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from anydev_clc.cpu.lanes import TRUE, VectorBuilder
from anydev_clc.ir.builder import poison, zero
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import I1, VOID, Type, Value, vector

_WIDEST_GAP = 4
"""The longest stride, in elements, at which shuffling a run of memory beats gathering."""


def access_memory(out: VectorBuilder, instruction: Instruction) -> Sequence[Value]:
    """Write a plain load or store of which some operand varies. Returns what a load loaded."""
    stores = instruction.op == "store"
    kind = instruction.operands[0].type if stores else instruction.type
    if kind.kind in ("array", "struct") or kind.element.bits not in (8, 16, 32, 64):
        return out.lane_by_lane(instruction)
    address = instruction.operands[-1]
    data = out.parts(instruction.operands[0]) if stores else ()
    access = _Access(out, instruction, address, kind, data)
    stride, size = out.shapes[address].stride, kind.element.size
    widest = max(_WIDEST_GAP * size, kind.size)
    if stride is None or stride % size or abs(stride) > widest or 0 < abs(stride) < kind.bits // 8:
        return access.anywhere()

    def regular() -> Sequence[Value]:
        return access.in_a_run(stride // size) if stride else access.at_one_place()

    guard = out.guard(address)
    return regular() if guard == TRUE else out.choose(guard, regular, access.anywhere)


@dataclass
class _Access:
    """The ways to do one load, or one store of `data`."""

    out: VectorBuilder
    instruction: Instruction
    address: Value
    kind: Type
    data: Sequence[Value]

    @property
    def alignment(self) -> int:
        return min(self.instruction.alignment, self.kind.element.size)

    def at_one_place(self) -> Sequence[Value]:
        out, place = self.out, self.out.first(self.address)
        if not self.data:
            return out.spread(out.load(self.kind, place, self.alignment))
        lane = out.lowest(out.bits(out.mask))
        value = out.assemble(self.kind, (out.extract(part, lane) for part in self.data))
        out.store(value, place, self.alignment)
        return ()

    def anywhere(self) -> Sequence[Value]:
        out, element = self.out, self.kind.element
        (addresses,), mask = out.parts(self.address), out.mask
        if element.size not in (out.machine.scattered if self.data else out.machine.gathered):
            # LLVM would branch around every lane. Sending idle lanes to a spare place is cheaper.
            addresses = out.select(mask, addresses, out.splat(out.variable(self.kind), out.width))
            mask = out.splat(TRUE, out.width)
        loaded, wide = [], out.wide(element)
        for index in range(len(self.kind.scalars)):
            places = self._aligned(out.offset(addresses, index, element) if index else addresses)
            if self.data:
                out.call(VOID, "@llvm.masked.scatter", self.data[index], places, mask)
            else:
                loaded.append(out.call(wide, "@llvm.masked.gather", places, mask, poison(wide)))
        return loaded

    def in_a_run(self, step: int) -> Sequence[Value]:
        """Access lanes that lie `step` elements apart as one long vector."""
        out, element, count = self.out, self.kind.element, len(self.kind.scalars)
        lowest = min(0, step * (out.width - 1))
        start = out.offset(out.first(self.address), lowest, element)
        positions = [[lane * step + i - lowest for lane in range(out.width)] for i in range(count)]
        length = out.width * abs(step)
        owners: list[int | None] = [None] * length
        for part, places in enumerate(positions):
            for lane, position in enumerate(places):
                owners[position] = part * out.width + lane
        run = _pick(out, _concatenate(out, self.data), owners) if self.data else None

        def parts(loaded: Value) -> list[Value]:
            return [_pick(out, loaded, places) for places in positions]

        def masked() -> Sequence[Value]:
            if element.size not in out.machine.masked:
                return out.lane_by_lane(self.instruction)
            lanes = [out.width if owner is None else owner % out.width for owner in owners]
            mask = out.mask if step == 1 else out.shuffle(out.mask, lanes, zero(out.wide(I1)))
            if run:
                out.call(VOID, "@llvm.masked.store", run, self._aligned(start), mask)
                return ()
            whole = vector(element, length)
            return parts(
                out.call(whole, "@llvm.masked.load", self._aligned(start), mask, poison(whole))
            )

        def plain() -> Sequence[Value]:
            if run:
                out.store(run, start, self.alignment)
                return ()
            whole = vector(element, length - abs(step) + count)
            return parts(out.load(whole, start, self.alignment))

        if out.machine.free_masks:
            return masked()
        if run and None in owners:
            return self.anywhere()
        return out.choose(out.compare("eq", out.bits(out.mask), -1), plain, masked)

    def _aligned(self, address: Value) -> str:
        return f"{address.type} align {self.alignment} {address.name}"


def _pick(out: VectorBuilder, source: Value, picks: Sequence[int | None]) -> Value:
    unchanged = list(picks) == list(range(source.type.length))
    return source if unchanged else out.shuffle(source, picks)


def _concatenate(out: VectorBuilder, parts: Sequence[Value]) -> Value:
    while len(parts) > 1:
        padded = [*parts, poison(parts[0].type)]
        both = range(2 * parts[0].type.length)
        parts = [out.shuffle(padded[i], both, padded[i + 1]) for i in range(0, len(parts), 2)]
    return parts[0]
