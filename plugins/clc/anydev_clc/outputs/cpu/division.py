"""Vectorises integer division, since a CPU's is scalar."""

from __future__ import annotations

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import DOUBLE, I32, TRUE, Value
from anydev_clc.outputs.cpu.lanes import VectorBuilder


def divide(out: VectorBuilder, division: Instruction) -> list[Value]:
    """Divide, or take the remainder, for a vector of work-items."""
    op, (dividend, divisor) = division.op, division.operands
    pairs = list(zip(out.parts(dividend), out.parts(divisor), strict=True))

    def through_doubles() -> list[Value]:
        if division.type.element.bits <= 32:
            return [_through_doubles(out, op, *pair) for pair in pairs]
        if len(pairs) > 1:
            return out.lane_by_lane(division)

        def narrowed() -> list[Value]:
            halves = (out.cast("trunc", value, out.wide(I32)) for value in pairs[0])
            result = _through_doubles(out, f"s{op[1:]}", *halves)
            return [out.cast("zext", result, out.wide(division.type.element))]

        large = out.both(out.mask, out.compare("uge", out.binary("or", *pairs[0]), 2**31))
        small = out.compare("eq", out.bits(out.freeze(large)), 0)
        return out.choose(small, narrowed, lambda: out.lane_by_lane(division))

    if len(pairs) > 1 or not out.is_uniform(divisor):
        return through_doubles()
    # Sizes of groups, tiles and strides are mostly powers of two.
    scalar = out.first(divisor)
    single = out.compare("eq", out.binary("and", scalar, out.binary("sub", scalar, 1)), 0)
    power = out.both(single, out.compare("sgt", scalar, 0))
    return out.choose(power, lambda: [_by_shifting(out, op, pairs[0][0], scalar)], through_doubles)


def _by_shifting(out: VectorBuilder, op: str, dividend: Value, power: Value) -> Value:
    low, rounded = out.splat(out.binary("sub", power, 1), out.width), dividend
    if op[0] == "s":
        sign = out.binary("ashr", dividend, power.type.bits - 1)
        rounded = out.binary("add", dividend, out.binary("and", sign, low))
    if op.endswith("rem"):
        return out.binary("sub", dividend, out.binary("and", rounded, out.binary("xor", low, -1)))
    places = out.splat(out.call(power.type, "@llvm.cttz", power, TRUE), out.width)
    return out.binary("ashr" if op[0] == "s" else "lshr", rounded, places)


def _through_doubles(out: VectorBuilder, op: str, dividend: Value, divisor: Value) -> Value:
    """Divide as doubles, which truncates to the exact answer for integers of up to 32 bits."""
    reals = [out.cast(f"{op[0]}itofp", value, out.wide(DOUBLE)) for value in (dividend, divisor)]
    quotient = out.cast(f"fpto{op[0]}i", out.binary("fdiv", *reals), dividend.type)
    if op.endswith("div"):
        return quotient
    return out.binary("sub", dividend, out.binary("mul", quotient, divisor))
