"""The state of one kernel while it is printed: its code so far, and the words of its values."""

from __future__ import annotations

from collections.abc import Collection
from math import gcd

from anydev.plugin import CompileError
from anydev_clc.ir.data import bits_of
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import address_terms
from anydev_clc.ir.parser import Module
from anydev_clc.ir.provenance import Provenance
from anydev_clc.ir.types import Value
from anydev_clc.outputs.places import refusal
from anydev_clc.outputs.wgsl.code import Code, Word
from anydev_clc.outputs.wgsl.integers import Words, words_of
from anydev_clc.outputs.wgsl.packing import from_integer

WIDEST = 16
"""The bytes of the widest access."""
PASSING = ("phi", "select", "freeze", "addrspacecast")


class Body:
    """A kernel that is being printed.

    A value is a list of scalars, and a scalar a list of words. A float is its bits. A pointer is an
    offset and the tag of the object that it points into, which is 0 for none.

    Attributes:
        name: The kernel's name, for errors.
        current: The instruction that an error is about.
        grains: The bytes that the offset of each pointer counts in. An index into floats then
            needs no shift. A pointer that is absent, or part of a larger value, counts single ones.
        reals: Expressions for negated floats and their magnitudes, which cost a GPU no instruction.
    """

    def __init__(
        self,
        module: Module,
        flow: Flow,
        provenance: Provenance,
        name: str,
        features: Collection[str],
    ) -> None:
        self.module, self.flow, self.provenance = module, flow, provenance
        self.name, self.features = name, features
        self.code = Code()
        self.instructions = [*flow.function.instructions(flow.order)]
        self.current = self.instructions[0]
        self.grains: dict[str, int] = {}
        self.reals: dict[Word, str] = {}
        self._values: dict[str, list[Words]] = {}

    def refuse(self, text: str) -> CompileError:
        return refusal(self.module, self.flow.function, self.current, f"{self.name} {text}")

    def infer_grains(self) -> None:
        """Give grains to the pointers that are derived from those which have them."""
        derived: list[tuple[str, int, list[Value]]] = []
        for each in self.instructions:
            if each.type.kind == "pointer" and each.op in (*PASSING, "getelementptr"):
                fixed, terms = (0, []) if each.op in PASSING else address_terms(each)
                sources = [value for value in each.operands if value.type.kind == "pointer"]
                derived.append((each.name, gcd(WIDEST, fixed, *(n for _, n in terms)), sources))
                self.grains[each.name] = WIDEST
        before = None
        while before != self.grains:
            before = dict(self.grains)
            for name, own, sources in derived:
                self.grains[name] = gcd(own, *map(self.grain, sources))

    def grain(self, value: Value) -> int:
        return (
            WIDEST if value.name in ("null", "undef", "poison") else self.grains.get(value.name, 1)
        )

    def set(self, name: str, scalars: list[Words]) -> None:
        """Give a result its value. A pointer's offset must count in its own grain."""
        self._values[name] = scalars

    def get(self, value: Value, grain: int = 1) -> list[Words]:
        """The scalars of an operand. A pointer's offset then counts in `grain`."""
        if value.name not in self._values:
            return [self._constant(each) for each in self.module.scalars(value)]
        scalars = self._values[value.name]
        if value.type.kind != "pointer":
            return scalars
        ((offset, tag),) = scalars
        return [[self.rescale(offset, self.grain(value), grain), tag]]

    def one(self, value: Value, grain: int = 1) -> Words:
        (scalar,) = self.get(value, grain)
        return scalar

    def rescale(self, offset: Word, grain: int, wanted: int) -> Word:
        if wanted <= grain:
            return self.code.binary(offset, "*", grain // wanted)
        return self.code.binary(offset, ">>", (wanted // grain).bit_length() - 1)

    def _constant(self, scalar: Value) -> Words:
        if (bits := bits_of(scalar)) is None:
            raise self.refuse("uses an address as a constant, which WGSL cannot express.")
        return from_integer(self.code, scalar.type, words_of(bits, scalar.type.bits))
