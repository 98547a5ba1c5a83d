"""Computes the step from lane to lane of each value that `strides` found to be scaled."""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.builder import constant, constants
from anydev_clc.ir.model import Instruction, address_terms
from anydev_clc.ir.types import I32, I64, TRUE, Type, Value
from anydev_clc.outputs.cpu.lanes import Lanes, VectorBuilder
from anydev_clc.outputs.cpu.shapes import LONGEST_STRIDE, is_signed_widening
from anydev_clc.outputs.cpu.strides import LARGEST_ELEMENT, is_linear, unit_of

_DEEPEST = 8


def step_type(kind: Type) -> Type:
    return I64 if kind.kind == "pointer" else kind


def step_of(out: VectorBuilder, value: Value) -> Value:
    """What each lane adds to the one before, modulo the type's range, where its guard holds."""
    found = out.values.get(value.name)
    if isinstance(found, Lanes) and found.step:
        return found.step
    return constant(step_type(value.type), out.shapes[value].stride or 0)


def with_step(out: VectorBuilder, instruction: Instruction, parts: Sequence[Value]) -> Lanes:
    """A scaled value whose lanes are `parts`."""
    if not is_linear(out.shapes, instruction):
        return measured(out, parts)
    op, operands = instruction.op, instruction.operands
    # Lane 0 may be inactive, so the promises that flags make about the others may not hold for it.
    op = "add" if "disjoint" in instruction.flags else op
    op = "sext" if is_signed_widening(instruction) else op
    firsts, steps = [out.first(v) for v in operands], [step_of(out, v) for v in operands]
    holds = TRUE
    if op in ("add", "sub"):
        step = out.binary(op, *steps)
    elif op in ("mul", "shl"):
        fixed = int(out.shapes[operands[1]].stride == 0)
        step = out.binary(op, steps[1 - fixed], firsts[fixed])
    elif op == "getelementptr":
        step = steps[0]
        for index, size in address_terms(instruction)[1]:
            step = out.binary("add", step, out.binary("mul", step_of(out, index), size))
    elif op in ("sext", "zext"):
        step = out.cast("sext", steps[0], instruction.type)
        rising = op == "sext" and out.shapes.scaled[instruction.name] > 0
        if rising and operands[0].type is I32 and _cannot_overflow(out, operands[0]):
            holds = is_within(out, steps[0], LONGEST_STRIDE)  # As for a constant, in `shapes`.
        else:
            holds = _widens_evenly(out, op, firsts[0], steps[0])
    elif op == "and":
        step, holds = steps[0], _masks_evenly(out, firsts[0], steps[0], int(operands[1].name))
    elif unit := unit_of(instruction):
        step = out.binary("sdiv", steps[0], unit)
        holds = _divides_evenly(out, op, firsts[0], steps[0], unit)
    else:
        step = out.cast("trunc", steps[0], step_type(instruction.type))
    first, guard = out.copy(instruction, firsts, op=op, flags=()), out.guard(*operands)
    return Lanes(parts, first, guard if holds == TRUE else out.both(guard, holds), step)


def is_within(out: VectorBuilder, step: Value, most: int) -> Value:
    """Whether a step is no longer than `most`, in either direction."""
    return out.compare("ule", out.binary("add", step, most), 2 * most)


def _last(out: VectorBuilder, first: Value, step: Value) -> Value:
    return out.binary("add", first, out.binary("mul", step, out.width - 1))


def _cannot_overflow(out: VectorBuilder, index: Value, depth: int = _DEEPEST) -> bool:
    """Tell whether the language forbids a signed index to wrap, in the lanes that are active."""
    if index.name not in out.shapes.scaled:
        return True
    made = out.definitions[index.name]
    inner = (_cannot_overflow(out, value, depth - 1) for value in made.operands)
    return depth > 0 and made.op != "trunc" and "nsw" in made.flags and all(inner)


def _widens_evenly(out: VectorBuilder, op: str, first: Value, step: Value) -> Value:
    """Whether an index does not wrap between the first lane and the last."""
    count = 1 << step.type.bits
    last = _last(out, out.cast(op, first, I64), out.cast("sext", step, I64))
    return out.compare("ult", out.binary("add", last, count // 2 if op == "sext" else 0), count)


def _masks_evenly(out: VectorBuilder, first: Value, step: Value, mask: int) -> Value:
    """Whether all lanes have the same bits outside a mask, which `unit_of` has accepted."""
    ones = mask | (LARGEST_ELEMENT - 1)
    low = out.compare("eq", out.binary("and", step, (1 << (ones ^ mask).bit_length()) - 1), 0)
    if ones == -1:
        return low
    inside = out.compare("ule", _last(out, out.binary("and", first, ones), step), ones)
    return out.both(out.both(low, is_within(out, step, LONGEST_STRIDE)), inside)


def _divides_evenly(out: VectorBuilder, op: str, first: Value, step: Value, unit: int) -> Value:
    """Whether an index moves by whole units and does not wrap."""
    whole = out.compare("eq", out.binary("srem", step, unit), 0)
    if op == "sdiv":  # It rounds one way below zero, and the other way above.
        whole = out.both(whole, out.compare("eq", out.binary("srem", first, unit), 0))
    short = is_within(out, step, (1 << step.type.bits - 2) // out.width)
    falls = out.compare("slt" if op in ("sdiv", "ashr") else "ult", _last(out, first, step), first)
    return out.both(out.both(short, whole), out.compare("eq", falls, out.compare("slt", step, 0)))


def measured(out: VectorBuilder, parts: Sequence[Value]) -> Lanes:
    """Take the step from the first two lanes, and compare the others. It works for any value."""
    kind = parts[0].type.element
    number = step_type(kind)
    lanes = out.cast("ptrtoint", out.freeze(parts[0]), out.wide(number))
    first = out.extract(lanes, 0)
    step = out.binary("sub", out.extract(lanes, 1), first)
    ramp = out.binary("mul", out.splat(step, out.width), constants(number, range(out.width)))
    strays = out.compare("ne", lanes, out.binary("add", out.splat(first, out.width), ramp))
    guard = out.compare("eq", out.bits(out.binary("and", out.mask, strays)), 0)
    return Lanes(parts, out.cast("inttoptr", first, kind), guard, step)


def computed_again(out: VectorBuilder, value: Value, depth: int = _DEEPEST) -> Value:
    """A scaled value's lanes, for rare code. LLVM would otherwise compute them on every path."""
    made = out.definitions.get(value.name)
    if not (made and depth and value.name in out.shapes.scaled and is_linear(out.shapes, made)):
        return out.parts(value)[0]
    if made.op == "phi":
        return out.parts(value)[0]
    mixed = made.op == "getelementptr"
    operands = [
        out.first(v) if mixed and out.is_uniform(v) else computed_again(out, v, depth - 1)
        for v in made.operands
    ]
    return out.copy(made, operands, type=out.wide(made.type), flags=())
