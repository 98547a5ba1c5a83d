"""Follows each scalar that a kernel loads through the instructions that only move it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from anydev_clc.ir.builder import Builder, poison
from anydev_clc.ir.editing import rewrite
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, I8, VOID, Type, Value

MERGES = ("phi", "select")


class Lane(NamedTuple):
    """One of the scalars in a value."""

    name: str
    number: int

    @property
    def is_absent(self) -> bool:
        """It only pads a vector, as the fourth of a `float3` does."""
        return self.name in ("undef", "poison")


def offsets(kind: Type) -> list[int]:
    """Where each of `Type.scalars` lies in memory."""
    if not kind.members:
        return [0]
    starts = kind.offsets[:-1]
    if kind.kind != "struct":
        starts = tuple(index * kind.element.size for index in range(kind.length))
    return [start + inner for i, start in enumerate(starts) for inner in offsets(kind.member(i))]


class Lanes:
    """Where the scalars of a function's values come from.

    Attributes:
        moves: The instructions that only rearrange scalars.
        inputs: The lanes that each lane of one of `MERGES` chooses among.
    """

    def __init__(self, flow: Flow) -> None:
        self._sources: dict[str, list[Lane]] = {}
        self.moves: set[Instruction] = set()
        self._code = list(flow.function.instructions(flow.order))
        for each in self._code:
            if (moved := self._moved(each)) is not None:
                self._sources[each.name] = moved
                self.moves.add(each)
        self.inputs: dict[Lane, list[Lane]] = {}
        for each in (each for each in self._code if each.op in MERGES):
            choices = zip(*map(self.of, each.operands[each.op == "select" :]), strict=True)
            self.inputs.update(zip(self.of(each.value), map(list, choices), strict=True))

    def of(self, value: Value) -> list[Lane]:
        count = len(value.type.scalars)
        return self._sources.get(value.name) or [Lane(value.name, i) for i in range(count)]

    def _moved(self, each: Instruction) -> list[Lane] | None:
        op, operands = each.op, each.operands
        of_bool = op in ("trunc", "zext") and {each.type, operands[0].type} == {I1, I8}
        if op in ("freeze", "addrspacecast", "bitcast") or of_bool:
            given = self.of(operands[0])
            return given if len(given) == len(each.type.scalars) else None
        if op == "shufflevector":
            both = [*self.of(operands[0]), *self.of(operands[1]), Lane("poison", 0)]
            return [both[index] for index in _picks(operands[2])]
        if op in ("extractelement", "insertelement"):
            start = operands[-1].integer
            if start is None or not 0 <= start < operands[0].type.length:
                return None
        elif op in ("extractvalue", "insertvalue"):
            start, kind = 0, operands[0].type
            for index in map(int, re.findall(r"\d+", each.suffix)):
                start += sum(len(kind.member(before).scalars) for before in range(index))
                kind = kind.member(index)
        else:
            return None
        whole = self.of(operands[0])
        if op.startswith("extract"):
            return whole[start : start + len(each.type.scalars)]
        part = self.of(operands[1])
        return [*whole[:start], *part, *whole[start + len(part) :]]

    def used_by(self, each: Instruction) -> list[Lane]:
        """The lanes that an instruction computes with, and does not just move or store."""
        if each in self.moves or each.op == "phi":
            return []
        operands = each.operands[:1] if each.op == "select" else each.operands[each.op == "store" :]
        return [lane for value in operands for lane in self.of(value)]

    def needed(self) -> set[Lane]:
        """The lanes that something uses or stores in the end."""
        lanes = [lane for each in self._code for lane in self.used_by(each)]
        lanes += (lane for i in self._code if i.op == "store" for lane in self.of(i.operands[0]))
        return _closure(lanes, self.inputs)

    def reached_from(self, lanes: Iterable[Lane]) -> set[Lane]:
        """These lanes, and those of `MERGES` that may be copies of them."""
        outputs = defaultdict(list)
        for merged, inputs in self.inputs.items():
            for lane in inputs:
                outputs[lane].append(merged)
        return _closure(lanes, outputs)


def _closure(start: Iterable[Lane], edges: dict[Lane, list[Lane]]) -> set[Lane]:
    pending = list(found := set(start))
    while pending:
        new = set(edges.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def _picks(mask: Value) -> list[int]:
    """A shuffle's indices, with -1 for poison."""
    items = re.findall(r"i32 (\w+)", mask.name)
    if len(items) != mask.type.length:
        items = (items or [mask.name.replace("zeroinitializer", "0")]) * mask.type.length
    return [int(item) if item.isdigit() else -1 for item in items]


def store_changed_lanes(module: Module, flow: Flow) -> None:
    """Make `v.x = a` write only that component. Clang loads the vector and stores all of it."""
    lanes, changed = Lanes(flow), {}
    for block in flow.function.blocks.values():
        loaded: dict[Value, str] = {}
        for each in block.instructions:
            if each.op == "load":
                loaded[each.operands[0]] = each.name
            elif each.op == "store" and each.accessed.kind == "vector":
                stored, source = lanes.of(each.operands[0]), loaded.get(each.operands[1])
                new = [i for i, lane in enumerate(stored) if lane != (source, i)]
                if 0 < len(new) < len(stored):
                    changed[each] = [i for i in new if not stored[i].is_absent]
            if not (each.pure or each.op == "load"):
                loaded.clear()

    def edit(out: Builder, store: Instruction) -> Value | None:
        if store not in changed:
            return None
        value, address = store.operands
        kind = value.type.element
        for index in changed[store]:
            operands = (out.extract(value, index), out.offset(address, index, kind))
            out.copy(store, operands, suffix=f", align {min(store.alignment, kind.size)}")
        return poison(VOID)

    if changed:
        rewrite(module, flow.function, edit)
