"""The values of a vector of work-items, and a builder that writes vector code."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from anydev_clc.ir.builder import Builder, constant, constants
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, I64, TRUE, Type, Value, integer, vector
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.shapes import Shapes

FULL = Value(I1, "%-full")
"""Whether all lanes are active on entry. The caller knows this without testing the mask."""
_MASK = "%-mask"
_AFFINE = ("add", "sub", "mul", "shl", "or", "sext", "zext", "trunc")
_DEEPEST = 4


@dataclass(frozen=True)
class Lanes:
    """A value that differs among work-items. Its inactive lanes may hold anything.

    Attributes:
        parts: For each scalar in it, a vector with a lane for each work-item.
        first: If it has a stride, the value of lane 0, even when that lane is inactive.
        guard: Whether the active lanes do follow from `first` and the stride.
        step: The stride, if it is known only at run time.
    """

    parts: Sequence[Value]
    first: Value | None = None
    guard: Value = TRUE
    step: Value | None = None


class VectorBuilder(Builder):
    """Writes a function that runs `width` work-items, of which those in `mask` are active.

    At least one lane is active wherever code runs, so uniform code needs no mask.

    Attributes:
        values: What stands for each of the scalar function's values: a scalar if it is uniform.
        definitions: The scalar function's instructions by name.
        scratch: Its pointers into this thread's scratch memory.
        known_bits: For some masks, an integer with the same bits.
        noted: The masks and run-time strides for which code that sets `SPREAD` has been written.
    """

    def __init__(
        self,
        module: Module,
        shapes: Shapes,
        machine: Machine,
        region: Function,
        scratch: Collection[str],
    ) -> None:
        super().__init__(prefix="v")
        self.module, self.shapes, self.machine = module, shapes, machine
        self.definitions = {instruction.name: instruction for instruction in region.instructions()}
        self.scratch = scratch
        self.known_bits: dict[Value, Value] = {}
        self.noted: set[tuple[str, ...]] = set()
        self.width = machine.width
        self.mask = Value(self.wide(I1), _MASK)
        self.values: dict[str, Value | Lanes] = {}

    def wide(self, scalar: Type) -> Type:
        return vector(scalar, self.width)

    def is_uniform(self, value: Value) -> bool:
        return not isinstance(self.values.get(value.name), Lanes)

    def first(self, value: Value) -> Value:
        """A uniform value, or lane 0 of one that has a stride."""
        found = self.values.get(value.name, value)
        scalar = found.first if isinstance(found, Lanes) else found
        assert scalar is not None
        return scalar

    def guard(self, *values: Value) -> Value:
        """Whether all these values follow their strides."""
        guard = TRUE
        for found in map(self.values.get, (value.name for value in values)):
            if isinstance(found, Lanes) and found.guard != TRUE:
                guard = found.guard if guard == TRUE else self.both(guard, found.guard)
        return guard

    def parts(self, value: Value) -> Sequence[Value]:
        found = self.values.get(value.name, value)
        return found.parts if isinstance(found, Lanes) else self.spread(found)

    def spread(self, uniform: Value) -> list[Value]:
        scalars = self.scalars(uniform) if uniform.name[0] == "%" else self.module.scalars(uniform)
        return [self.splat(scalar, self.width) for scalar in scalars]

    def ramp(self, first: Value, stride: int) -> Value:
        steps = constants(first.type, [lane * stride for lane in range(self.width)])
        return self.binary("add", self.splat(first, self.width), steps)

    def bits(self, mask: Value) -> Value:
        return self.known_bits.get(mask) or self.cast("bitcast", mask, integer(self.width))

    def any(self, mask: Value) -> Value:
        return self.compare("ne", self.bits(mask), 0)

    def all(self, mask: Value) -> Value:
        return FULL if mask.name == _MASK else self.compare("eq", self.bits(mask), -1)

    def each_lane(self, value: Value) -> list[Value]:
        """An index or address as a scalar for each lane.

        Taking lanes out of a vector is slow, so it repeats the arithmetic where that is short.
        """
        if self.is_uniform(value):
            return [self.first(value)] * self.width
        if self._is_regular(value):
            steps = (lane * (self.shapes[value].stride or 0) for lane in range(self.width))
            return [self._moved(value, constant(I64, step)) for step in steps]
        made = self.definitions[value.name]
        if made.op in ("getelementptr", "sext", "zext") or self._is_affine(value, _DEEPEST):
            rows = zip(*map(self.each_lane, made.operands), strict=True)
            return [self.copy(made, row) for row in rows]
        return [self.extract(self.parts(value)[0], lane) for lane in range(self.width)]

    def _is_regular(self, value: Value) -> bool:
        """Tell whether a value is uniform, or has a stride that needs no check at run time."""
        stride, guarded, _ = self.shapes[value]
        return self.is_uniform(value) or (stride is not None and stride != 0 and not guarded)

    def _moved(self, value: Value, distance: Value) -> Value:
        if value.type.kind == "pointer":
            return self.offset(self.first(value), distance)
        return self.binary("add", self.first(value), self.cast("trunc", distance, value.type))

    def _is_affine(self, value: Value, depth: int) -> bool:
        if self._is_regular(value):
            return True
        made = self.definitions[value.name]
        inner = (self._is_affine(operand, depth - 1) for operand in made.operands)
        return depth > 0 and made.op in _AFFINE and all(inner)

    def lowest(self, bits: Value) -> Value:
        return self.cast("zext", self.call(bits.type, "@llvm.cttz", bits, TRUE), I64)

    def reinterpret(self, parts: Sequence[Value], element: Type) -> list[Value]:
        """Cut or join the bits of a value's scalars, the lowest first, into other scalars."""
        old, new = parts[0].type.element.bits, element.bits
        word = self.wide(integer(new))
        words = [self.cast("bitcast", part, self.wide(integer(old))) for part in parts]
        if old > new:
            shifts = range(0, old, new)
            words = [
                self.cast("trunc", self.binary("lshr", w, s), word) for w in words for s in shifts
            ]
        elif old < new:
            pieces, words = words, []
            for index, piece in enumerate(pieces):
                # Poison in one element, such as a float3's fourth, must not spread to the others.
                shift = index * old % new
                placed = self.binary("shl", self.cast("zext", self.freeze(piece), word), shift)
                words.append(self.binary("or", words.pop(), placed) if shift else placed)
        return [self.cast("bitcast", w, self.wide(element)) for w in words]

    def lane_by_lane(self, instruction: Instruction) -> list[Value]:
        """Run a scalar instruction once for each active lane, in order. It works for any."""
        inputs = {
            value: [self._spill(part) for part in self.parts(value)]
            for value in instruction.operands
            if not self.is_uniform(value)
            and not (value.type.kind == "pointer" and self._is_regular(value))
        }
        kinds = instruction.type.scalars if instruction.name else ()
        outputs = [self.variable(self.wide(_storable(kind))) for kind in kinds]
        active = self.bits(self.mask)
        remaining = self.variable(active.type)
        self.store(active, remaining)
        head = self.new_block()
        bits = self.load(active.type, remaining)
        lane = self.lowest(bits)

        def operand(value: Value) -> Value:
            if self.is_uniform(value):
                return self.first(value)
            if value not in inputs:
                return self._moved(value, self.binary("mul", lane, self.shapes[value].stride or 0))
            places = zip(value.type.scalars, inputs[value], strict=True)
            return self.assemble(value.type, (self._fetch(k, p, lane) for k, p in places))

        result = self.copy(instruction, [operand(value) for value in instruction.operands])
        for item, place in zip(self.scalars(result), outputs, strict=False):
            stored = self.cast("zext", item, _storable(item.type))
            self.store(stored, self.offset(place, lane, stored.type))
        rest = self.binary("and", bits, self.binary("sub", bits, 1))
        self.store(rest, remaining)
        self.branch(self.compare("ne", rest, 0), taken=head)
        return [
            self.cast("trunc", self.load(self.wide(_storable(kind)), place), self.wide(kind))
            for kind, place in zip(kinds, outputs, strict=True)
        ]

    def _spill(self, part: Value) -> Value:
        stored = self.cast("zext", part, self.wide(_storable(part.type.element)))
        place = self.variable(stored.type)
        self.store(stored, place)
        return place

    def _fetch(self, kind: Type, place: Value, lane: Value) -> Value:
        return self.cast("trunc", self.load_item(_storable(kind), place, lane), kind)


def _storable(scalar: Type) -> Type:
    """A type that fills whole elements of an array, as `i1` and `i24` do not."""
    return integer(8 * scalar.size) if scalar.kind == "int" else scalar
