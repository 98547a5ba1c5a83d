"""Prints addresses, loads, stores, copies and fills."""

from __future__ import annotations

import re
from collections.abc import Iterator

from anydev_clc.ir.model import Instruction, address_terms, alignment_of
from anydev_clc.ir.provenance import FILLS, PRIVATE
from anydev_clc.ir.types import CONSTANT, DOUBLE, Type
from anydev_clc.outputs.opencl.arithmetic import signed
from anydev_clc.outputs.opencl.body import Body, layout
from anydev_clc.outputs.opencl.spelling import SPACES, UNSIGNED, stored_type, truncated

_WIDEST = 16
_MOST_UNROLLED = 16


def array_declaration(body: Body, name: str, kind: Type, alignment: int) -> str:
    """Declare room for a type: an array of its elements if they are scalars, or else of words."""
    element = kind
    while element.kind == "array":
        element = element.element
    plain = element.kind in ("int", "float") and element.bits <= 64 and element is not DOUBLE
    size = element.size if plain else min(kind.alignment, 8)
    word = stored_type(element) if plain else UNSIGNED[size]
    return f"{word} {name}[{max(kind.size // size, 1)}] __attribute__((aligned({alignment})))"


def print_alloca(body: Body, each: Instruction) -> None:
    if not re.fullmatch(r"(, align \d+)?", each.suffix):
        raise body.refuse("has an array whose size is not a constant, which OpenCL devices lack.")
    name = body.fresh("a")
    body.private_bytes += each.source.size
    alignment = max(each.alignment, each.source.alignment)
    body.declarations.append(f"{array_declaration(body, name, each.source, alignment)};")
    body.names[each.name] = f"((private uchar*){name})"


def print_address(body: Body, each: Instruction) -> None:
    """Index with a type of each step's size, since drivers vectorise byte offsets badly."""
    fixed, terms = address_terms(each)
    space, base = body.space_of(each.value), each.operands[0]
    steps = [(f"(long){signed(body, body.parts(index)[0])}", size) for index, size in terms if size]
    if space is None or base.name == "null":
        offsets = [f" + {index} * {size}L" for index, size in steps]
        return body.set_number(each.value, f"{body.number(base)}{''.join(offsets)} + ({fixed}L)")
    text, qualifier = body.pointer(base, space), SPACES[space]
    if fixed:
        size = min(fixed & -fixed, 4)
        steps.append((f"({fixed // size}L)", size))
    for index, size in steps:
        word = min(size & -size, 8)
        step = f"{UNSIGNED[word]}*" if size == word else f"{UNSIGNED[word]}(*)[{size // word}]"
        text = f"(({qualifier} {step}){text} + {index})"
    return body.set(each.value, f"({qualifier} uchar*){text}")


def place(body: Body, space: int, address: str, kind: str, alignment: int, volatile: bool) -> str:
    """The object of an OpenCL type at a `uchar` pointer."""
    qualifiers = "volatile " * volatile + SPACES[space]
    return f"*({qualifiers} {body.unit.accessed_as(kind, alignment)}*)({address})"


def _promised(body: Body, space: int, alignment: int, size: int) -> int:
    """The alignment to state. Only a GPU gains by more than the size, and a CPU may fault on it."""
    joins = "gpu" in body.features and space not in (PRIVATE, CONSTANT)
    return min(alignment, _WIDEST if joins else min(size, 8))


def _pieces(kind: Type) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of the words that make up a scalar, such as 2 and 1 for 3 bytes."""
    at, size = 0, (kind.bits + 7) // 8
    while at < size:
        yield at, (word := 1 << (size - at).bit_length() - 1)
        at += word


def print_access(body: Body, each: Instruction) -> None:
    """Print a load or a store."""
    value, address = (each.value, *each.operands) if each.op == "load" else each.operands
    if value.type.kind == "vector" and value.type.element.bits % 8:
        raise body.refuse("keeps a vector of bits in memory, which OpenCL devices cannot.")

    def access(space: int, pointer: str) -> None:
        if each.op == "store" and space == CONSTANT:
            return
        for scalar, (kind, offset) in zip(body.parts(value), layout(value.type), strict=True):
            body.require(kind)
            words = []
            for at, size in _pieces(kind):
                start = offset + at
                aligned = min(each.alignment, start & -start or each.alignment)
                word = stored_type(kind) if size == kind.size else UNSIGNED[size]
                spot = f"{pointer} + {start}" if start else pointer
                promised = _promised(body, space, aligned, size)
                words.append((at, place(body, space, spot, word, promised, bool(each.flags))))
            if each.op == "load":
                joined = " | ".join(f"(ulong){w} << {8 * at}" if at else w for at, w in words)
                body.set_number(scalar, truncated(joined, kind))
            else:
                for at, word in words:
                    body.do(f"{word} = {body.number(scalar)}{f' >> {8 * at}' if at else ''};")

    body.through(address, access)


def print_transfer(body: Body, call: Instruction) -> None:
    """Print one of `COPIES` or `FILLS`, in the largest words that the alignments allow."""
    target, source, length, volatile = call.operands
    fills = call.intrinsic in FILLS
    aligned = map(alignment_of, call.passing[: 1 if fills else 2])
    word = min(_WIDEST if "gpu" in body.features else 8, *aligned)
    size = body.text(length)

    def transfer(space: int, to: str, origin: int = PRIVATE, start: str = "") -> None:
        def one(at: str, width: int) -> str:
            def spot(space: int, pointer: str) -> str:
                promised = _promised(body, space, width, width)
                kind, kept = UNSIGNED[width], volatile.name == "true"
                return place(body, space, f"{pointer} + {at}", kind, promised, kept)

            ones = f"{int('01' * width, 16):#x}UL" if width < _WIDEST else "(uint4)(0x01010101)"
            moved = f"(uint){body.text(source)} * {ones}" if fills else spot(origin, start)
            return f"{spot(space, to)} = {moved};"

        if space == CONSTANT:
            return
        if call.intrinsic == "memmove" and space == origin:
            index = body.temporary("ulong")
            body.do(f"if ({to} > {start})")
            body.do(f"for ({index} = {size}; {index}--;) {one(index, 1)}")
            body.do(f"else for ({index} = 0; {index} < {size}; {index}++) {one(index, 1)}")
        elif length.integer is None or length.integer > _MOST_UNROLLED * word:
            index = body.temporary("ulong", "0")
            for width in dict.fromkeys((word, 1)):
                more = f"{index} + {width} <= {size}"
                body.do(f"for (; {more}; {index} += {width}) {one(index, width)}")
        else:
            at = 0
            while at < length.integer:
                width = min(word, 1 << (length.integer - at).bit_length() - 1)
                body.do(one(str(at), width))
                at += width

    def copy(space: int, to: str) -> None:
        body.through(source, lambda origin, start: transfer(space, to, origin, start))

    body.through(target, transfer if fills else copy)
