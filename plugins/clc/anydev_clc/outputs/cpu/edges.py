"""Evaluates a bounds test such as `i < n` once for a vector, where its end lanes agree."""

from __future__ import annotations

from anydev_clc.ir.builder import constant, zero
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import I1, TRUE, Value, integer
from anydev_clc.outputs.cpu.lanes import VectorBuilder
from anydev_clc.outputs.cpu.shapes import Shapes

_LOGIC = ("and", "or", "xor", "select")
_DEEPEST = 8


def split_lanes(out: VectorBuilder, condition: Value) -> list[Value]:
    """The masks of the active lanes for which a condition holds and fails."""
    taken = out.both(out.mask, out.parts(condition)[0])
    return [taken, out.binary("xor", out.mask, taken)]


def split_at_edges(out: VectorBuilder, condition: Value) -> list[Value]:
    """As `split_lanes`, but with no vector work where the lanes plainly agree."""
    if out.machine.free_masks or not _is_bounds_test(out, condition, _DEEPEST):
        return split_lanes(out, condition)
    holds, agree = map(out.freeze, _test_end_lanes(out, condition))
    every, none, word = out.splat(TRUE, out.width), zero(out.mask.type), integer(out.width)

    def all_or_none() -> list[Value]:
        # As constants, through which LLVM threads the later tests of these masks.
        ones, zeros = constant(word, -1), constant(word, 0)
        return out.choose(
            holds, lambda: [every, none, ones, zeros], lambda: [none, every, zeros, ones]
        )

    def exactly() -> list[Value]:
        masks = split_lanes(out, condition)
        return [*masks, *map(out.bits, masks)]

    found = out.choose(out.both(out.all(out.mask), agree), all_or_none, exactly)
    out.known_bits.update(zip(found[:2], found[2:], strict=True))
    return found[:2]


def _is_bounds_test(out: VectorBuilder, condition: Value, depth: int) -> bool:
    """Tell whether a condition only compares strided values with uniform ones."""
    if out.is_uniform(condition):
        return True
    made = out.definitions[condition.name]
    if made.op == "icmp":
        sure = made.operands[0].type.bits <= 32 or not _may_wrap(out, made, _DEEPEST)
        return sure and _span(out.shapes, made, out.width) is not None
    inner = (_is_bounds_test(out, operand, depth - 1) for operand in made.operands)
    return depth > 0 and made.op in _LOGIC and made.type is I1 and all(inner)


def _may_wrap(out: VectorBuilder, made: Instruction, depth: int) -> bool:
    """Tell whether an operand comes from a widened `int`, whose stride is assumed, not proved."""
    moving = (out.definitions.get(v.name) for v in made.operands if not out.is_uniform(v))
    inner = (_may_wrap(out, each, depth - 1) for each in moving if each)
    return not depth or made.op in ("sext", "ashr", "phi") or any(inner)


def _span(shapes: Shapes, comparison: Instruction, width: int) -> int | None:
    """How much the one moving operand grows from the first lane to the last."""
    strides = [shapes[operand].stride for operand in comparison.operands]
    kind = comparison.operands[0].type
    if None in strides or strides.count(0) != 1 or kind.kind != "int":
        return None
    span = (strides[0] or strides[1] or 0) * (width - 1)
    return span if 0 < span < 1 << kind.bits - 2 else None


def _test_end_lanes(out: VectorBuilder, condition: Value) -> tuple[Value, Value]:
    """A condition for lane 0, and whether it is surely the same for all the others."""
    if out.is_uniform(condition):
        return out.first(condition), TRUE
    made = out.definitions[condition.name]
    if made.op != "icmp":
        values, agreements = zip(
            *(_test_end_lanes(out, each) for each in made.operands), strict=True
        )
        agree = TRUE
        for agreement in agreements:
            agree = out.binary("and", agree, agreement)
        return out.copy(made, values, flags=()), agree
    span, predicate = _span(out.shapes, made, out.width) or 0, made.flags[-1]
    firsts = [out.freeze(out.first(operand)) for operand in made.operands]
    moving = int(not out.shapes[made.operands[0]].stride)
    first, limit = firsts[moving], firsts[1 - moving]
    # The outcome can change only at the limit, and where the index wraps.
    agree = out.compare("ugt", out.binary("sub", limit, first), span)
    if predicate not in ("eq", "ne"):
        highest = (1 << first.type.bits - (predicate[0] == "s")) - 1
        agree = out.binary("and", agree, out.compare(f"{predicate[0]}le", first, highest - span))
    return out.compare(predicate, *firsts), out.both(out.guard(*made.operands), agree)
