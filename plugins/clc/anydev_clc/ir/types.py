"""LLVM's types and values, with the sizes that they have on every supported machine."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

Kind = Literal["int", "float", "pointer", "vector", "array", "struct", "other"]
GLOBAL, LOCAL, CONSTANT = 1, 3, 4
"""Address spaces. Private memory is 0."""
_T = TypeVar("_T")


class lazy(Generic[_T]):
    """`functools.cached_property` without Python 3.11's lock, which a fork may copy while held."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    def __get__(self, owner: Any, kind: object = None) -> _T:
        value = vars(owner)[self._compute.__name__] = self._compute(owner)
        return value


@dataclass(frozen=True, eq=False)
class Type:
    """A type. Equal types are the same object, except for structs from different modules."""

    kind: Kind
    text: str
    bits: int = 0
    length: int = 0
    members: tuple[Type, ...] = ()
    space: int = 0
    packed: bool = False

    def __str__(self) -> str:
        return self.text

    @property
    def element(self) -> Type:
        """The element of a vector or array. A scalar is its own."""
        return self.members[0] if self.kind in ("vector", "array") else self

    def member(self, index: int) -> Type:
        return self.members[index] if self.kind == "struct" else self.element

    @lazy
    def alignment(self) -> int:
        if self.kind in ("array", "struct"):
            return 1 if self.packed else max((m.alignment for m in self.members), default=1)
        return 1 << ((self.bits + 7) // 8 - 1).bit_length()

    @lazy
    def offsets(self) -> tuple[int, ...]:
        """Where each field of a struct starts, and then where the last one ends."""
        starts, end = [], 0
        for member in self.members:
            starts.append(end if self.packed else round_up(end, member.alignment))
            end = starts[-1] + member.size
        return (*starts, end)

    @lazy
    def size(self) -> int:
        """The bytes from one element of an array to the next."""
        if self.kind == "array":
            return self.length * self.element.size
        if self.kind == "struct":
            return round_up(self.offsets[-1], self.alignment)
        return self.alignment

    @lazy
    def scalars(self) -> tuple[Type, ...]:
        """The scalars that make up a value, in order."""
        if self.kind == "struct":
            return tuple(scalar for member in self.members for scalar in member.scalars)
        return self.element.scalars * self.length if self.members else (self,)


class Value(NamedTuple):
    """An operand: a local's name, a global's name or a constant, as LLVM spells it."""

    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"

    @property
    def integer(self) -> int | None:
        """The value of a scalar integer constant."""
        return int(self.name) if self.name.lstrip("-").isdigit() else None


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@functools.cache
def integer(bits: int) -> Type:
    return Type("int", f"i{bits}", bits)


@functools.cache
def pointer(space: int) -> Type:
    return Type("pointer", f"ptr addrspace({space})" if space else "ptr", 64, space=space)


@functools.lru_cache(maxsize=4096)
def vector(element: Type, length: int) -> Type:
    return Type("vector", f"<{length} x {element}>", element.bits * length, length, (element,))


def array(element: Type, length: int) -> Type:
    return Type("array", f"[{length} x {element}]", 0, length, (element,))


def struct(members: tuple[Type, ...], packed: bool = False, name: str = "") -> Type:
    text = f"{{ {', '.join(map(str, members))} }}" if members else "{}"
    return Type("struct", name or (f"<{text}>" if packed else text), 0, 0, members, packed=packed)


I1, I8, I32, I64 = integer(1), integer(8), integer(32), integer(64)
HALF, FLOAT, DOUBLE = (
    Type("float", text, bits) for text, bits in (("half", 16), ("float", 32), ("double", 64))
)
POINTER = pointer(0)
VOID = Type("other", "void")
TRUE, FALSE = Value(I1, "true"), Value(I1, "false")
WORD_BITS = frozenset({8, 16, 32, 64})
"""The widths that a machine loads and stores whole."""
