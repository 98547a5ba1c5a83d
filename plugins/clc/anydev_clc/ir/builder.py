"""Writes instructions as text."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import FALSE, I1, I8, I32, I64, POINTER, VOID, Type, Value, vector


def constant(kind: Type, number: int) -> Value:
    """An integer, or a vector full of it, wrapped to its type's width."""
    if kind.kind == "vector":
        return Value(kind, f"splat ({constant(kind.element, number)})")
    return Value(kind, str(wrap(number, kind.bits)))


def constants(element: Type, numbers: Sequence[int | None]) -> Value:
    """A vector of integers, in which None is poison."""
    items = (f"{element} {'poison' if n is None else wrap(n, element.bits)}" for n in numbers)
    return Value(vector(element, len(numbers)), f"<{', '.join(items)}>")


def wrap(number: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def poison(kind: Type) -> Value:
    return Value(kind, "poison")


def zero(kind: Type) -> Value:
    return Value(kind, "zeroinitializer")


class Builder:
    """Collects the text of one function's body, or of a run of instructions.

    Mutable state goes in `variable`s, from which LLVM later builds SSA form.
    """

    def __init__(self, fresh: Callable[[], str] | None = None, prefix: str = "b") -> None:
        self.lines: list[str] = []
        self.allocations: list[str] = []
        self.fresh = fresh or map(f"%-{prefix}{{}}".format, itertools.count()).__next__

    def define(
        self, name: str, parameters: Iterable[Value | str], attributes: str, result: Type = VOID
    ) -> str:
        """Return the text of a function with this body."""
        head = f"define {result} {name}({_listed(parameters)}) {attributes} {{"
        return "\n".join([head, f"{self.fresh()[1:]}:", *self.allocations, *self.lines, "}"])

    def do(self, text: str) -> None:
        self.lines.append(text)

    def emit(self, kind: Type, text: str) -> Value:
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return Value(kind, name)

    def copy(self, instruction: Instruction, operands: Iterable[Value], **changes: object) -> Value:
        """Repeat an instruction on other operands, without its metadata."""
        name = instruction.name and self.fresh()
        made = instruction.copy(name, list(operands))
        for key, value in changes.items():
            setattr(made, key, value)
        self.lines.append(str(made))
        return made.value

    def binary(self, op: str, left: Value, right: Value | int) -> Value:
        return self.emit(left.type, f"{op} {left}, {_typed(left.type, right).name}")

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        kind = vector(I1, left.type.length) if left.type.kind == "vector" else I1
        return self.emit(kind, f"icmp {predicate} {left}, {_typed(left.type, right).name}")

    def select(self, condition: Value, chosen: Value, other: Value | int) -> Value:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {_typed(chosen.type, other)}")

    def both(self, first: Value, second: Value) -> Value:
        """Logical and. Unlike `and`, it ignores poison in `second` where `first` is false."""
        return self.select(first, second, zero(first.type))

    def cast(self, op: str, value: Value, kind: Type) -> Value:
        return value if value.type is kind else self.emit(kind, f"{op} {value} to {kind}")

    def freeze(self, value: Value) -> Value:
        return self.emit(value.type, f"freeze {value}")

    def call(self, kind: Type, callee: str, *arguments: Value | str) -> Value:
        """Call a function. An intrinsic needs no declaration and no suffix of types."""
        text = f"call {kind} {callee}({_listed(arguments)})"
        if kind is not VOID:
            return self.emit(kind, text)
        self.do(text)
        return poison(VOID)

    def memcpy(self, target: Value, source: Value, size: int) -> None:
        self.call(VOID, "@llvm.memcpy", target, source, constant(I64, size), FALSE)

    def offset(self, address: Value, index: Value | int, element: Type = I8) -> Value:
        return self.emit(address.type, f"getelementptr {element}, {address}, {_typed(I64, index)}")

    def load_item(self, kind: Type, array: Value, index: Value | int) -> Value:
        return self.load(kind, self.offset(array, index, kind))

    def load(self, kind: Type, address: Value, alignment: int = 0) -> Value:
        return self.emit(kind, f"load {kind}, {address}, align {alignment or kind.alignment}")

    def store(self, value: Value, address: Value, alignment: int = 0) -> None:
        self.do(f"store {value}, {address}, align {alignment or value.type.alignment}")

    def extract(self, source: Value, index: Value | int) -> Value:
        return self.emit(source.type.element, f"extractelement {source}, {_typed(I64, index)}")

    def insert(self, target: Value, item: Value, index: Value | int) -> Value:
        return self.emit(target.type, f"insertelement {target}, {item}, {_typed(I64, index)}")

    def shuffle(
        self, source: Value, picks: Sequence[int | None], more: Value | None = None
    ) -> Value:
        kind = vector(source.type.element, len(picks))
        other = more or poison(source.type)
        return self.emit(kind, f"shufflevector {source}, {other}, {constants(I32, picks)}")

    def splat(self, scalar: Value, length: int) -> Value:
        kind = vector(scalar.type, length)
        if scalar.name in ("undef", "poison", "zeroinitializer"):
            return Value(kind, scalar.name)
        if scalar.name[0] != "%":
            return Value(kind, f"splat ({scalar})")
        first = self.insert(poison(kind), scalar, 0)
        return self.emit(
            kind, f"shufflevector {first}, {poison(kind)}, {zero(vector(I32, length))}"
        )

    def scalars(self, value: Value) -> list[Value]:
        """Take a value apart, in the order of `Type.scalars`."""
        kind = value.type
        if not kind.members:
            return [value]
        if kind.kind == "vector":
            return [self.extract(value, i) for i in range(kind.length)]
        indices = range(kind.length or len(kind.members))
        members = [self.emit(kind.member(i), f"extractvalue {value}, {i}") for i in indices]
        return [scalar for member in members for scalar in self.scalars(member)]

    def assemble(self, kind: Type, scalars: Iterator[Value]) -> Value:
        """The inverse of `scalars`."""
        if not kind.members:
            return next(scalars)
        whole = poison(kind)
        for i in range(kind.length or len(kind.members)):
            member = self.assemble(kind.member(i), scalars)
            if kind.kind == "vector":
                whole = self.insert(whole, member, i)
            else:
                whole = self.emit(kind, f"insertvalue {whole}, {member}, {i}")
        return whole

    def variable(self, kind: Type, initial: Value | None = None, alignment: int = 0) -> Value:
        """The address of a new variable, which holds `initial` when the function starts."""
        address = Value(POINTER, self.fresh())
        self.allocations.append(
            f"{address.name} = alloca {kind}, align {alignment or kind.alignment}"
        )
        if initial:
            self.allocations.append(f"store {initial}, {address}, align {kind.alignment}")
        return address

    def label(self, name: str) -> None:
        self.lines.append(f"{name[1:]}:")

    def jump(self, label: str) -> None:
        self.do(f"br label {label}")

    def new_block(self) -> str:
        """Go on in a new block, and return its label."""
        label = self.fresh()
        self.jump(label)
        self.label(label)
        return label

    def branch(
        self, condition: Value, taken: str = "", other: str = "", likely: bool = False
    ) -> None:
        """Branch on a condition. A target that is left out is the code written next."""
        onward = self.fresh()
        weights = ', !prof !{!"branch_weights", i32 100, i32 1}' if likely else ""
        self.do(f"br {condition}, label {taken or onward}, label {other or onward}{weights}")
        if not (taken and other):
            self.label(onward)

    def choose(
        self,
        condition: Value,
        usual: Callable[[], Sequence[Value]],
        otherwise: Callable[[], Sequence[Value]],
    ) -> list[Value]:
        """Run one of two pieces of code, and return the results of whichever ran."""
        starts, join = (self.fresh(), self.fresh()), self.fresh()
        self.branch(condition, *starts, likely=True)
        results, ends = [], []
        for start, write in zip(starts, (usual, otherwise), strict=True):
            self.label(start)
            results.append(write())
            ends.append(self.new_block())
            self.jump(join)
        self.label(join)
        return [
            self.emit(a.type, f"phi {a.type} [{a.name}, {ends[0]}], [{b.name}, {ends[1]}]")
            for a, b in zip(*results, strict=True)
        ]

    @contextmanager
    def loop(self, start: Value, stop: Value, step: Value | int = 1) -> Iterator[Value]:
        """Count from `start` up to `stop`. The body runs at least once."""
        counter = self.variable(start.type)
        self.store(start, counter)
        head = self.new_block()
        index = self.load(start.type, counter)
        yield index
        following = self.binary("add nuw nsw", index, step)
        self.store(following, counter)
        self.branch(self.compare("ult", following, stop), taken=head)


def _typed(kind: Type, value: Value | int) -> Value:
    return constant(kind, value) if isinstance(value, int) else value


def _listed(values: Iterable[Value | str]) -> str:
    return ", ".join(map(str, values))
