"""Prints the primitives that do not wait, and says why WGSL lacks the others."""

from __future__ import annotations

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.primitives import DIMS, FAULT, IMAGE_CALLS, IS_LOCAL, IS_PRIVATE, PRINTF
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.integers import Words
from anydev_clc.outputs.wgsl.objects import FIRST_LOCAL_TAG, FIRST_PRIVATE_TAG

ENTRY = """\
@compute @workgroup_size(BLOCK.x, BLOCK.y, BLOCK.z)
fn main(
  @builtin(workgroup_id) group: vec3<u32>,
  @builtin(local_invocation_id) item: vec3<u32>,
  @builtin(local_invocation_index) rank: u32,
) {"""

_NUMBERS = {DIMS: ["argument(1u)"]}
for _at, _axis in enumerate("xyz"):
    _NUMBERS |= {
        f"@anydev.tid.{_axis}": [f"item.{_axis}"],
        f"@anydev.ntid.{_axis}": [f"block().{_axis}"],
        f"@anydev.ctaid.{_axis}": [f"group.{_axis} + argument({2 + _at}u)"],
        f"@anydev.nctaid.{_axis}": [f"argument({5 + _at}u)"],
        f"@anydev.offset.{_axis}": [f"argument({8 + 2 * _at + high}u)" for high in range(2)],
    }


def lacking(call: Instruction) -> str:
    """Say why WGSL cannot make a call, or return nothing."""
    if call.callee == PRINTF:
        return "calls printf, which WGSL lacks. Write the values to a buffer."
    if call.callee == FAULT or call.intrinsic in ("trap", "debugtrap"):
        return (
            "may stop with a fault, as assert, a trap, recursion or a call through a pointer does, "
            "and WGSL cannot report one. Defining NDEBUG turns assert off."
        )
    if call.callee.startswith(IMAGE_CALLS):
        return "uses a texture or a surface, but wgpu devices have no images."
    return ""


def compute(body: Body, call: Instruction) -> Words | None:
    """Return the result of a primitive, or None if the call is something else."""
    code = body.code
    if call.callee in _NUMBERS:
        return [code.let(expression) for expression in _NUMBERS[call.callee]]
    if call.callee not in (IS_LOCAL, IS_PRIVATE):
        return None
    tag = body.one(call.operands[0])[1]
    private = code.less(FIRST_PRIVATE_TAG - 1, tag)
    if call.callee == IS_PRIVATE:
        return [private]
    return [code.both(code.less(FIRST_LOCAL_TAG - 1, tag), code.negate(private))]
