"""Loads and stores for a vector of work-items, as whole vectors wherever addresses allow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from anydev_clc.ir.builder import poison, zero
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import I1, I64, TRUE, VOID, WORD_BITS, Type, Value, integer, vector
from anydev_clc.outputs.cpu.context import MARGIN
from anydev_clc.outputs.cpu.lanes import VectorBuilder
from anydev_clc.outputs.cpu.scattering import OneByOne
from anydev_clc.outputs.cpu.shapes import Shapes
from anydev_clc.outputs.cpu.stepping import by_its_step
from anydev_clc.outputs.cpu.transposing import PIECE, is_transposed
from anydev_clc.outputs.cpu.warps import concatenate

_PAGE = 4096
_WIDEST_GAP = 4
"""The longest stride, in elements, at which shuffling a run of memory beats gathering."""


def moved_type(access: Instruction) -> Type:
    """What a load or store moves. A short vector, such as a pixel, goes as one integer."""
    kind = access.accessed
    packs = kind.kind == "vector" and kind.bits in (16, 32) and kind.element.bits in (8, 16)
    return integer(kind.bits) if packs else kind


def is_run(kind: Type, stride: int | None) -> bool:
    """Tell whether values `stride` bytes apart are best accessed as one long vector."""
    size = kind.element.size
    if stride is None or stride % size or 0 < abs(stride) < kind.bits // 8:
        return False
    return abs(stride) <= max(_WIDEST_GAP * size, kind.size)


def likely_stride(shapes: Shapes, access: Instruction) -> int | None:
    """The bytes between lanes. If that is known only at run time, then those of a dense array."""
    address, size = access.operands[-1], moved_type(access).size
    if (stride := shapes.scaled.get(address.name)) is None:
        return shapes[address].stride
    if abs(stride) < size:  # The kernel counts in bytes.
        return size if stride >= 0 else -size
    return stride


def access_memory(out: VectorBuilder, instruction: Instruction) -> Sequence[Value]:
    """Write a plain load or store of which some operand varies. Returns what a load loaded."""
    kind, address = moved_type(instruction), instruction.operands[-1]
    if kind.kind in ("array", "struct") or kind.element.bits not in WORD_BITS:
        return out.lane_by_lane(instruction)
    data = out.parts(instruction.operands[0]) if instruction.op == "store" else ()
    if data and kind is not instruction.accessed:
        data = out.reinterpret(data, kind)
    access = _Access(out, instruction, address, kind, data)
    stride, guard = out.shapes[address].stride, out.guard(address)
    if address.name in out.shapes.scaled:
        loaded = access.scaled(likely_stride(out.shapes, instruction))
    elif not is_run(kind, stride):
        loaded = access.far_apart()
    elif stride and out.machine.tests_wraps and _only_may_wrap(out, address):
        step = stride // kind.element.size
        loaded = out.choose(guard, lambda: access.in_a_run(step, TRUE), access.in_a_loop)
    elif stride:
        loaded = access.in_a_run(stride // kind.element.size, guard)
    else:
        loaded = access.if_stride_holds(guard, access.at_one_address)
    if data or kind is instruction.type:
        return loaded
    return out.reinterpret(loaded, instruction.type.element)


def _only_may_wrap(out: VectorBuilder, value: Value) -> bool:
    """Tell whether a stride is in doubt only since an unsigned 32-bit index may wrap."""
    if not out.shapes[value].guarded:
        return False
    made = out.definitions[value.name]
    doubtful = [each for each in made.operands if out.shapes[each].guarded]
    if made.op == "getelementptr":
        return all(_only_may_wrap(out, each) for each in doubtful)
    return made.op == "zext" and made.operands[0].type.bits == 32 and not doubtful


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

    @property
    def in_scratch(self) -> bool:
        """Tell whether the access is to this thread's scratch, which idle lanes may rewrite."""
        stride = self.out.shapes[self.address].stride
        near = stride is not None and (abs(stride) + self.kind.size) * self.out.width <= MARGIN
        return near and self.address.name in self.out.scratch

    @property
    def moves_whole(self) -> bool:
        """Tell whether each lane moves a short vector by itself, whatever the mask."""
        # Not a global `float4`: its pointers would crowd the registers in every read of an image.
        worth = self.kind.size < PIECE or self.address.name in self.out.scratch
        return worth and is_transposed(self.kind)

    def at_one_address(self) -> Sequence[Value]:
        out, place = self.out, self.out.first(self.address)
        if not self.data:
            return out.spread(out.load(self.kind, place, self.alignment))
        out.store(self._item(out.lowest(out.bits(out.mask))), place, self.alignment)
        return ()

    def _item(self, lane: Value | int) -> Value:
        return self.out.assemble(self.kind, (self.out.extract(part, lane) for part in self.data))

    def far_apart(self) -> Sequence[Value]:
        """Access lanes that lie far apart. Before AVX-512, gathers lose to single loads."""
        out = self.out
        if out.machine.scattered and not self.kind.members:
            return self.at_any_addresses()
        if self.in_scratch and not self.data and not out.shapes[self.address].guarded:
            return self._one_by_one()
        if self.moves_whole:
            # A short stride is a poor guess: in a sorting network it holds only at first.
            stride = out.shapes[self.address].stride
            trusted = None if is_run(self.kind, stride) else stride
            return self._singly().usually_all(self.address, trusted)
        return out.choose(out.all(out.mask), self._one_by_one, self.at_any_addresses)

    def scaled(self, likely: int | None) -> Sequence[Value]:
        """Access lanes whose stride is known only at run time."""
        gaps = bool(self.data) and abs(likely or 0) != self.kind.bits // 8
        return by_its_step(
            self, likely if is_run(self.kind, likely) and not gaps else None, self._at
        )

    def _singly(self) -> OneByOne:
        return OneByOne(self.out, self.kind, self.data, self.alignment)

    def _one_by_one(self) -> Sequence[Value]:
        return self._at(self.out.each_lane(self.address))

    def _at(self, places: Sequence[Value]) -> Sequence[Value]:
        return self._singly().at(places)

    def at_any_addresses(self) -> Sequence[Value]:
        """Access any addresses under any mask, with as little code as possible."""
        out, element = self.out, self.kind.element
        # In global memory, AVX-512's masked gathers are faster.
        if self.moves_whole and (self.address.name in out.scratch or not out.machine.scattered):
            return self._singly().where_active(self.address)
        if element.size not in (out.machine.scattered if self.data else out.machine.gathered):
            return self.in_a_loop()
        (addresses,) = out.parts(self.address)
        loaded, wide = [], out.wide(element)
        for index in range(len(self.kind.scalars)):
            places = self.aligned(out.offset(addresses, index, element) if index else addresses)
            if self.data:
                out.call(VOID, "@llvm.masked.scatter", self.data[index], places, out.mask)
            else:
                loaded.append(out.call(wide, "@llvm.masked.gather", places, out.mask, poison(wide)))
        return loaded

    def in_a_loop(self) -> Sequence[Value]:
        result = VOID if self.data else self.kind
        return self.out.lane_by_lane(replace(self.instruction, type=result))

    def if_stride_holds(
        self, guard: Value, regular: Callable[[], Sequence[Value]]
    ) -> Sequence[Value]:
        return (
            regular() if guard == TRUE else self.out.choose(guard, regular, self.at_any_addresses)
        )

    def in_a_run(self, step: int, guard: Value) -> Sequence[Value]:
        """Access lanes that lie `step` elements apart as one long vector, if `guard` holds."""
        out = self.out
        # A whole piece loads as fast by itself as in a run, and then needs no guard and no blend.
        whole_pieces = self.moves_whole and self.kind.size == PIECE
        if whole_pieces and self.in_scratch and not out.machine.free_masks:
            return self.far_apart()
        run = _Run(self, step)
        if self.in_scratch and not self.data:
            return self.if_stride_holds(guard, run.load_whole)
        maskable = self.kind.element.size in out.machine.masked
        if out.machine.free_masks and maskable:
            return self.if_stride_holds(guard, run.masked)
        # AVX2's masked accesses are very slow on AMD's cores.
        gaps = bool(self.data) and None in run.owners
        if self.in_scratch and (gaps or guard != TRUE) and not self.moves_whole:
            return self.if_stride_holds(guard, run.blend)
        if gaps:
            return self.far_apart()
        if not self.data and None not in run.owners and (guard != TRUE or not maskable):
            return self.if_stride_holds(
                out.both(guard, run.is_readable()), run.load_with_idle_lanes
            )
        if guard != TRUE:
            return self.if_stride_holds(out.both(guard, out.all(out.mask)), run.plain)
        if self.in_scratch:
            partly = run.blend
        elif maskable:
            partly = run.masked
        else:
            partly = self.in_a_loop if self.data else run.load_within_page
        return out.choose(out.all(out.mask), run.plain, partly)

    def aligned(self, address: Value) -> str:
        return f"{address.type} align {self.alignment} {address.name}"


class _Run:
    """The stretch of memory that holds all lanes' values.

    Attributes:
        positions: For each scalar in a value, where each lane's lies in the stretch.
        owners: For each place in the stretch, its index in the joined parts; None in a gap.
    """

    def __init__(self, access: _Access, step: int) -> None:
        self.access, self.out, self.step = access, access.out, step
        out, element, count = self.out, access.kind.element, len(access.kind.scalars)
        lowest = min(0, step * (out.width - 1))
        self.start = out.offset(out.first(access.address), lowest, element)
        self.type = vector(element, out.width * abs(step))
        self.positions = [[n * step + i - lowest for n in range(out.width)] for i in range(count)]
        self.owners: list[int | None] = [None] * self.type.length
        for index, position in enumerate(p for places in self.positions for p in places):
            self.owners[position] = index

    def plain(self) -> Sequence[Value]:
        """Access it when all lanes are active."""
        out, alignment = self.out, self.access.alignment
        if self.access.data:
            out.store(self._content(), self.start, alignment)
            return ()
        gap = abs(self.step) - len(self.positions)
        if not gap:
            return self.load_whole()
        # The gap after the last lane may not be readable, so the second half starts earlier.
        half = vector(self.type.element, self.type.length // 2)
        second = out.offset(self.start, half.length - gap, half.element)
        both = concatenate(out, [out.load(half, at, alignment) for at in (self.start, second)])
        moved = ([p + gap * (p >= half.length) for p in places] for places in self.positions)
        return [out.shuffle(both, places) for places in moved]

    def load_whole(self) -> Sequence[Value]:
        return self._parts(self.out.load(self.type, self.start, self.access.alignment))

    def load_within_page(self) -> Sequence[Value]:
        return self.out.choose(
            self._on_one_page(), self.load_with_idle_lanes, self.access.in_a_loop
        )

    def is_readable(self) -> Value:
        """Whether a stretch without gaps can be loaded whole."""
        return self.out.select(self.out.all(self.out.mask), TRUE, self._on_one_page())

    def _on_one_page(self) -> Value:
        """Whether all lanes lie on an active lane's page, where the idle ones cannot fault."""
        out = self.out
        within = out.binary("and", out.cast("ptrtoint", self.start, I64), _PAGE - 1)
        return out.compare("sle", within, _PAGE - self.type.size)

    def load_with_idle_lanes(self) -> Sequence[Value]:
        # Volatile, so that LLVM concludes nothing from a read past the end of an object.
        load = f"load volatile {self.type}, {self.start}, align 1"
        return self._parts(self.out.emit(self.type, load))

    def blend(self) -> Sequence[Value]:
        out, alignment = self.out, self.access.alignment
        # Volatile, or LLVM would make a masked store of it.
        old = out.emit(self.type, f"load volatile {self.type}, {self.start}, align 1")
        out.store(out.select(self._mask(), self._content(), old), self.start, alignment)
        return ()

    def masked(self) -> Sequence[Value]:
        out, start, mask = self.out, self.access.aligned(self.start), self._mask()
        if self.access.data:
            out.call(VOID, "@llvm.masked.store", self._content(), start, mask)
            return ()
        return self._parts(out.call(self.type, "@llvm.masked.load", start, mask, poison(self.type)))

    def _parts(self, loaded: Value) -> list[Value]:
        return [_pick(self.out, loaded, places) for places in self.positions]

    def _content(self) -> Value:
        return _pick(self.out, concatenate(self.out, self.access.data), self.owners)

    def _mask(self) -> Value:
        out = self.out
        lanes = [out.width if owner is None else owner % out.width for owner in self.owners]
        return out.mask if self.step == 1 else out.shuffle(out.mask, lanes, zero(out.wide(I1)))


def _pick(out: VectorBuilder, source: Value, picks: Sequence[int | None]) -> Value:
    unchanged = list(picks) == list(range(source.type.length))
    return source if unchanged else out.shuffle(source, picks)
