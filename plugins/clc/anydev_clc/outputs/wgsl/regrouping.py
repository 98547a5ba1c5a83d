"""Finds the results that a driver must not see through.

WGSL lets a driver treat floats as real numbers. It would turn `(a + b) - a` into `b`, which undoes
compensated sums, join the constants of `x * large * small`, and fuse any product into a sum.
Hiding a result costs an instruction, so sums and products in which nothing cancels stay open.

NVIDIA's also takes an infinity or NaN that it works out while compiling for undefined, and drops
the code that leads to it.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from anydev_clc.ir.data import bits_of, number_of
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import Value
from anydev_clc.outputs.wgsl.floats import BUILTIN

_CONSTANT = "constant"
_UNDONE_BY = {"fpext": ("fptrunc",), "fptosi": ("sitofp", "uitofp"), "fptoui": ("sitofp", "uitofp")}


@dataclass(frozen=True)
class _Step:
    """An instruction as the sum of `terms` and the product of `factors`, whatever their signs."""

    terms: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    subtracts: bool = False

    def shares_with(self, other: _Step) -> bool:
        """Tell whether the two have a term in common, or are constant multiples of one number."""
        alike = _CONSTANT in self.factors and set(self.factors) == set(other.factors)
        return alike or not set(self.terms).isdisjoint(other.terms)


def rounded_first(code: Sequence[Instruction]) -> set[str]:
    """Return the names of the results to hide. Each instruction follows those that it uses."""
    made = {each.name: each for each in code}
    uses = Counter(
        _unsigned(value, made) for each in code for value in each.operands if each.op != "fneg"
    )
    steps: dict[str, _Step] = {}
    delicate: set[str] = set()  # What is left where something cancels, and the sums with that.
    found: set[str] = set()
    for each in code:
        if not {"fast", "reassoc"}.isdisjoint(each.flags):
            continue
        if each.op in ("sitofp", "uitofp"):  # A driver knows more integers than LLVM does.
            found.add(each.name)
        first = made.get(each.operands[0].name) if each.operands else None
        if first and _undoes(each, first):
            found.add(first.name)
        if not (step := _step(each, made)):
            continue
        steps[each.name] = step
        inner = {name: steps[name] for name in step.terms if name in steps}
        sums = {name for name in inner if inner[name].terms}
        products = inner.keys() - sums
        reused = {name for name in products if uses[name] > 1}
        cancels = (
            step.subtracts or name in delicate or step.shares_with(inner[name]) for name in sums
        )
        if reused or any(cancels):
            delicate.add(each.name)
            found |= sums
        if "contract" not in each.flags:
            found |= reused if step.factors else products  # In `a * b + c * d` either may fuse.
        if _CONSTANT in step.factors:
            found |= {n for n in step.factors if n in steps and _joins_constant(steps[n])}
    return found


def hide_operands(kernel: Function) -> None:
    """Hide the operands that a driver may see through everywhere but in one instruction."""
    made = {each.name: each for each in kernel.instructions()}
    choices = {
        (each.operands[0].name, frozenset(value.name for value in each.operands[1:]))
        for each in made.values()
        if each.op == "select"
    }
    products = {_factors(each, made) for each in made.values() if each.op == "fmul"}

    def is_at_risk(each: Instruction) -> bool:
        if each.intrinsic == "fma":  # A driver might use the product that it has rounded already.
            return _factors(each, made) in products
        if each.op != "fcmp" or not {"fast", "nnan"}.isdisjoint(each.flags):
            return False
        # With NaN or infinity, `a < b ? a : b` is no minimum, `a - b >= 0` is not `a >= b`, and
        # `a * a >= 0` may be false.
        left, right = (value.name for value in each.operands)
        computed = left in made and _step(made[left], made) is not None
        return (each.name, frozenset((left, right))) in choices or (computed and right[0] != "%")

    for block in kernel.blocks.values():
        for each in [*filter(is_at_risk, block.instructions)]:
            value = each.operands[1]  # If either is a constant this is, and hiding it is free.
            hidden = _hidden(kernel, value)
            hidden.metadata, each.operands[1] = each.location, hidden.value
            block.instructions.insert(block.instructions.index(each), hidden)


def hide_infinities(module: Module, kernel: Function) -> None:
    """Hide each infinite or NaN constant that is chosen or stored. `Floats` hides the others."""

    def is_finite(scalar: Value) -> bool:
        bits = bits_of(scalar) if scalar.type.kind == "float" else None
        return bits is None or math.isfinite(number_of(scalar.type, bits))

    made: dict[Value, Instruction] = {}
    for each in (each for each in kernel.instructions() if each.op in ("select", "phi", "store")):
        for index, value in enumerate(each.operands):
            constant = value.name[0] != "%" and value.type.element.kind == "float"
            if constant and not all(map(is_finite, module.scalars(value))):
                each.operands[index] = made.setdefault(value, _hidden(kernel, value)).value
    kernel.entry.instructions[:0] = made.values()


def _hidden(kernel: Function, value: Value) -> Instruction:
    return Instruction("call", kernel.fresh(), value.type, [value], callee=f"{BUILTIN}hidden")


def _factors(each: Instruction, made: dict[str, Instruction]) -> frozenset[str]:
    return frozenset(_unsigned(value, made) for value in each.operands[:2])


def _undoes(each: Instruction, first: Instruction) -> bool:
    """Tell whether, among real numbers, an instruction would undo its first operand's."""
    if first.intrinsic == "sqrt" or first.callee == f"{BUILTIN}sqrt":
        return each.operands[1:2] == [first.value]
    return first.op in _UNDONE_BY.get(each.op, ())


def _joins_constant(step: _Step) -> bool:
    """Tell whether a driver would multiply this step's constant by another."""
    return _CONSTANT in (step.terms or step.factors)


def _unsigned(value: Value, made: dict[str, Instruction]) -> str:
    """Name an operand, or what it is the negation of."""
    if value.name in made and made[value.name].op == "fneg":
        return _unsigned(made[value.name].operands[0], made)
    return value.name if value.name[0] == "%" else _CONSTANT


def _step(each: Instruction, made: dict[str, Instruction]) -> _Step | None:
    fused = each.op == "call" and each.intrinsic in ("fma", "fmuladd")
    if not fused and each.op not in ("fadd", "fsub", "fmul"):
        return None
    names = [_unsigned(value, made) for value in each.operands]
    negated = [value.name in made and made[value.name].op == "fneg" for value in each.operands]
    if fused:
        return _Step((names[2],), (names[0], names[1]), negated[2])
    if each.op == "fmul":
        return _Step(factors=(*names,))
    return _Step((*names,), subtracts=each.op == "fsub" or any(negated))
