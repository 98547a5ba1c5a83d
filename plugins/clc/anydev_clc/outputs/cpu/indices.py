"""Recognises the usual index expressions, however the optimiser has arranged their terms."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import Value
from anydev_clc.outputs.cpu.context import GROUP_ID, LOCAL_ID, LOCAL_SIZE

Polynomial = dict[tuple[str, ...], int]
"""The coefficient of each product of values, whose names are sorted."""

_REGISTERS = {value.name for value in (*LOCAL_ID, *LOCAL_SIZE, *GROUP_ID)}
_MOST_TERMS = 16


def product(*values: Value) -> tuple[str, ...]:
    return tuple(sorted(value.name for value in values))


def _sum(terms: Iterable[tuple[tuple[str, ...], int]]) -> Polynomial:
    total: Counter[tuple[str, ...]] = Counter()
    for factors, coefficient in terms:
        total[tuple(sorted(factors))] += coefficient
    return {factors: coefficient for factors, coefficient in total.items() if coefficient}


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    pairs = itertools.product(left.items(), right.items())
    return _sum((first + second, a * b) for (first, a), (second, b) in pairs)


def _polynomial(value: Value, known: dict[str, Polynomial]) -> Polynomial:
    if value.integer is not None:
        return {(): value.integer}
    return known.get(value.name, {(value.name,): 1})


def expand(instruction: Instruction, known: dict[str, Polynomial]) -> Polynomial | None:
    """An integer as a polynomial, modulo its width. A value that is not `known` is a variable."""
    op, operands = instruction.op, instruction.operands
    if instruction.type.kind != "int" or op not in ("add", "sub", "mul", "shl", "zext", "trunc"):
        return None
    if op == "zext":  # Anything else may have wrapped.
        return {(operands[0].name,): 1} if operands[0].name in _REGISTERS else None
    left, *rest = (_polynomial(value, known) for value in operands)
    if op == "trunc":
        return left
    if op == "shl":
        places = operands[1].integer
        return None if places is None else _times(left, {(): 1 << places % 64})
    if op == "mul":
        found = _times(left, rest[0])
    else:
        found = _sum([*left.items(), *_times(rest[0], {(): 1 if op == "add" else -1}).items()])
    return found if len(found) <= _MOST_TERMS else None


def reads_only_global_x(flow: Flow) -> bool:
    """Tell whether a kernel uses its ids along x only as `group * size + local`.

    It then cannot tell if groups side by side run as one.
    """
    return _reads_only_the_sum(flow, LOCAL_ID[0], LOCAL_SIZE[0], GROUP_ID[0])


def linear_axes(flow: Flow) -> int:
    """Count the axes, from x on, whose local ids a kernel uses only in their linear id.

    It cannot tell if the work-items along those axes run as one row.
    """
    used = flow.function.used_names()
    for axis in (1, 2):
        inner, size, outer = LOCAL_ID[axis - 1], LOCAL_SIZE[axis - 1], LOCAL_ID[axis]
        if not ({outer.name, size.name} <= used and _reads_only_the_sum(flow, inner, size, outer)):
            return axis
    return 3


def _reads_only_the_sum(flow: Flow, inner: Value, size: Value, outer: Value) -> bool:
    """Tell whether a kernel uses two ids only as `outer * size + inner`."""
    known: dict[str, Polynomial] = {}
    telling = {inner.name, outer.name}
    shifts = {
        inner.name: {product(inner): 1, product(size): 1},
        outer.name: {product(outer): 1, (): -1},
    }
    for each in flow.function.instructions(flow.order):
        involved = any(v.name in known or v.name in _REGISTERS for v in each.operands)
        if involved and (found := expand(each, known)) is not None:
            if _substituted(found, shifts) != found:
                telling.add(each.name)
            if each.name in telling or all(map(_REGISTERS.issuperset, found)):
                known[each.name] = found
        elif any(value.name in telling for value in each.operands):
            return False
    # A loop's phi comes before the value that it takes from the loop's end.
    phis = (phi for header in flow.order for phi in flow.function.blocks[header].phis)
    return not any(value.name in telling for phi in phis for value in phi.operands)


def _substituted(polynomial: Polynomial, replacements: dict[str, Polynomial]) -> Polynomial:
    terms: list[tuple[tuple[str, ...], int]] = []
    for factors, coefficient in polynomial.items():
        term: Polynomial = {(): coefficient}
        for name in factors:
            term = _times(term, replacements.get(name, {(name,): 1}))
        terms += term.items()
    return _sum(terms)
