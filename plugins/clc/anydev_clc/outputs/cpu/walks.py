"""Finds the kernels whose neighbours in memory lie along y or z, as in `a[x * width + y]`."""

from __future__ import annotations

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction, address_terms
from anydev_clc.ir.types import LOCAL
from anydev_clc.outputs.cpu.context import LOCAL_ID

_FAR = 1 << 40
_NEAR = 4
"""The longest step, in values, that still counts as a walk along memory."""


def contiguous_axis(flow: Flow, only_local: bool) -> int:
    """The axis along which a kernel walks memory if it never does along x, or else 0.

    This is an estimate, and decides only the speed.
    """
    kernel = flow.function
    used = kernel.used_names()
    if not (later := [axis for axis in (1, 2) if LOCAL_ID[axis].name in used]):
        return 0
    code = list(kernel.instructions(flow.order))
    accesses = [each for each in code if each.plain_access]
    if only_local:
        accesses = [each for each in accesses if each.operands[-1].type.space == LOCAL]

    def steps_along(axis: int) -> list[float]:
        steps = _steps(code, axis)
        return [steps.get(i.operands[-1].name, 0) / max(i.accessed.size, 1) for i in accesses]

    across = steps_along(0)
    if any(0 < step <= _NEAR for step in across):
        return 0
    for axis in later:
        if any(x and 0 < step <= _NEAR for x, step in zip(across, steps_along(axis), strict=True)):
            return axis
    return 0


def _steps(code: list[Instruction], axis: int) -> dict[str, int]:
    """Roughly how much each value that depends on a local id grows with it."""
    steps = {LOCAL_ID[axis].name: 1}
    for each in code:
        if each.name and any(value.name in steps for value in each.operands):
            steps[each.name] = min(_step(each, steps), _FAR)
    return steps


def _step(each: Instruction, steps: dict[str, int]) -> int:
    step, number = max(steps.get(v.name, 0) for v in each.operands), each.operands[-1].integer
    if each.op == "getelementptr":
        terms = (steps.get(index.name, 0) * size for index, size in address_terms(each)[1])
        return max([steps.get(each.operands[0].name, 0), *terms])
    if each.op in ("mul", "shl"):
        return (
            _FAR
            if number is None
            else step * (abs(number) if each.op == "mul" else 1 << number % 64)
        )
    if each.op in ("lshr", "ashr") and number and step < _FAR:
        return max(step >> number % 64, 1)
    return step if each.pure or each.op == "phi" else _FAR
