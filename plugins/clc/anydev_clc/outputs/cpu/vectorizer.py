"""Rewrites a region so that one call runs a vector of work-items, loops and branches included."""

from __future__ import annotations

from anydev.plugin import KernelInfo
from anydev_clc.ir.builder import poison, zero
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import I1, TRUE, Type, Value
from anydev_clc.outputs.cpu.edges import split_at_edges, split_lanes
from anydev_clc.outputs.cpu.lanes import FULL, Lanes, VectorBuilder
from anydev_clc.outputs.cpu.machines import Machine
from anydev_clc.outputs.cpu.operations import widen
from anydev_clc.outputs.cpu.pointers import into_scratch
from anydev_clc.outputs.cpu.shapes import UNIFORM, Shapes
from anydev_clc.outputs.cpu.steps import measured, step_of, step_type
from anydev_clc.outputs.cpu.strides import is_linear

_RETURN = "%-return"


def vectorize(
    module: Module, flow: Flow, shapes: Shapes, machine: Machine, kernel: KernelInfo
) -> str:
    """A region's new text, with a mask and `FULL` as its last parameters."""
    region = flow.function
    out = VectorBuilder(module, shapes, machine, region, into_scratch(region, kernel))
    return _Vectorizer(out, region).write()


class _Vectorizer:
    """Writes the control flow. Each block's waiting lanes, and its phis, live in variables."""

    def __init__(self, out: VectorBuilder, region: Function) -> None:
        self.out, self.region = out, region
        self.schedule = out.shapes.schedule
        self.layout = self.schedule.layout
        self.masks = {region.entry.label: out.mask}
        self.sent_bits: dict[str, Value] = {}
        self.waiting = {
            label: out.variable(out.mask.type, zero(out.mask.type))
            for label in self.layout.order[1:]
            if label not in self.layout.same_lanes
        }
        self.phis = {
            phi.name: [(kind, out.variable(kind, poison(kind))) for kind in self._kinds(phi)]
            for label in self.layout.order
            for phi in region.blocks[label].phis
        }

    def write(self) -> str:
        out = self.out
        parameters = [*self.region.parameters, out.mask, FULL]
        for parameter in self.region.parameters:
            if stride := out.shapes[parameter].stride:
                out.values[parameter.name] = Lanes([out.ramp(parameter, stride)], parameter)
        out.jump(self.layout.order[0])
        for block in map(self.region.blocks.__getitem__, self.layout.order):
            self._enter(block)
            for instruction in block.instructions[len(block.phis) : -1]:
                widen(out, instruction)
            self._leave(block)
        out.label(_RETURN)
        out.do("ret void")
        return out.define(self.region.name, parameters, "alwaysinline nounwind")

    def _kinds(self, phi: Instruction) -> list[Type]:
        """The types of the variables that hold a phi."""
        shape = self.out.shapes[phi.value]
        if shape == UNIFORM:
            return [phi.type]
        parts = [self.out.wide(scalar) for scalar in phi.type.scalars]
        if self._carries_step(phi):
            return [*parts, phi.type, I1, step_type(phi.type)]
        return parts if shape.stride is None else [*parts, phi.type, I1]

    def _carries_step(self, phi: Instruction) -> bool:
        return phi.name in self.out.shapes.scaled and is_linear(self.out.shapes, phi)

    def _following(self, label: str, *targets: str) -> str:
        return self.schedule.following(label, targets) or _RETURN

    def _enter(self, block: Block) -> None:
        out, label = self.out, block.label
        out.label(label)
        if label in self.waiting:
            self.masks[label] = out.load(out.mask.type, self.waiting[label])
            out.store(zero(out.mask.type), self.waiting[label])
        elif label in self.layout.same_lanes:
            self.masks[label] = self.masks[self.layout.same_lanes[label]]
        out.mask = self.masks[label]
        if label in self.sent_bits and label not in self.schedule.joins:
            out.known_bits[out.mask] = self.sent_bits[label]
        for phi in block.phis:
            held = [out.load(kind, place) for kind, place in self.phis[phi.name]]
            for kind, place in self.phis[phi.name]:  # So that no outer loop carries them around.
                out.store(poison(kind), place)
            shape = out.shapes[phi.value]
            if shape == UNIFORM:
                out.values[phi.name] = held[0]
            elif self._carries_step(phi):
                out.values[phi.name] = Lanes(held[:1], *held[1:])
            elif phi.name in out.shapes.scaled:
                out.values[phi.name] = measured(out, held)
            elif shape.stride is None:
                out.values[phi.name] = Lanes(held)
            else:
                *parts, first, guard = held
                out.values[phi.name] = Lanes(parts, first, guard if shape.guarded else TRUE)
        if label in self.waiting and label in self.schedule.uncertain:
            out.branch(out.any(out.mask), other=self._following(label))

    def _leave(self, block: Block) -> None:
        out, label = self.out, block.label
        targets = self.layout.flow.successors[label]
        if label in self.schedule.divergent:
            self._diverge(block)
        elif len(targets) == 2:
            edges = (out.fresh(), out.fresh())
            out.branch(out.first(block.terminator.operands[0]), *edges)
            for edge, target in zip(edges, targets, strict=True):
                out.label(edge)
                self._send(label, target, out.mask)
                out.jump(self._following(label, target))
        else:
            for target in targets:
                self._send(label, target, out.mask)
            out.jump(self._following(label, *targets))

    def _diverge(self, block: Block) -> None:
        out, label, targets = self.out, block.label, block.terminator.labels
        split = split_lanes if label in self.layout.flow.innermost else split_at_edges
        masks = dict(zip(targets, split(out, block.terminator.operands[0]), strict=True))
        for target, mask in masks.items():
            self._send(label, target, mask)
        onward = [target for target in targets if not self.schedule.goes_back(label, target)]
        for header in targets:
            if header not in onward:
                out.branch(out.any(masks[header]), header, self._following(label, *onward))
                return
        out.jump(self._following(label, *targets))

    def _send(self, label: str, target: str, mask: Value) -> None:
        """Move lanes along an edge, beside any that wait at its end already."""
        out, joins = self.out, target in self.schedule.joins
        if mask in out.known_bits and self.layout.flow.predecessors[target] == [label]:
            self.sent_bits[target] = out.known_bits[mask]
        if target in self.waiting:
            place = self.waiting[target]
            out.store(out.binary("or", out.load(mask.type, place), mask) if joins else mask, place)
        for phi in self.region.blocks[target].phis:
            value, shape = phi.operands[phi.labels.index(label)], out.shapes[phi.value]
            items = [out.first(value)] if shape == UNIFORM else list(out.parts(value))
            if shape != UNIFORM and shape.stride is not None:
                items += [out.first(value), out.guard(value)]
            elif self._carries_step(phi):
                items += [out.first(value), out.guard(value), step_of(out, value)]
            for item, (kind, place) in zip(items, self.phis[phi.name], strict=True):
                out.store(out.select(mask, item, out.load(kind, place)) if joins else item, place)
