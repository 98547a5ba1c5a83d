"""Loads and stores of any size, in arrays of words."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from math import gcd
from typing import NamedTuple

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import Type, Value
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import ONES, ZERO, Word, spell
from anydev_clc.outputs.wgsl.integers import Words, word_count
from anydev_clc.outputs.wgsl.objects import Array, Objects
from anydev_clc.outputs.wgsl.packing import field, join, leaves, pack, unpack

ACCESSES = ("load", "store", "atomicrmw", "cmpxchg")


class Access(NamedTuple):
    """What an instruction does to one scalar or vector.

    Attributes:
        offset: How many bytes past the pointer it lies.
        grain: A number of bytes that its address is proved to be a multiple of.
        alignment: One that it is proved or promised to be a multiple of, up to a word.
        hoped: More than that, if the promise is about a view whose start may not bear it out.
    """

    pointer: Value
    type: Type
    offset: int
    grain: int
    alignment: int
    hoped: int = 0

    @property
    def size(self) -> int:
        return -(-self.type.bits // 8)

    def pieces(self) -> Iterator[tuple[int, int]]:
        """The start and the bytes of each part that is not a whole word. None crosses a word."""
        first = self.size // 4 * 4 if self.alignment == 4 else 0
        for start in range(first, self.size, self.alignment):
            yield start, min(self.alignment, self.size - start)


class Memory:
    """Prints a kernel's accesses, once it has chosen the elements of each array to suit them."""

    def __init__(self, body: Body, objects: Objects) -> None:
        self.body, self._code, self.objects = body, body.code, objects
        widest: dict[Array, int] = {}
        allowed: dict[Array, int] = {}
        ordered: set[Array] = set()
        for each in (each for each in body.instructions if each.op in ACCESSES):
            body.current, writes = each, each.op != "load"
            for access in self.accesses(each):
                fits = gcd(access.grain, access.size) if writes else access.grain
                for array in objects.behind(access.pointer):
                    widest[array] = max(widest.get(array, 1), word_count(8 * access.size))
                    allowed[array] = min(allowed.get(array, 4), fits // 4 or 1)
                    array.written |= writes
                    # Work-items may write the bytes of one word at the same time.
                    if not each.plain_access or (writes and any(access.pieces())):
                        ordered.add(array)
        for array, words in widest.items():
            array.atomic = array.shared and array.written and array in ordered
            wide = array.shared and not array.atomic
            array.width = min(allowed[array], 1 << (words - 1).bit_length()) if wide else 1

    def accesses(self, each: Instruction) -> Iterator[Access]:
        pointer = each.operands[each.op == "store"]
        whole = each.accessed if each.op in ("load", "store") else each.operands[1].type
        for kind, offset in leaves(whole):
            grain = gcd(self.body.grain(pointer), offset)
            alignment = gcd(max(grain, each.alignment), offset, 4)
            # An atomic cannot be split, so its promise must do.
            if alignment > grain and each.plain_access and self.objects.may_be_askew(pointer):
                yield Access(pointer, kind, offset, grain, grain, hoped=alignment)
            else:
                yield Access(pointer, kind, offset, grain, alignment)

    def index(self, access: Access, unit: int, more: int = 0) -> Word:
        """Where an access lies in its array, in units of some bytes, plus `more` of those."""
        grain = min(access.grain, unit)
        start = self.body.one(access.pointer, grain)[0]
        index = self._code.binary(start, "+", (access.offset + more * unit) // grain)
        return self.body.rescale(index, grain, unit)

    def word_and_shift(self, access: Access, start: int) -> tuple[Word, Word]:
        """The index of the word that holds a byte of an access, and the bits before it there."""
        code = self._code
        if access.alignment == 4:
            return self.index(access, 4, start // 4), start % 4 * 8
        byte = self.index(access, 1, start)
        return code.binary(byte, ">>", 2), code.binary(code.binary(byte, "&", 3), "*", 8)

    def dispatch(self, pointer: Value, count: int, write: Callable[[Array], Words]) -> Words:
        """Write code that gives `count` words, for whichever array a pointer points into."""
        code, arrays = self._code, self.objects.behind(pointer)
        if len(arrays) < 2:
            return write(arrays[0]) if arrays else [0] * count
        tag = self.body.one(pointer)[1]
        # Arguments in one buffer have the same tag, so only the first that matches may run.
        return code.choose([(code.equal(tag, a.tag), partial(write, a)) for a in arrays], count)

    def _move(self, access: Access, count: int, write: Callable[[Access, Array], Words]) -> Words:
        """Load or store, in larger pieces if the address turns out to allow them."""

        def dispatch(how: Access) -> Callable[[], Words]:
            return partial(self.dispatch, access.pointer, count, partial(write, how))

        if not access.hoped:
            return dispatch(access)()
        code = self._code
        aligned = code.equal(code.binary(self.index(access, 1), "&", access.hoped - 1), 0)
        quick = dispatch(access._replace(alignment=access.hoped))
        return code.choose([(aligned, quick), (True, dispatch(access))], count)

    def load(self, each: Instruction) -> list[Words]:
        scalars = []
        for access in self.accesses(each):
            count = word_count(8 * access.size)
            words = self._move(access, count, self._load)
            scalars += unpack(self._code, access.type, words)
        return scalars

    def _read(self, array: Array, index: Word) -> Words:
        code = self._code
        if array.kind == "argument":
            self.objects.indexed |= isinstance(index, str)
            return [code.call("argument", code.binary(index, "+", array.number))]
        element = code.read(array.load(self.within(array, index)), array.element)
        return code.components(element, array.width) if array.width > 1 else [element]

    def within(self, array: Array, index: Word) -> Word:
        """WGSL refuses a constant index past an array's end, even where it would never be used."""
        if isinstance(index, str) or (array.kind == "buffer" and index < 2**29):
            return index
        inside = index * 4 * array.width < array.nbytes
        return index if inside else self._code.binary(self._code.let(ZERO), "+", index)

    def _load(self, access: Access, array: Array) -> Words:
        code, count = self._code, word_count(8 * access.size)
        if access.alignment == 4:
            indices = (
                self.index(access, 4 * array.width, at) for at in range(-(-count // array.width))
            )
            return [word for index in indices for word in self._read(array, index)][:count]
        bits, parts = 8 * access.alignment, []
        for start, _ in access.pieces():
            index, shift = self.word_and_shift(access, start)
            parts.append(
                field(code, [code.binary(self._read(array, index)[0], ">>", shift)], 0, bits)
            )
        return join(code, parts, bits)

    def store(self, each: Instruction) -> None:
        value, pointer = each.operands
        holds_pointer = any(kind.kind == "pointer" for kind in value.type.scalars)
        lasts = any(array.kind == "buffer" for array in self.objects.behind(pointer))
        if holds_pointer and lasts and self.body.provenance.objects(value):
            raise self.body.refuse(
                "stores an address in a buffer, and WGSL has no addresses. Store an index."
            )
        scalars = iter(self.body.get(value))
        for access in self.accesses(each):
            words = pack(self._code, access.type, [next(scalars) for _ in access.type.scalars])
            self._move(access, 0, partial(self._store, words))

    def _store(self, words: Words, access: Access, array: Array) -> Words:
        code, width = self._code, array.width
        for at in range(access.size // (4 * width) if access.alignment == 4 else 0):
            value = ", ".join(map(spell, words[at * width : (at + 1) * width]))
            index = self.within(array, self.index(access, 4 * width, at))
            code.do(array.store(index, f"{array.element}({value})" if width > 1 else value))
        for start, nbytes in access.pieces():
            index, shift = self.word_and_shift(access, start)
            place = array.place(self.within(array, index))
            bits = code.binary(field(code, words, 8 * start, 8 * nbytes)[0], "<<", shift)
            others = code.binary(code.binary((1 << 8 * nbytes) - 1, "<<", shift), "^", ONES)
            if array.atomic:
                # Bits that stay set are never cleared, so work-items may all store the same value.
                code.do(f"atomicAnd(&{place}, {spell(code.binary(others, '|', bits))});")
                code.do(f"atomicOr(&{place}, {spell(bits)});")
            else:
                code.do(f"{place} = ({place} & {spell(others)}) | {spell(bits)};")
        return []
