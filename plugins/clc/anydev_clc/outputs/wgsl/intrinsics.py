"""LLVM's intrinsics on integers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from anydev_clc.outputs.wgsl.code import Word
from anydev_clc.outputs.wgsl.integers import Integers, Words
from anydev_clc.outputs.wgsl.packing import field, join

CHECKED = re.compile(r"([su])(add|sub|mul)\.(with\.overflow|sat)")
_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}


def apply(out: Integers, name: str, arguments: Sequence[Words]) -> Words | None:
    """Apply an intrinsic whose result has the type of its first operand. None if it is unknown."""
    code, first = out.code, arguments[0]
    if name in _EXTREMES:
        return out.select(out.compare(_EXTREMES[name], *arguments), *arguments)
    if name == "abs":
        return out.negate_if(out.is_negative(first), first)
    if name == "expect":
        return first
    if name in ("ctpop", "ctlz", "cttz"):
        return [_count(out, name, first), *out.constant(0)[1:]]
    if name == "bswap":
        return join(code, [field(code, first, at, 8) for at in range(out.bits - 8, -1, -8)], 8)
    if name == "bitreverse":
        words: Words = [code.call("reverseBits", word) for word in reversed(first)]
        return field(code, words, -out.bits % 32, out.bits)
    if name in ("fshl", "fshr"):
        return _funnel(out, name, *arguments)
    if (match := CHECKED.fullmatch(name)) and match[3] == "sat":
        result, overflows = checked(out, match[1], match[2], *arguments)
        limit = out.constant(-(match[2] == "add"))
        if match[1] == "s":
            least = 1 << out.bits - 1
            limit = out.select(out.is_negative(first), out.constant(least), out.constant(least - 1))
        return out.select(overflows, limit, result)
    return None


def checked(out: Integers, sign: str, op: str, left: Words, right: Words) -> tuple[Words, Word]:
    """Add, subtract or multiply, and tell whether the result overflows."""
    wide = Integers(out.code, 2 * out.bits if op == "mul" else out.bits + 1)

    def widen(words: Words) -> Words:
        return wide.cut(out.extended(words, wide.count) if sign == "s" else words)

    exact = wide.binary(op, widen(left), widen(right))
    result = out.cut(exact)
    return result, wide.compare("ne", exact, widen(result))


def _count(out: Integers, name: str, words: Words) -> Word:
    code, spare = out.code, -out.bits % 32
    total: Word = 0
    if name == "ctpop":
        for word in words:
            total = code.binary(total, "+", code.call("countOneBits", word))
        return total
    function = "countLeadingZeros" if name == "ctlz" else "countTrailingZeros"
    for word in words if name == "ctlz" else words[::-1]:
        # Some drivers count wrongly in a word of zeros.
        total = code.select(
            code.equal(word, 0), code.binary(total, "+", 32), code.call(function, word)
        )
    return code.binary(total, "-", spare) if name == "ctlz" else code.call("min", total, out.bits)


def _funnel(out: Integers, name: str, high: Words, low: Words, count: Words) -> Words:
    """Shift in two steps, since neither may be by the whole width."""
    places = out.binary("urem", count, out.constant(out.bits))[0]
    if out.bits.bit_count() == 1:
        places = out.code.binary(count[0], "&", out.bits - 1)
    rest = out.code.binary(out.bits - 1, "-", places)
    if name == "fshl":
        parts = out.shift("shl", high, places), out.shift("lshr", out.shift("lshr", low, 1), rest)
    else:
        parts = out.shift("shl", out.shift("shl", high, 1), rest), out.shift("lshr", low, places)
    return out.binary("or", *parts)
