"""Turns `memcpy`, `memmove` and `memset` into loads and stores."""

from __future__ import annotations

from math import gcd

from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.model import Block, Function, Instruction, alignment_of
from anydev_clc.ir.parser import Module
from anydev_clc.ir.provenance import COPIES, FILLS
from anydev_clc.ir.types import I32, Type, Value, integer

_MOST_AT_ONCE = 256


def expand_copies(module: Module, kernel: Function) -> None:
    """Move a few bytes as one integer, and more in a loop."""
    for block in [*kernel.blocks.values()]:
        for call in [i for i in block.instructions if i.callee and i.intrinsic in COPIES + FILLS]:
            at, nbytes = block.instructions.index(call), call.operands[2].integer
            if nbytes is not None and nbytes <= _MOST_AT_ONCE:
                out = Builder(kernel.fresh)
                if nbytes:
                    _move(out, call, integer(8 * nbytes))
                block.instructions[at : at + 1] = _read(module, out, call)
            else:
                del block.instructions[at]
                block = _loop(module, kernel, block, at, call)


def _alignment(call: Instruction) -> int:
    return min(map(alignment_of, call.passing[: 1 if call.intrinsic in FILLS else 2]))


def _move(out: Builder, call: Instruction, kind: Type, index: Value | int = 0) -> None:
    target, source = call.operands[:2]
    alignment = _alignment(call) if index == 0 else gcd(_alignment(call), kind.size)
    if call.intrinsic in COPIES:
        value = out.load(kind, out.offset(source, index, kind), alignment)
    elif source.integer is not None:
        value = constant(kind, int.from_bytes(bytes([source.integer % 256]) * (kind.bits // 8)))
    else:
        value = out.cast("bitcast", out.splat(source, kind.bits // 8), kind)
    out.store(value, out.offset(target, index, kind), alignment)


def _loop(module: Module, kernel: Function, block: Block, at: int, call: Instruction) -> Block:
    """Put a loop into a block, and return the block that has the rest of its code."""
    target, source, length = call.operands[:3]
    unit = gcd(_alignment(call), _multiple(kernel, length), 4)
    rest = kernel.split(block, at)
    test, turn, following = kernel.fresh(), kernel.fresh(), kernel.fresh()
    block.terminator.labels = [test]

    out = Builder(kernel.fresh)
    done = out.emit(I32, f"phi i32 [0, {block.label}], [{following}, {turn}]")
    count = out.binary("udiv", out.cast("trunc", length, I32), unit)
    out.branch(out.compare("ult", done, count), turn, rest.label)
    kernel.blocks[test] = Block(test, _read(module, out, call))

    out, index = Builder(kernel.fresh), done
    if call.intrinsic == "memmove":
        backwards = out.compare("ugt", target, out.cast("addrspacecast", source, target.type))
        index = out.select(backwards, out.binary("sub", out.binary("sub", count, 1), done), done)
    _move(out, call, integer(8 * unit), index)
    out.do(f"{following} = add {done}, 1")
    out.jump(test)
    kernel.blocks[turn] = Block(turn, _read(module, out, call))
    return rest


def _multiple(kernel: Function, length: Value) -> int:
    """A number that a length is known to be a multiple of."""
    made = next((each for each in kernel.instructions() if each.name == length.name), None)
    if made and made.op in ("shl", "mul") and (factor := made.operands[1].integer) is not None:
        return factor if made.op == "mul" else 1 << factor
    return length.integer or 1


def _read(module: Module, out: Builder, call: Instruction) -> list[Instruction]:
    code = [*map(module.instruction, out.lines)]
    for each in code:
        each.metadata = call.location
    return code
