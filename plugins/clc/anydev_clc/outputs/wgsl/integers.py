"""Integers of any width, as words. The low word comes first, and bits past the width are zero.

The high word of an index is never read, so it is dropped with all that only leads to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from anydev_clc.outputs.wgsl.code import ONES, Code, Word

Words = list[Word]

_BITWISE = {"and": "&", "or": "|", "xor": "^"}


def word_count(bits: int) -> int:
    return -(-bits // 32)


def words_of(number: int, bits: int) -> Words:
    number %= 1 << bits
    return [number >> 32 * index & ONES for index in range(word_count(bits))]


class Integers:
    """Writes arithmetic on integers of one width."""

    def __init__(self, code: Code, bits: int) -> None:
        self.code, self.bits = code, bits
        self.count, self._spare = word_count(bits), -bits % 32

    def constant(self, number: int) -> Words:
        return words_of(number, self.bits)

    def cut(self, words: Sequence[Word]) -> Words:
        """Make an integer of this width from the low bits of any other."""
        *low, high = [*words, *[0] * self.count][: self.count]
        return [*low, self.code.binary(high, "&", ONES >> self._spare)]

    def extended(self, words: Words, count: int = 0) -> Words:
        """Fill the last word with the sign, and as many more as make `count`."""
        code = self.code
        high = code.shift_signed(code.binary(words[-1], "<<", self._spare), self._spare)
        return [*words[:-1], high] + [code.shift_signed(high, 31)] * (count - self.count)

    def select(self, condition: Word, chosen: Words, other: Words) -> Words:
        return [self.code.select(condition, *pair) for pair in zip(chosen, other, strict=True)]

    def is_negative(self, words: Words) -> Word:
        return self.code.less(self.extended(words)[-1], 0, signed=True)

    def negate_if(self, condition: Word, words: Words) -> Words:
        return self.select(condition, self.subtract(self.constant(0), words), words)

    def binary(self, op: str, left: Words, right: Words) -> Words:
        """Apply one of LLVM's operations. Division takes at most 64 bits."""
        if op in _BITWISE:
            return [self.code.binary(a, _BITWISE[op], b) for a, b in zip(left, right, strict=True)]
        if op in ("shl", "lshr", "ashr"):
            return self.shift(op, left, right[0])
        if op in ("udiv", "urem"):
            return self._divide(left, right)[op == "urem"]
        if op in ("sdiv", "srem"):
            return self._divide_signed(left, right)[op == "srem"]
        return {"add": self.add, "sub": self.subtract, "mul": self.multiply}[op](left, right)

    def add(self, left: Words, right: Words) -> Words:
        code, total = self.code, []
        carry: Word = False
        for a, b in zip(left, right, strict=True):
            partial = code.binary(a, "+", b)
            total.append(code.binary(partial, "+", code.number(carry)))
            overflows = False if 0 in (a, b) else code.less(partial, a)
            carry = code.either(overflows, code.less(total[-1], partial))
        return self.cut(total)

    def subtract(self, left: Words, right: Words) -> Words:
        code, rest = self.code, []
        borrow: Word = False
        for a, b in zip(left, right, strict=True):
            partial, taken = code.binary(a, "-", b), code.number(borrow)
            rest.append(code.binary(partial, "-", taken))
            borrow = code.either(code.less(a, b), code.less(partial, taken))
        return self.cut(rest)

    def multiply(self, left: Words, right: Words) -> Words:
        total = self.constant(0)
        for i, a in enumerate(left):
            for j, b in enumerate(right[: self.count - i]):
                high = 0 if {a, b} & {0, 1} else self.code.call("multiply_high", a, b)
                product = [*[0] * (i + j), self.code.binary(a, "*", b), high, *[0] * self.count]
                total = self.add(total, product[: self.count])
        return total

    def _divide(self, left: Words, right: Words) -> tuple[Words, Words]:
        code = self.code
        if any(word != 0 for word in left[1:] + right[1:]):
            both = code.components(code.call("divide_wide", *left, *right, kind="vec4<u32>"), 4)
            return both[:2], both[2:]
        quotient, rest = (code.binary(left[0], op, right[0]) for op in "/%")
        return [quotient, *left[1:]], [rest, *left[1:]]

    def _divide_signed(self, left: Words, right: Words) -> tuple[Words, Words]:
        """Divide without signs, since OpenGL's `%` is undefined for negative numbers."""
        signs = self.is_negative(left), self.is_negative(right)
        quotient, rest = self._divide(*map(self.negate_if, signs, (left, right)))
        return self.negate_if(self.code.differ(*signs), quotient), self.negate_if(signs[0], rest)

    def shift(self, op: str, words: Words, count: Word) -> Words:
        code = self.code
        fill: Word = 0
        if op == "ashr":
            *words, fill = self.extended(words, self.count + 1)
        # Reversed, the words move towards the start in a shift to the left too.
        towards, back = ("<<", ">>") if op == "shl" else (">>", "<<")
        words = words[::-1] if op == "shl" else words
        for power in range((self.count - 1).bit_length()):
            moved = (words + [fill] * (1 << power))[1 << power :]
            words = self.select(code.equal(code.binary(count, "&", 32 << power), 0), words, moved)
        within = code.binary(count, "&", 31) if self.count > 1 else count
        shifted = []
        for word, following in pairwise(words):
            if isinstance(within, int):
                carried = code.binary(following, back, 32 - within) if within else 0
            else:  # WGSL cannot shift by 32 at once.
                rest = code.binary(31, "-", within)
                carried = code.binary(code.binary(following, back, 1), back, rest)
            shifted.append(code.binary(code.binary(word, towards, within), "|", carried))
        if op == "ashr":
            return self.cut([*shifted, code.shift_signed(words[-1], within)])
        shifted.append(code.binary(words[-1], towards, within))
        return self.cut(shifted[::-1]) if op == "shl" else shifted

    def compare(self, predicate: str, left: Words, right: Words) -> Word:
        code = self.code
        if predicate in ("eq", "ne"):
            same: Word = True
            for a, b in zip(left, right, strict=True):
                same = code.both(same, code.equal(a, b))
            return same if predicate == "eq" else code.negate(same)
        signed = predicate[0] == "s"
        if signed:
            left, right = self.extended(left), self.extended(right)
        if predicate[1:] in ("gt", "le"):
            left, right = right, left
        less: Word = False
        for index, (a, b) in enumerate(zip(left, right, strict=True)):
            here = code.less(a, b, signed and index == self.count - 1)
            less = code.either(here, code.both(less, code.equal(a, b)))
        return less if predicate[2] == "t" else code.negate(less)
