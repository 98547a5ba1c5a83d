"""Values as a vector of work-items holds them, and the tools that all vector code needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from anydev_clc.cpu.machines import Machine
from anydev_clc.cpu.shapes import Shapes
from anydev_clc.ir.builder import Builder, constants
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, I64, Type, Value, integer, vector

TRUE = Value(I1, "true")


@dataclass(frozen=True)
class Lanes:
    """A value that differs among work-items. Its inactive lanes may hold anything.

    Attributes:
        parts: For each scalar in it, a vector with a lane for each work-item.
        first: If it has a stride, what that makes of lane 0, active or not.
        guard: Whether the active lanes do follow from `first` and the stride.
    """

    parts: Sequence[Value]
    first: Value | None = None
    guard: Value = TRUE


class VectorBuilder(Builder):
    """Writes a function that runs `width` work-items, of which those in `mask` are active.

    At least one lane is active wherever code runs, so uniform code needs no mask.

    Attributes:
        values: What stands for each of the scalar function's values: a scalar if it is uniform.
    """

    def __init__(self, module: Module, shapes: Shapes, machine: Machine) -> None:
        super().__init__(prefix="v")
        self.module, self.shapes, self.machine = module, shapes, machine
        self.width = machine.width
        self.mask = Value(self.wide(I1), "%-mask")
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
        return self.cast("bitcast", mask, integer(self.width))

    def any(self, mask: Value) -> Value:
        return self.compare("ne", self.bits(mask), 0)

    def lowest(self, bits: Value) -> Value:
        return self.cast("zext", self.call(bits.type, "@llvm.cttz", bits, TRUE), I64)

    def lane_by_lane(self, instruction: Instruction) -> list[Value]:
        """Run a scalar instruction once for each active lane, in order. This suits any."""
        inputs = {
            value: [self._spill(part) for part in self.parts(value)]
            for value in instruction.operands
            if not self.is_uniform(value)
        }
        kinds = instruction.type.scalars if instruction.name else ()
        outputs = [self.variable(self.wide(_storable(kind))) for kind in kinds]
        active = self.bits(self.mask)
        remaining, head, done = self.variable(active.type), self.fresh(), self.fresh()
        self.store(active, remaining)
        self.jump(head)
        self.label(head)
        bits = self.load(active.type, remaining)
        lane = self.lowest(bits)

        def operand(value: Value) -> Value:
            if value not in inputs:
                return self.first(value)
            places = zip(value.type.scalars, inputs[value], strict=True)
            return self.assemble(value.type, (self._fetch(k, p, lane) for k, p in places))

        result = self.copy(instruction, [operand(value) for value in instruction.operands])
        for item, place in zip(self.scalars(result), outputs, strict=False):
            stored = self.cast("zext", item, _storable(item.type))
            self.store(stored, self.offset(place, lane, stored.type))
        rest = self.binary("and", bits, self.binary("sub", bits, 1))
        self.store(rest, remaining)
        self.branch(self.compare("ne", rest, 0), head, done)
        self.label(done)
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
        stored = _storable(kind)
        return self.cast("trunc", self.load(stored, self.offset(place, lane, stored)), kind)


def _storable(scalar: Type) -> Type:
    """A type that fills whole elements of an array, as `i1` and `i24` do not."""
    return integer(8 * scalar.size) if scalar.kind == "int" else scalar
