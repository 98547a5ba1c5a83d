"""Picks an element of a short vector by an index that differs among work-items.

Sorting networks build the masks of `shuffle` from comparisons, so that each index has only two
possible values. One select then does the work of a comparison and a select for every element.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from anydev_clc.ir.builder import wrap
from anydev_clc.ir.types import I1, Value
from anydev_clc.outputs.cpu.lanes import VectorBuilder

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": lambda number, places: number << places % 64,
}
_MOST_BITS = 3
_DEEPEST = 12

Bit = tuple[Value, int]
"""The lowest bit of one element of a value."""


class _Formula(NamedTuple):
    """An integer that follows from a few bits."""

    bits: frozenset[Bit]
    evaluate: Callable[[dict[Bit, int]], int]


def pick(out: VectorBuilder, items: Sequence[Value], index: Value) -> Value:
    """For each lane, the one of `items` that its index names."""
    formula = _formula(out, index, 0, _DEEPEST)
    if formula and len(formula.bits) <= _MOST_BITS:
        bits = sorted(formula.bits, key=lambda bit: (bit[0].name, bit[1]))
        cases = itertools.product((0, 1), repeat=len(bits))
        table = [formula.evaluate(dict(zip(bits, case, strict=True))) for case in cases]
        tests = [_is_odd(out, out.parts(value)[element]) for value, element in bits]
        return _choose(out, tests, [items[number % len(items)] for number in table])
    (indices,) = out.parts(index)
    places = range((len(items) - 1).bit_length())
    tests = [out.compare("ne", out.binary("and", indices, 1 << n), 0) for n in reversed(places)]
    return _choose(out, tests, [items[n % len(items)] for n in range(1 << len(tests))])


def _is_odd(out: VectorBuilder, numbers: Value) -> Value:
    return out.cast("trunc", numbers, out.wide(I1))


def _choose(out: VectorBuilder, tests: Sequence[Value], table: Sequence[Value]) -> Value:
    """Look up a table, in which the first test picks a half."""
    if len(set(table)) == 1:
        return table[0]
    low, high = table[: len(table) // 2], table[len(table) // 2 :]
    if low == high:
        return _choose(out, tests[1:], low)
    if len(tests) > 1 and high == [*low[len(low) // 2 :], *low[: len(low) // 2]]:
        return _choose(out, [out.binary("xor", *tests[:2]), *tests[2:]], low)
    return out.select(tests[0], _choose(out, tests[1:], high), _choose(out, tests[1:], low))


def _formula(out: VectorBuilder, value: Value, element: int, depth: int) -> _Formula | None:
    if value.name[0] != "%":
        number = _number(out, value, element)
        return None if number is None else _Formula(frozenset(), lambda _: number)
    lowest = _Formula(frozenset([(value, element)]), lambda case: case[value, element])
    if value.type.element is I1:
        return lowest
    if not depth or not (made := out.definitions.get(value.name)):
        return None
    op, operands = made.op, made.operands
    inner = functools.partial(_formula, out, depth=depth - 1)
    if op in ("extractelement", "insertelement", "shufflevector"):
        source = _source(out, op, operands, element)
        return inner(*source) if source else None
    if op in ("sext", "zext", "trunc"):
        old, signed = operands[0].type.element.bits, op == "sext"
        return _apply(lambda n: wrap(n, old) if signed else n % 2**old, inner(operands[0], element))
    if op not in _OPERATORS or not (right := inner(operands[1], element)):
        return None
    if op == "and" and not right.bits and right.evaluate({}) == 1:
        return lowest
    found = _apply(_OPERATORS[op], inner(operands[0], element), right)
    return _apply(lambda n: n % 2**value.type.element.bits, found)


def _number(out: VectorBuilder, constant: Value, element: int) -> int | None:
    scalar = out.module.scalars(constant)[element]
    return 0 if scalar.name == "zeroinitializer" else scalar.integer


def _source(out: VectorBuilder, op: str, operands: Sequence[Value], element: int) -> Bit | None:
    """The value and element that an instruction copies to one element of its result."""
    whole = operands[0]
    if op == "shufflevector":
        place, length = _number(out, operands[2], element), whole.type.length
        return None if place is None else (operands[place >= length], place % length)
    place = operands[-1].integer
    if place is None or not 0 <= place < whole.type.length:
        return None
    if op == "extractelement":
        return whole, place
    return (operands[1], 0) if place == element else (whole, element)


def _apply(function: Callable[..., int], *operands: _Formula | None) -> _Formula | None:
    known = [each for each in operands if each]
    if len(known) < len(operands):
        return None
    bits = frozenset().union(*(each.bits for each in known))
    return _Formula(bits, lambda case: function(*(each.evaluate(case) for each in known)))
