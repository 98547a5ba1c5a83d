"""Returns large structs through memory. As values, LLVM would take minutes over each element."""

from __future__ import annotations

import re

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import NAME
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import POINTER, VOID, Value

_MOST_BYTES = 256
_RESULT = Value(POINTER, "%-result")


def return_through_memory(module: Module) -> None:
    """Give each function that returns a large struct a first parameter that points to it."""
    kinds = {module.prefix(name).split()[-1] for name in module.definitions}
    large = {kind for kind in kinds if kind[0] == "%" and module.struct(kind).size > _MOST_BYTES}
    for name, text in module.definitions.items():
        if any(kind in text for kind in large):
            module.definitions[name] = _rewrite(module, text, large)


def _rewrite(module: Module, text: str, large: set[str]) -> str:
    """Clang loads such a struct only to return it, and stores a returned one field by field."""
    head, entry, *lines = text.split("\n")
    out = Builder(prefix="r")
    places: dict[str, Value] = {}
    pattern = re.compile(rf"  (%{NAME} = (load|call|extractvalue)|store|ret) ")
    for line in lines:
        step = module.instruction(line) if pattern.match(line) else None
        if step is None:
            out.do(line)
        elif step.op == "load" and step.type.text in large:
            places[step.name] = step.operands[0]
        elif step.op == "call" and step.type.text in large:
            places[step.name] = out.variable(step.type)
            step.operands.insert(0, places[step.name])
            step.name, step.type, step.passing = "", VOID, ("", *step.passing)
            out.do(f"  {step}")
        elif not step.operands or step.operands[0].name not in places:
            out.do(line)
        elif step.op == "extractvalue":
            kind, whole = step.operands[0]
            places[step.name] = out.offset(places[whole], kind.offsets[int(step.suffix[1:])])
        else:
            value, *target = step.operands
            out.memcpy(target[0] if target else _RESULT, places[value.name], value.type.size)
            out.lines += ["  ret void"] * (step.op == "ret")
    for struct in large:
        head = re.sub(rf"{re.escape(struct)} (@{NAME})\(", rf"void \1({_RESULT}, ", head)
    allocations = (f"  {line}" for line in out.allocations)
    return "\n".join([head.replace(", )", ")"), entry, *allocations, *out.lines])
