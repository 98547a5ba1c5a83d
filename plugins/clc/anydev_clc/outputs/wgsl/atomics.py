"""Atomic updates. What WGSL has no function for is a loop that compares and exchanges a word."""

from __future__ import annotations

import re
from functools import partial

from anydev_clc.ir.model import Instruction
from anydev_clc.outputs.wgsl import intrinsics
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import ONES, Word, spell
from anydev_clc.outputs.wgsl.floats import Floats
from anydev_clc.outputs.wgsl.integers import Integers, Words
from anydev_clc.outputs.wgsl.memory import Access, Memory
from anydev_clc.outputs.wgsl.objects import Array

NO_FENCE = "orders memory between work-groups, which WGSL cannot. Use a second launch"

_FUNCTIONS = {
    **{name: f"atomic{name.title()}" for name in ("add", "sub", "and", "or", "xor")},
    **{"umin": "atomicMin", "umax": "atomicMax", "xchg": "atomicExchange"},
}


def check(body: Body, each: Instruction) -> None:
    """Refuse an access that WGSL's atomics cannot make."""
    if each.op in ("load", "store") and "atomic" not in each.flags:
        return
    kind = each.accessed if each.op in ("load", "store") else each.operands[1].type
    if any("__heap" in name for name in body.provenance.objects(each.operands[each.op == "store"])):
        raise body.refuse("uses malloc or new, and WGSL has no heap. Pass a buffer instead.")
    if kind.bits > 32 or kind.kind == "vector":
        raise body.refuse(f"uses an atomic of {kind.bits} bits, and WGSL's have 32.")
    if re.search(r"\b(acquire|release|acq_rel|seq_cst)\b", each.suffix):
        raise body.refuse(f"{NO_FENCE}, or relaxed atomics.")


def update(memory: Memory, each: Instruction) -> list[Words]:
    """Print `atomicrmw` or `cmpxchg`, and return its result."""
    (access,) = memory.accesses(each)
    old = memory.dispatch(access.pointer, 1, partial(_update, memory, each, access))
    if each.op == "atomicrmw":
        return [old]
    return [old, [memory.body.code.equal(old[0], memory.body.one(each.operands[1])[0])]]


def _update(memory: Memory, each: Instruction, access: Access, array: Array) -> Words:
    body, code = memory.body, memory.body.code
    index, shift = memory.word_and_shift(access, 0)
    place, seen = array.place(memory.within(array, index)), code.variable()
    function = _FUNCTIONS.get(each.flags[-1]) if each.op == "atomicrmw" else None
    if function and array.atomic and access.size == 4:
        code.do(f"{seen} = {function}(&{place}, {spell(body.one(each.operands[1])[0])});")
        return [code.read(seen)]
    mask = ONES >> 32 - access.type.bits

    def own_bits(word: Word) -> Word:
        return code.binary(code.binary(word, ">>", shift), "&", mask)

    def attempt() -> None:
        old = code.read(seen)
        change = code.binary(_new_value(body, each, [own_bits(old)])[0], "^", own_bits(old))
        new = spell(code.binary(old, "^", code.binary(change, "<<", shift)))
        if not array.atomic:
            code.do(f"{place} = {new};")
            return
        code.do(f"if {new} == {old} {{ break; }}")
        code.do(f"let found = atomicCompareExchangeWeak(&{place}, {old}, {new});")
        code.do(f"if found.exchanged {{ break; }} {seen} = found.old_value;")

    code.do(f"{seen} = {f'atomicLoad(&{place})' if array.atomic else place};")
    code.do(f"{'loop ' * array.atomic}{{ {code.nested(attempt)} }}")
    return [own_bits(code.read(seen))]


def _new_value(body: Body, each: Instruction, old: Words) -> Words:
    kind, given = each.operands[1].type, body.one(each.operands[-1])
    out = Integers(body.code, kind.bits)
    if each.op == "cmpxchg":
        return out.select(out.compare("eq", old, body.one(each.operands[1])), given, old)
    op, zero, one = each.flags[-1], out.constant(0), out.constant(1)
    found: Words | None = None
    if op == "xchg":
        found = given
    elif op in ("fadd", "fsub"):
        found = Floats(body, kind).binary(op, old, given)
    elif op in ("fmin", "fmax"):
        found = Floats(body, kind).function(f"{op[1:]}num", [old, given])
    elif op in ("add", "sub", "and", "or", "xor"):
        found = out.binary(op, old, given)
    elif op == "nand":
        found = out.binary("xor", out.binary("and", old, given), out.constant(-1))
    elif op == "uinc_wrap":
        found = out.select(out.compare("uge", old, given), zero, out.add(old, one))
    elif op == "udec_wrap":
        less = out.subtract(old, one)
        found = out.select(out.compare("uge", less, given), given, less)
    elif op in ("min", "max", "umin", "umax"):
        found = intrinsics.apply(out, op if op[0] == "u" else f"s{op}", [old, given])
    if found is None:
        raise body.refuse(f"uses the atomic operation {op}, which WGSL lacks.")
    return found
