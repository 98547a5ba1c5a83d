"""Gives each work-item its own copy of the private arrays that the optimiser left in memory."""

from __future__ import annotations

from collections import defaultdict

from anydev_clc.ir.builder import Builder, constant, poison
from anydev_clc.ir.editing import rewrite
from anydev_clc.ir.model import Function, Instruction, address_terms
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I8, I64, VOID, WORD_BITS, Value, integer, round_up
from anydev_clc.outputs.cpu.context import SLOTS, Storage, item_address

_MOST_UNROLLED_ELEMENTS = 128


def place_private_arrays(
    module: Module, kernel: Function, storage: Storage, vectorized: bool
) -> None:
    """Move every `alloca` to scratch memory, so that none can overflow a thread's stack.

    Where it can, it interleaves the copies element by element. Work-items that use the same index
    then touch adjacent memory, and one vector access serves them all.
    """
    interleaved = _interleavable(kernel) if vectorized else {}

    def edit(out: Builder, instruction: Instruction) -> Value | None:
        operands = instruction.operands
        if instruction.op == "alloca":
            size = round_up(instruction.source.size, instruction.alignment)
            start = storage.per_item.place(instruction.name, size, instruction.alignment)
            return item_address(out, start, interleaved.get(instruction.name, size))
        element = next((interleaved[v.name] for v in operands if v.name in interleaved), 0)
        if not element:
            return None

        def moved(address: Value, offset: Value | int) -> Value:
            if address.name not in interleaved:
                return out.offset(address, offset)
            return out.offset(address, out.binary("mul", SLOTS, offset))

        if instruction.op == "getelementptr":
            fixed, terms = address_terms(instruction)
            offset = constant(I64, fixed)
            for term, size in terms:
                step = out.binary("mul", out.cast("sext", term, I64), size)
                offset = out.binary("add", step, offset)
            return moved(operands[0], offset)
        if instruction.op == "load":
            kinds = enumerate(instruction.type.scalars)
            items = (out.load(kind, moved(operands[0], i * element)) for i, kind in kinds)
            return out.assemble(instruction.type, items)
        if instruction.op == "store":
            for index, item in enumerate(out.scalars(operands[0])):
                out.store(item, moved(operands[1], index * element))
            return poison(VOID)
        word = integer(8 * element)
        for at in range(0, int(operands[2].name), element):
            if operands[1].type is I8:
                item = out.binary("mul", out.cast("zext", operands[1], word), 0x0101010101010101)
            else:
                item = out.load(word, moved(operands[1], at), 1)
            out.store(item, moved(operands[0], at), 1)
        return poison(VOID)

    rewrite(module, kernel, edit)


def _interleavable(kernel: Function) -> dict[str, int]:
    """The element size behind each pointer into an array that is only used element by element."""
    users = defaultdict(list)
    for instruction in kernel.instructions():
        for value in instruction.operands:
            users[value.name].append(instruction)
    found: dict[str, int] = {}
    for root in kernel.instructions():
        if root.op == "alloca":
            pointers = [root.name]
            for name in pointers:
                pointers += [user.name for user in users[name] if user.op == "getelementptr"]
            uses = [user for name in pointers for user in users[name]]
            if size := _element_size(uses, set(pointers)):
                found.update(dict.fromkeys(pointers, size))
    # A copy between two arrays moves one element size, so they must agree on it.
    for instruction in kernel.instructions():
        if len({found[v.name] for v in instruction.operands if v.name in found}) > 1:
            return {}
    return found


def _element_size(uses: list[Instruction], pointers: set[str]) -> int:
    kinds = [use.accessed for use in uses if use.plain_access]
    bits = {kind.element.bits if kind.kind != "array" else 0 for kind in kinds}
    if len(bits) != 1 or not bits <= WORD_BITS:
        return 0
    size = bits.pop() // 8
    for use in uses:
        if use.op == "getelementptr":
            fixed, terms = address_terms(use)
            fits = all(step % size == 0 for step in (fixed, *(step for _, step in terms)))
        elif use.intrinsic in ("memset", "memcpy"):
            length = use.operands[2].integer
            fits = length is not None and length % size == 0
            fits = fits and (length or 0) <= size * _MOST_UNROLLED_ELEMENTS
        else:
            escapes = use.op == "store" and use.operands[0].name in pointers
            fits = use.plain_access and not escapes
        if not fits:
            return 0
    return size
