"""Prints the functions that are too large to inline, if they only compute numbers from numbers.

Any other function must be inlined, so that its pointers have address spaces.
"""

from __future__ import annotations

import re

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module
from anydev_clc.ir.provenance import Provenance
from anydev_clc.ir.types import CONSTANT, VOID, Value
from anydev_clc.outputs.opencl.blocks import print_block
from anydev_clc.outputs.opencl.body import Body
from anydev_clc.outputs.opencl.preparing import copied_words, prepare
from anydev_clc.outputs.opencl.unit import Unit
from anydev_clc.outputs.opencl.variables import Variables

_MOST_COPIED_BYTES = 256
_NEEDS_INLINING = re.compile(r"inttoptr|ptrtoint|ptr null|@anydev\.")


def stands_alone(module: Module, variables: Variables, name: str) -> bool:
    """Tell whether an optimised function reaches no memory but its own, and constant tables."""
    function, text = module.function(name), module.definitions[name]
    kinds = [module.result(name)[1]]
    for value, passing in zip(function.parameters, function.passing, strict=True):
        kinds.append(copied_words(module, passing) or value.type)
    if function.variadic or _NEEDS_INLINING.search(text):
        return False
    if any(kind.size > _MOST_COPIED_BYTES for kind in kinds if kind is not VOID):
        return False
    kinds += (each.accessed for each in function.instructions() if each.op in ("load", "store"))
    used = [module.variables[n] for n in re.findall(f"@{NAME}", text) if n in module.variables]
    return all(scalar.kind != "pointer" for kind in kinds for scalar in kind.scalars) and all(
        variables.space_of(each) == CONSTANT and not variables.contents(each)[1] for each in used
    )


def print_function(unit: Unit, variables: Variables, name: str, shown: str) -> str:
    """Print a function that stands alone. It takes each scalar apart, and returns a struct."""
    module = unit.module
    function, result = module.function(name), module.result(name)[1]
    prepare(module, function, result)
    flow, used = Flow(function), module.variables_in(function)
    spaces = {each.value.name: CONSTANT for each in used}
    provenance = Provenance(function, [*function.instructions(flow.order)], spaces)
    body = Body(unit, flow, provenance, shown)
    parameters = []
    for part in (part for value in function.parameters for part in body.parts(value)):
        body.names[part.name] = body.fresh("p")
        parameters.append(f"{body.type_of(part)} {body.names[part.name]}")
    body.names.update({each.value.name: variables.address(body, each) for each in used})
    symbol = unit.functions[name] = f"anydev_function{len(unit.functions)}"
    parts = [] if result is VOID else body.parts(Value(result, "%result"))
    fields = "".join(f"{body.type_of(part)} at{index}; " for index, part in enumerate(parts))
    body.declarations.append(f"{symbol}_result result;")
    for label in flow.order:
        body.do(f"{body.label(label)}:;")
        print_block(body, label, lambda target: f"goto {body.label(target)};", "return result;")
    unit.private_bytes += body.private_bytes
    head = f"__attribute__((noinline)) {symbol}_result {symbol}({', '.join(parameters) or 'void'})"
    kind = f"typedef struct {{ {fields or 'int none; '}}} {symbol}_result;"
    return "\n".join([kind, f"{head} {{", *body.declarations, *body.lines, "}\n"])
