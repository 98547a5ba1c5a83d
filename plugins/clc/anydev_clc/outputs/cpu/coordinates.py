"""Takes coordinates such as an `int2` apart, so that each of their elements has its own shape.

As a whole, `(int2)(x, y) + step` varies arbitrarily. Apart, its x is consecutive and its y uniform.
"""

from __future__ import annotations

from collections.abc import Collection

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.model import LANEWISE, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, Type, Value
from anydev_clc.outputs.cpu.operations import LANEWISE_INTRINSICS

_MOST_AXES = 4


def split_coordinates(module: Module, function: Function) -> None:
    """Compute with scalars each element that is read from a short vector of assembled integers."""
    splitter = _Splitter(module, function)
    if _assemble_strides(module, function, splitter.made):
        splitter = _Splitter(module, function)
    names = {}
    for each in list(function.instructions()):
        if each.op == "extractelement" and each.operands[0].name in splitter.made:
            whole, index = each.operands
            if index.integer is not None and 0 <= index.integer < whole.type.length:
                names[each.name] = splitter.element(whole, index.integer).name
    if not names:
        return
    splitter.finish()
    for old, new in names.items():
        while new in names:
            names[old] = new = names[new]
    for block in function.blocks.values():
        kept = (each for each in block.instructions if each.name not in names)
        block.instructions = [new for each in kept for new in (*splitter.scalars(each), each)]
    function.rename(names)
    _drop_unused(function, set(splitter.made))


def _assemble_strides(module: Module, function: Function, assembled: Collection[str]) -> bool:
    """Rebuild from its scalars each vector that multiplies a coordinate, and tell if any does."""
    out, found = Builder(prefix="factor"), False
    for block in function.blocks.values():
        for each in [i for i in block.instructions if i.op == "mul" and _is_coordinate(i.type)]:
            factor, index = sorted(each.operands, key=lambda value: value.name in assembled)
            if index.name in assembled and factor.name not in assembled and factor.name[0] == "%":
                each.operands = [index, out.assemble(factor.type, iter(out.scalars(factor)))]
                place, found = block.instructions.index(each), True
                block.instructions[place:place] = map(module.instruction, out.lines)
                out.lines.clear()
    return found


def _is_coordinate(kind: Type) -> bool:
    whole = kind.kind == "vector" and kind.length <= _MOST_AXES and kind.element.kind == "int"
    return whole and (kind.element.bits >= 32 or kind.element is I1)


def _works_by_element(instruction: Instruction) -> bool:
    if instruction.op == "insertelement":
        return instruction.operands[2].integer is not None
    lanewise = instruction.op in LANEWISE or instruction.intrinsic in LANEWISE_INTRINSICS
    return lanewise or instruction.op in ("phi", "shufflevector")


class _Splitter:
    """Makes the scalar for an element when it is first asked for.

    Attributes:
        made: The instructions whose vectors come from scalars and constants alone, by name.
    """

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        code = function.instructions()
        self.made = {i.name: i for i in code if _is_coordinate(i.type) and _works_by_element(i)}
        while strays := [name for name, i in self.made.items() if not self._is_assembled(i)]:
            for name in strays:
                del self.made[name]
        self._new: dict[tuple[str, int], Instruction] = {}
        self._unfinished: list[tuple[Instruction, int]] = []

    def _is_assembled(self, instruction: Instruction) -> bool:
        vectors = (v.name for v in instruction.operands if v.type.kind == "vector")
        return all(name in self.made or name[0] != "%" for name in vectors)

    def element(self, value: Value, index: int) -> Value:
        while (made := self.made.get(value.name)) and made.op in ("insertelement", "shufflevector"):
            first, second, place = made.operands
            if made.op == "insertelement":
                value = second if place.integer == index else first
            else:
                pick = self.module.scalars(place)[index].integer or 0
                value, index = (first, second)[pick >= first.type.length], pick % first.type.length
        if not made:
            return self.module.scalars(value)[index] if value.type.kind == "vector" else value
        if (made.name, index) not in self._new:
            new = self._new[made.name, index] = made.copy(f"%-axis{len(self._new)}", made.operands)
            new.type = made.type.element
            if made.callee:
                new.callee, new.passing = f"@llvm.{made.intrinsic}", ()
                new.flags = ()
            self._unfinished.append((new, index))
        return self._new[made.name, index].value

    def finish(self) -> None:
        """Give the new instructions their operands. A loop's phi is among its own."""
        while self._unfinished:
            new, index = self._unfinished.pop()
            new.operands = [self.element(value, index) for value in new.operands]

    def scalars(self, instruction: Instruction) -> list[Instruction]:
        keys = ((instruction.name, index) for index in range(_MOST_AXES))
        return [self._new[key] for key in keys if key in self._new]


def _drop_unused(function: Function, names: set[str]) -> None:
    """Drop those of these instructions that no other needs, since the costs would count them."""
    code = {each.name: each for each in function.instructions() if each.name in names}
    needed = [each for each in function.instructions() if each.name not in names]
    for each in needed:
        needed += [code.pop(value.name) for value in each.operands if value.name in code]
    for block in function.blocks.values():
        block.instructions = [each for each in block.instructions if each.name not in code]
