"""Works out each value's shape: how it changes from one work-item to the next."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from anydev_clc.ir.builder import wrap
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import DIVISIONS, Instruction, address_terms
from anydev_clc.ir.types import WORD_BITS, Value
from anydev_clc.outputs.cpu.schedule import Layout, Schedule

STRIDE_HINT = "@anydev.stride."
"""The prefix of functions that return their first argument. The second guesses its stride."""


class Shape(NamedTuple):
    """A value that grows by `stride` from lane to lane, or arbitrarily if that is None.

    Attributes:
        guarded: The stride is only likely, and must be confirmed at run time before it is used.
        check: How this very instruction confirms it: by the first lane's `range`, by its
            distance from a clamp's `limit`, by comparing all `lanes`, or not at all,
            since it follows from its operands' strides.
    """

    stride: int | None
    guarded: bool = False
    check: Literal["range", "limit", "lanes", ""] = ""


UNIFORM, VARYING, CONSECUTIVE = Shape(0), Shape(None), Shape(1)
_CLAMPS = ("smin", "smax", "umin", "umax")
LONGEST_STRIDE = 1 << 16


class Shapes:
    """The shapes of a function's values, and the schedule that they imply.

    The function must be regular and in LCSSA form. Parameters not in `seeds` are uniform.
    `special` gives the shapes of the calls that it knows, from their operands' shapes.

    Attributes:
        scaled: For each value whose stride is known only at run time, the likeliest stride.
            It is empty until `find_strides` has run.
    """

    def __init__(
        self,
        flow: Flow,
        seeds: Mapping[str, Shape],
        special: Callable[[Instruction, list[Shape]], Shape | None] | None = None,
    ) -> None:
        self._special = special
        self.scaled: Mapping[str, int] = {}
        layout = Layout(flow)
        blocks = [flow.function.blocks[label] for label in layout.order]
        self._shapes = dict(seeds)
        self._unseen = {i.name for i in flow.function.instructions(layout.order)}
        self._starts = _loop_starts(flow)
        self.schedule = Schedule(layout, set())
        changed = True
        while changed:
            changed, divergent = False, set(self.schedule.divergent)
            for block in blocks:
                joined = block.label in self.schedule.joins
                for instruction in block.instructions:
                    changed |= bool(instruction.name) and self._update(instruction, joined)
                forks = len(flow.successors[block.label]) > 1
                if forks and self[block.terminator.operands[0]] != UNIFORM:
                    divergent.add(block.label)
            if divergent != self.schedule.divergent:
                changed, self.schedule = True, Schedule(layout, divergent)

    def __getitem__(self, value: Value) -> Shape:
        return self._shapes.get(value.name, UNIFORM)

    def _update(self, instruction: Instruction, joined: bool) -> bool:
        if instruction.op != "phi":
            shapes = [self[value] for value in instruction.operands]
            known = self._special(instruction, shapes) if self._special else None
            shape = known or _infer(instruction, shapes)
            if instruction.name in self._starts and _trims_a_window(instruction, shapes, shape):
                shape = Shape(0, True, "lanes")
        elif joined:
            shape = VARYING
        else:
            # Including its own earlier shape makes the iteration settle.
            inputs = (*instruction.operands, instruction.value)
            shape = _meet([self[value] for value in inputs if value.name not in self._unseen])
        self._unseen.discard(instruction.name)
        changed = self._shapes.get(instruction.name) != shape
        self._shapes[instruction.name] = shape
        return changed


def _loop_starts(flow: Flow) -> set[str]:
    """The values at which loops' variables start."""
    code = flow.function.instructions(flow.order)
    narrower = {i.name: i.operands[0].name for i in code if i.op in ("sext", "zext")}
    return {
        narrower.get(value.name, value.name)
        for header, body in flow.loops.items()
        for phi in flow.function.blocks[header].phis
        for value, label in zip(phi.operands, phi.labels, strict=True)
        if label not in body
    }


def _trims_a_window(start: Instruction, shapes: list[Shape], guess: Shape) -> bool:
    """Tell whether a loop's start is like `max(0, radius - x)`, which is 0 far from the edges."""
    chosen = start.op == "select" and guess.check == "lanes" and UNIFORM in shapes[1:]
    return chosen or (guess.check == "limit" and (guess.stride or 0) < 0)


def _meet(shapes: list[Shape]) -> Shape:
    if any(shape.stride is None or shape.stride != shapes[0].stride for shape in shapes):
        return VARYING
    return Shape(shapes[0].stride, any(shape.guarded for shape in shapes))


def _infer(instruction: Instruction, shapes: list[Shape]) -> Shape:
    if all(shape == UNIFORM for shape in shapes):
        return UNIFORM if instruction.pure or instruction.plain_access else VARYING
    if instruction.type.kind not in ("int", "pointer") or instruction.type.bits not in WORD_BITS:
        return VARYING
    if instruction.callee.startswith(STRIDE_HINT):
        return Shape(instruction.operands[1].integer, True, "lanes")
    if instruction.op == "select" and shapes[0] == UNIFORM and _meet(shapes[1:]) != VARYING:
        return _meet(shapes[1:])
    relevant = shapes[1:] if instruction.op == "select" else shapes
    strides = [shape.stride for shape in relevant if shape.stride is not None]
    if len(strides) < len(relevant):
        return VARYING
    if (stride := _exact_stride(instruction, strides)) is not None:
        stride = wrap(stride, instruction.type.bits)
        if not stride and any(strides) and instruction.type.bits > 32:
            return Shape(0, True, "lanes")  # A widened index may have wrapped after all.
        return Shape(stride, any(shape.guarded for shape in shapes))
    return _likely_shape(instruction, strides)


def _exact_stride(instruction: Instruction, strides: list[int]) -> int | None:
    op, operands = instruction.op, instruction.operands
    number = operands[-1].integer
    if op == "getelementptr":
        indexed = dict(zip(operands, strides, strict=True))
        terms = address_terms(instruction)[1]
        if any(indexed[index] and index.type.bits < 64 for index, _ in terms):
            return None
        return strides[0] + sum(indexed[index] * size for index, size in terms)
    if op == "add" or "disjoint" in instruction.flags:
        return sum(strides)
    if op == "sub":
        return strides[0] - strides[1]
    if op == "xor" and number == -1:
        return -strides[0]
    if op in ("mul", "shl") and number is not None:
        return strides[0] * (number if op == "mul" else 1 << number % 64)
    if op in ("trunc", "ptrtoint") or (op == "inttoptr" and operands[0].type.bits == 64):
        return strides[0]
    if op in ("mul", "shl", "sext", "zext") and not any(strides):
        return 0
    # A 32-bit signed index is taken not to wrap within one vector. If it did, a lane would have
    # to reach an element 2**31 places before its pointer.
    if is_signed_widening(instruction) and operands[0].type.bits == 32:
        return strides[0] if 0 < strides[0] <= LONGEST_STRIDE else None
    if op == "ashr" and number and number <= 32 and strides[0] % 2**32 == 0:  # The same, in i64.
        return strides[0] >> number if 0 < strides[0] >> 32 <= LONGEST_STRIDE else None
    return None


def is_signed_widening(instruction: Instruction) -> bool:
    return instruction.op == "sext" or (instruction.op == "zext" and "nneg" in instruction.flags)


def _likely_shape(instruction: Instruction, strides: list[int]) -> Shape:
    """Guess the shapes of clamped, wrapped and divided indices, which hold far from edges."""
    op, number = instruction.op, instruction.operands[-1].integer
    moving = {stride for stride in strides if stride}
    if op == "select" and strides[0] == -strides[1]:  # An index that is mirrored at an edge.
        moving = {abs(stride) for stride in moving}
    if len(moving) != 1 or abs(stride := moving.pop()) > LONGEST_STRIDE:
        return VARYING
    if op in ("sext", "zext"):
        return Shape(stride, True, "range")
    if instruction.intrinsic in _CLAMPS and instruction.type.bits <= 32 and not all(strides):
        return Shape(stride, True, "limit")
    if op == "select" or instruction.intrinsic in _CLAMPS or op == "freeze":
        return Shape(stride, True, "lanes")
    if all(strides):
        return VARYING
    if op == "and" and number is not None and number % 8 == 0:
        return Shape(0, True, "lanes")
    if op == "and" and number is not None and number > 0 and number & (number + 1) == 0:
        return Shape(stride, True, "range") if number >= 7 else VARYING
    if op in ("and", "or", "xor"):
        return Shape(stride, True, "lanes") if number is None or number % 8 == 0 else VARYING
    if op in ("lshr", "ashr") and strides[0]:
        if number is not None and stride % (1 << number % 64) == 0:
            return Shape(stride >> number % 64, True, "lanes")
        return Shape(0, True, "lanes") if number is None or number >= 3 else VARYING
    if op in DIVISIONS and strides[0] and (number is None or number >= 8):
        return Shape(0 if op.endswith("div") else stride, True, "lanes")
    return VARYING
