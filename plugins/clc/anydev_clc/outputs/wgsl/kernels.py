"""Prints one kernel."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from anydev.plugin import KernelInfo
from anydev_clc.ir.dialects import Dialect
from anydev_clc.ir.model import Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1
from anydev_clc.outputs.places import refusal
from anydev_clc.outputs.wgsl import atomics, operations, primitives
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import Statement, Word
from anydev_clc.outputs.wgsl.data import Data
from anydev_clc.outputs.wgsl.floats import Floats
from anydev_clc.outputs.wgsl.helpers import helpers_for
from anydev_clc.outputs.wgsl.integers import Words, word_count
from anydev_clc.outputs.wgsl.memory import ACCESSES, Memory
from anydev_clc.outputs.wgsl.objects import Objects
from anydev_clc.outputs.wgsl.preparing import prepare
from anydev_clc.outputs.wgsl.regrouping import rounded_first
from anydev_clc.outputs.wgsl.scopes import Scopes
from anydev_clc.outputs.wgsl.steps import Steps
from anydev_clc.outputs.wgsl.structure import Printed, Structure
from anydev_clc.outputs.wgsl.waiting import Waiting


class Kernel(NamedTuple):
    """A printed kernel.

    Attributes:
        notes: Its text, and what the loader needs to know of it.
        writes_data: It may change the module's variables.
    """

    info: KernelInfo
    notes: dict[str, Any]
    writes_data: bool


def print_kernel(
    module: Module, info: KernelInfo, data: Data, dialect: Dialect, features: Collection[str]
) -> Kernel:
    kernel = module.function(f"@{info.symbol}")
    _refuse_images(module, kernel, info)
    flow, provenance, calls, positions = prepare(module, kernel, info.name, dialect)
    body = Body(module, flow, provenance, info.name, features)
    scopes = Scopes(body.code)
    with body.code.collecting() as statements:
        objects = Objects(body, info, data)
    scopes.add(statements)
    steps = Steps(body, calls, positions) if positions else None
    waiting = steps or Waiting(body, calls)
    blocks = _Blocks(body, Memory(body, objects), waiting, calls.keys()).print()
    Structure(body, blocks, scopes, steps).print()
    main = "\n".join([primitives.ENTRY, *objects.declarations("private"), *scopes.lines(), "}\n"])
    text = "\n".join([*objects.declarations("local"), *waiting.declarations(), main])
    for_group, for_item = waiting.shared_bytes()
    shared = objects.shared_bytes() + for_group
    notes = {"text": helpers_for(text, features) + text, "item_bytes": for_item, **objects.notes()}
    return Kernel(replace(info, shared_bytes=shared), notes, objects.writes_data())


def _refuse_images(module: Module, kernel: Function, info: KernelInfo) -> None:
    for parameter in info.parameters or ():
        if parameter.space in ("image", "sampler"):
            text = f"takes the {parameter.space} {parameter.name}, but wgpu devices have no images."
            raise refusal(module, kernel, Instruction("ret"), f"{info.name} {text}")


class _Blocks:
    """Prints each block by itself."""

    def __init__(
        self, body: Body, memory: Memory, waiting: Waiting, waits: Collection[str]
    ) -> None:
        self._body, self._code, self._blocks = body, body.code, body.flow.function.blocks
        self._memory, self._waiting, self._waits = memory, waiting, waits
        self._rounded = rounded_first(body.instructions)
        self._variables: dict[Instruction, list[list[str]]] = {}

    def print(self) -> dict[str, Printed]:
        flow = self._body.flow
        printed = {label: self._block(label) for label in flow.order}
        for label, block in printed.items():
            block.jumps.update({to: self._jump(label, to) for to in flow.successors[label]})
        return printed

    def _block(self, label: str) -> Printed:
        body, block = self._body, self._blocks[label]
        with self._code.collecting() as statements:
            for index, each in enumerate(block.instructions[:-1]):
                body.current = each
                if index == 0 and label in self._waits:
                    self._waiting.wait(label)
                elif each.op == "phi":
                    self._set(each, self._phi(label, each))
                elif each.op != "alloca":
                    self._set(each, self._instruction(each))
            end = body.current = block.terminator
            condition: Word = body.one(end.operands[0])[0] if end.operands else True
        return Printed(statements, condition, {})

    def _set(self, each: Instruction, scalars: list[Words]) -> None:
        if each.name in self._rounded:
            scalars = [*map(Floats(self._body, each.type.element).hidden, scalars)]
        if each.type.kind == "pointer" and (tag := self._memory.objects.known_tag(each.value)):
            scalars = [[scalars[0][0], tag]]
        self._body.set(each.name, scalars)

    def _instruction(self, each: Instruction) -> list[Words]:
        if each.op in ACCESSES:
            atomics.check(self._body, each)
            if each.op == "store":
                self._memory.store(each)
                return []
            return (
                self._memory.load(each) if each.op == "load" else atomics.update(self._memory, each)
            )
        if each.op == "call" and (found := primitives.compute(self._body, each)):
            return [found]
        if not (each.name and each.operands):
            raise self._body.refuse(f"calls {each.intrinsic or each.callee[1:]}, which WGSL lacks.")
        return operations.compute(self._body, each)

    def _phi(self, label: str, phi: Instruction) -> list[Words]:
        body, code, sources = self._body, self._code, self._body.flow.predecessors[label]
        if len(sources) == 1:
            return body.get(phi.operands[phi.labels.index(sources[0])], body.grain(phi.value))
        self._variables[phi] = [
            [code.variable("bool" if kind is I1 else "u32") for _ in range(word_count(kind.bits))]
            for kind in phi.type.scalars
        ]
        return [[code.read(n, code.types[n]) for n in names] for names in self._variables[phi]]

    def _jump(self, source: str, target: str) -> list[Statement]:
        body = self._body
        with self._code.collecting() as statements:
            for phi in filter(self._variables.__contains__, self._blocks[target].phis):
                body.current = phi
                scalars = body.get(phi.operands[phi.labels.index(source)], body.grain(phi.value))
                for names, words in zip(self._variables[phi], scalars, strict=True):
                    for name, word in zip(names, words, strict=True):
                        self._code.assign(name, word)
            self._waiting.arrive(target)
        return statements
