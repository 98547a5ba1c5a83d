"""Prints calls of the driver's builtins, and of the primitives at which no thread waits."""

from __future__ import annotations

import re

from anydev_clc.ir.model import Instruction, readable
from anydev_clc.ir.primitives import DIMS, FAULT, IMAGE_CALLS, IS_LOCAL, IS_PRIVATE, PRINTF
from anydev_clc.ir.provenance import PRIVATE
from anydev_clc.ir.types import FLOAT, LOCAL, VOID, Value
from anydev_clc.library import mangling
from anydev_clc.outputs.opencl.arithmetic import real, rounded_correctly, set_real
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.images import print_image_call
from anydev_clc.outputs.opencl.printing import choices, constant_string, print_printf
from anydev_clc.outputs.opencl.spelling import SPACES, stored_type

_REGISTER = re.compile(r"@anydev\.(\w+)\.([xyz])")
_QUERIES = {
    **{"tid": "get_local_id", "ntid": "get_local_size", "ctaid": "get_group_id"},
    **{"nctaid": "get_num_groups", "offset": "get_global_offset"},
}
_SPACE_TESTS = {IS_LOCAL: LOCAL, IS_PRIVATE: PRIVATE}


def print_call(body: Body, call: Instruction) -> None:
    if register := _REGISTER.fullmatch(call.callee):
        body.set(call.value, f"{_QUERIES[register[1]]}({'xyz'.index(register[2])})")
    elif call.callee == DIMS:
        body.set(call.value, "get_work_dim()")
    elif call.callee in _SPACE_TESTS:
        body.set(call.value, body.points_into(call.operands[0], _SPACE_TESTS[call.callee]))
    elif call.callee == PRINTF:
        print_printf(body, call)
    elif call.callee == FAULT:
        _print_fault(body, call.operands[0])
    elif call.callee.startswith(IMAGE_CALLS):
        print_image_call(body, call)
    elif symbol := body.unit.functions.get(call.callee):
        arguments = (body.text(part) for value in call.operands for part in body.parts(value))
        result = body.temporary(f"{symbol}_result", f"{symbol}({', '.join(arguments)})")
        for index, part in enumerate(body.parts(call.value) if call.name else ()):
            body.set(part, f"{result}.at{index}")
    elif call.callee[0] != "@":
        raise body.refuse("calls a function through a pointer, which OpenCL devices cannot.")
    elif signature := mangling.demangle(readable(call.callee)):
        _print_builtin(body, call, signature)
    else:
        raise body.refuse(f"calls {readable(call.callee)}, which is declared but not defined.")


def global_id(body: Body, total: Instruction) -> str:
    """`blockIdx.x * blockDim.x + threadIdx.x` as the one call that drivers know, or else ""."""

    def callee(value: Value) -> str:
        return call.callee if (call := body.maker(value, "call")) else ""

    for first, second in (total.operands, total.operands[::-1]):
        if callee(first).startswith("@anydev.tid.") and (product := body.maker(second, "mul")):
            axis = callee(first)[-1]
            if {*map(callee, product.operands)} == {
                f"@anydev.ctaid.{axis}",
                f"@anydev.ntid.{axis}",
            }:
                return f"get_global_id({'xyz'.index(axis)})"
    return ""


def _print_fault(body: Body, message: Value) -> None:
    """Record a fault. The optimiser may have joined several calls, with a phi of their messages."""
    messages = body.hidden.setdefault("global uint* record, uint first", ["faults", []])[1]
    number = ""
    for value in choices(body, message):
        text = (constant_string(body, value) or b"the kernel failed").decode(errors="replace")
        messages += [text] * (text not in messages)
        index = messages.index(text)
        same = f"{body.number(message)} == {body.number(value)}" if number else ""
        number = f"{same} ? {index} : {number}" if number else str(index)
    body.do(f"{body.unit.helper('fault')}(record, first + ({number}));")


def _print_builtin(body: Body, call: Instruction, signature: mangling.Signature) -> None:
    pairs = [*zip(call.operands, signature.parameters, strict=True)]

    def write(space: int = PRIVATE, pointer: str = "") -> None:
        arguments = [
            f"({kind.qualifiers}{SPACES[space]} {kind.value}*){pointer}"
            if kind.pointer
            else _argument(body, value, kind)
            for value, kind in pairs
        ]
        _set_result(body, call, _expression(body, call, signature.name, arguments))

    if pointers := [value for value, kind in pairs if kind.pointer]:
        body.through(pointers[0], write)
    else:
        write()


def _argument(body: Body, value: Value, kind: mangling.Type) -> str:
    element = "float" if kind.element == "half" else kind.element
    scalars = (f"({element}){real(body, part)}" for part in body.parts(value))
    return f"({element}{kind.width})({', '.join(scalars)})" if kind.width > 1 else next(scalars)


def _expression(body: Body, call: Instruction, name: str, arguments: list[str]) -> str:
    if name == "sqrt" and call.type is FLOAT:
        return rounded_correctly(body, FLOAT, name, *arguments)
    if name == "ctz":  # It came with OpenCL C 2.0.
        word = stored_type(call.type)
        return f"popcount(({word})(~{arguments[0]} & (({word}){arguments[0]} - 1U)))"
    return f"{name}({', '.join(arguments)})"


def _set_result(body: Body, call: Instruction, text: str) -> None:
    if call.type is VOID:
        body.do(f"{text};")
    elif call.type.kind == "vector":
        kind = f"{stored_type(call.type.element)}{call.type.length}"
        whole = body.temporary(kind, f"as_{kind}({text})")
        for lane, part in enumerate(body.parts(call.value)):
            body.set(part, f"{whole}.s{lane:x}")
    else:
        set_real(body, call.value, text)
