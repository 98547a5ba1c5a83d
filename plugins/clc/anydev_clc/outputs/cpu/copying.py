"""Copies a kernel's blocks into one of its regions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from anydev_clc.ir.builder import Builder
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.types import Value


@dataclass
class BlockCopier:
    """Copies blocks into a region, giving carried values their new `names` or `variables`.

    Those that are `late` it has `restore` load in each block that uses them.
    """

    out: Builder
    kernel: Function
    names: dict[str, str]
    variables: dict[str, Value]
    late: Collection[str]
    restore: Callable[[Value], Value]
    _restored: dict[str, Value] = field(default_factory=dict)

    def read(self, value: Value) -> Value:
        if value.name in self.late:
            if value.name not in self._restored:
                self._restored[value.name] = self.restore(value)
            return self._restored[value.name]
        if value.name in self.variables:
            return self.out.load(value.type, self.variables[value.name])
        return Value(value.type, self.names.get(value.name, value.name))

    def _copy(self, instruction: Instruction) -> None:
        self.out.copy(instruction, map(self.read, instruction.operands), name=instruction.name)

    def _name_at_end(self, value: Value, label: str) -> str:
        """The name under which a phi finds a value at the end of a block."""
        if value.name not in self.variables:
            return self.names.get(value.name, value.name)
        return f'%"{self.variables[value.name].name[1:]} {label[1:].strip(chr(34))}"'

    def copy_block(self, label: str, inside: set[str]) -> None:
        """Copy a block, but its terminator only if the block is `inside` the region."""
        out, block = self.out, self.kernel.blocks[label]
        out.label(label)
        self._restored.clear()
        phis = block.phis
        for phi in phis:
            edges = [(v, p) for v, p in zip(phi.operands, phi.labels, strict=True) if p in inside]
            inputs = ", ".join(f"[{self._name_at_end(value, p)}, {p}]" for value, p in edges)
            out.do(f"{phi.name} = phi {phi.type} {inputs}")
        for instruction in block.instructions[:-1]:
            if instruction.op != "phi":
                self._copy(instruction)
            if instruction.name in self.variables:
                out.store(instruction.value, self.variables[instruction.name])
        if label in inside:
            onward = (phi for to in block.terminator.labels for phi in self.kernel.blocks[to].phis)
            passed = (phi.operands[phi.labels.index(label)] for phi in onward)
            for value in {value.name: value for value in passed}.values():
                if value.name in self.variables:
                    place = self.variables[value.name]
                    out.do(f"{self._name_at_end(value, label)} = load {value.type}, {place}")
            self._copy(block.terminator)


def needed_early(flow: Flow, labels: Sequence[str], ends: Iterable[str]) -> set[str]:
    """The values that a region's phis and loops use. `ends` are the blocks that end at a wait."""
    cut = {header for header, body in flow.loops.items() if not body.isdisjoint(ends)}
    looping = {label for label in labels if flow.innermost.get(label, "") not in {"", *cut}}
    return {
        value.name
        for label in labels
        for each in flow.function.blocks[label].instructions
        if label in looping or each.op == "phi"
        for value in each.operands
    }
