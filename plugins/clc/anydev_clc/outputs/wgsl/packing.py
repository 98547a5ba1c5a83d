"""Lays scalars side by side in words, and takes them out again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from anydev_clc.ir.types import I1, Type
from anydev_clc.outputs.wgsl.code import Code
from anydev_clc.outputs.wgsl.integers import Integers, Words, word_count


def as_integer(code: Code, kind: Type, scalar: Words) -> Words:
    """A scalar's bits. Only booleans and pointers are held in another form.

    An address is its object's tag times 2**32, plus an offset that may be negative.
    """
    if kind is I1:
        return [code.number(scalar[0])]
    if kind.kind == "pointer":
        offset, tag = scalar
        return [offset, code.binary(tag, "+", code.shift_signed(offset, 31))]
    return scalar


def from_integer(code: Code, kind: Type, bits: Words) -> Words:
    """The inverse of `as_integer`."""
    if kind is I1:
        return [code.negate(code.equal(bits[0], 0))]
    if kind.kind == "pointer":
        return [bits[0], code.binary(bits[1], "-", code.shift_signed(bits[0], 31))]
    return bits


def field(code: Code, words: Words, start: int, bits: int) -> Words:
    """Take `bits` bits out of some words."""
    around = words[start // 32 : word_count(start + bits)]
    moved = Integers(code, 32 * len(around)).shift("lshr", around, start % 32)
    return Integers(code, bits).cut(moved)


def join(code: Code, fields: Sequence[Words], bits: int) -> Words:
    """Put fields of `bits` bits each side by side."""
    words: Words = [0] * word_count(len(fields) * bits)
    for index, each in enumerate(fields):
        first, shift = divmod(index * bits, 32)
        room = Integers(code, 32 * word_count(shift + bits))
        for at, word in enumerate(room.shift("shl", room.cut(each), shift), first):
            words[at] = code.binary(words[at], "|", word)
    return words


def pack(code: Code, kind: Type, scalars: Sequence[Words]) -> Words:
    """The bits of a scalar or a vector."""
    element = kind.element
    return join(code, [as_integer(code, element, each) for each in scalars], element.bits)


def unpack(code: Code, kind: Type, words: Words) -> list[Words]:
    """The inverse of `pack`."""
    element = kind.element
    starts = range(0, kind.bits, element.bits)
    return [from_integer(code, element, field(code, words, at, element.bits)) for at in starts]


def leaves(kind: Type, start: int = 0) -> Iterator[tuple[Type, int]]:
    """The scalars and vectors in a type, each with its offset in memory."""
    if kind.kind == "struct":
        for member, offset in zip(kind.members, kind.offsets, strict=False):
            yield from leaves(member, start + offset)
    elif kind.kind == "array":
        for index in range(kind.length):
            yield from leaves(kind.element, start + index * kind.element.size)
    else:
        yield kind, start
