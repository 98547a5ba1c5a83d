"""Cuts a kernel at its barriers into functions that each run one work-item to the next barrier."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from anydev_clc import limits
from anydev_clc.ir.builder import Builder, constant
from anydev_clc.ir.flow import Flow, reverse_postorder
from anydev_clc.ir.model import DIVISIONS, Function, Instruction, renamed
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import WAITS
from anydev_clc.ir.types import I1, I8, I32, I64, Type, Value
from anydev_clc.outputs.cpu import context
from anydev_clc.outputs.cpu.context import LOCAL_ID, SLOT, Storage, item_address
from anydev_clc.outputs.cpu.copying import BlockCopier, needed_early
from anydev_clc.outputs.cpu.exchanges import (
    AT_BARRIER,
    Wait,
    state_address,
    wait_at,
)
from anydev_clc.outputs.cpu.faults import fails
from anydev_clc.outputs.cpu.lines import source_line
from anydev_clc.outputs.cpu.shapes import CONSECUTIVE, STRIDE_HINT, UNIFORM, VARYING, Shapes

LANE_SEEDS = {LOCAL_ID[0].name: CONSECUTIVE, SLOT.name: CONSECUTIVE}
"""The shapes of a region's parameters across one vector of work-items, which lie along x."""
_GROUP_SEEDS = {value.name: VARYING for value in (*LOCAL_ID, SLOT)}
_MOST_RECOMPUTED = 40


class Threads(Enum):
    """How a kernel's work-items come to its waits."""

    TOGETHER = auto()
    """By the language's rule, all of a group or sub-group come to the same one, or return."""
    CHECKED = auto()
    """The same, but a return counts as a fault."""
    IN_STEP = auto()
    """They are independent, but must be shown to come together."""
    SCHEDULED = auto()
    """They are independent, and each may wait anywhere."""


class OutOfStep(Exception):
    """A kernel's independent threads may wait at different barriers, so they need a scheduler."""


@dataclass(frozen=True)
class Region:
    """One of a kernel's regions. The first, number 0, starts the kernel.

    Attributes:
        name: Its function.
        source_line: The file and line of the barrier that it follows, in debug mode.
        following: The numbers of the regions that may come next.
        width: How many work-items one call of its function runs.
        wait: What work-items wait for at its start.
        apart: Some sub-groups may wait there while others wait elsewhere. These regions come first,
            in the order of the code.
        flat: It runs a sub-group in lockstep, and takes other ids. See `lockstep`.
        scaled: It has strides that are known only at run time, and may set `SPREAD`.
    """

    name: str
    source_line: str
    following: tuple[int, ...]
    width: int = 1
    wait: Wait = AT_BARRIER
    apart: bool = False
    flat: bool = False
    scaled: bool = False


def split_at_barriers(
    module: Module, kernel: Function, storage: Storage, threads: Threads
) -> list[Region]:
    """Add the regions' functions, which take the kernel's parameters and then `PARAMETERS`.

    Its exchanges must have been lowered. Raises `OutOfStep` if `threads` prove not to be `IN_STEP`.
    """
    calls: dict[str, Instruction] = {}
    blocks = list(kernel.blocks.values())
    for block in blocks:
        for index, instruction in enumerate(block.instructions):
            if instruction.callee in WAITS:
                blocks.append(kernel.split(block, index + 1))
                calls[block.label] = block.instructions.pop(index)
                break
    if threads in (Threads.TOGETHER, Threads.CHECKED):  # A planner counts the others' own calls.
        limits.check(len(calls), limits.MOST_BARRIERS, "barriers and group functions", "A kernel")
    flow = Flow(kernel)
    waits = {label: wait_at(calls[label]) for label in flow.order if label in calls}
    writer = _RegionWriter(module, flow, storage, waits, threads)
    regions = []
    for number, end in enumerate(["", *writer.numbers]):
        name = f"{kernel.name}.{number}"
        module.definitions[name], following = writer.write(number, name)
        line = source_line(module, calls[end]) if end else ""
        wait, apart = waits.get(end, AT_BARRIER), end in writer.apart
        regions.append(Region(name, line, following, wait=wait, apart=apart))
    return regions


class _RegionWriter:
    """Writes a kernel's regions, and carries values from one to the next.

    It recomputes what is cheap, keeps one copy of what the whole group shares, and keeps the rest
    in arrays with an element for each work-item.
    """

    def __init__(
        self,
        module: Module,
        flow: Flow,
        storage: Storage,
        waits: dict[str, Wait],
        threads: Threads,
    ) -> None:
        self.module, self.flow, self.storage = module, flow, storage
        self.kernel = flow.function
        self.starts = [flow.order[0]]
        self.numbers: dict[str, int] = {}
        self.apart: list[str] = []
        self.carried: list[list[Instruction]] = [[]]
        self.tracks_returns = False
        self.tags = {end: wait.tag for end, wait in waits.items() if threads is Threads.SCHEDULED}
        if not waits:
            return
        code = [i for i in self.kernel.instructions(flow.order) if i.name]
        self.group = Shapes(flow, _GROUP_SEEDS) if flow.regular else None
        self.lanes = Shapes(flow, LANE_SEEDS) if flow.regular else None
        waiting = set(waits)
        for end in waits:
            waiting.update(reverse_postorder(end, flow.predecessors.__getitem__))
        self.apart = self._find_apart(waits, waiting, threads)
        ends = [*self.apart, *(label for label in waits if label not in self.apart)]
        self.starts += (flow.successors[label][0] for label in ends)
        self.numbers = {label: number + 1 for number, label in enumerate(ends)}
        self.unshared: set[str] = set()
        self.recomputed = self._cheap(code)
        live = flow.live_in()
        for start in self.starts[1:]:
            needed = set(live[start])
            for instruction in reversed(code):
                if instruction.name in needed and instruction.name in self.recomputed:
                    needed.update(value.name for value in instruction.operands)
            self.carried.append([i for i in code if i.name in needed])
        # While sub-groups are apart, each may be in another iteration of a loop.
        self.unshared = {i.name for kept in self.carried[: len(self.apart) + 1] for i in kept}
        returns = threads is not Threads.CHECKED and self._some_may_return(waiting)
        self.tracks_returns = returns or bool(self.apart)

    def _find_apart(self, waits: dict[str, Wait], waiting: set[str], threads: Threads) -> list[str]:
        """The waits that the group may not reach as one. `waiting` lead to any wait."""
        order = self.group.schedule.layout.order if self.group else self.flow.order
        found = [label for label in order if label in waits]
        if threads is Threads.SCHEDULED:
            return found
        if threads is Threads.IN_STEP:
            others = map(self.group.schedule.waiting_at, found) if self.group else [found[1:]]
            if any(map(waiting.intersection, others)):
                raise OutOfStep
        found = [label for label in found if waits[label].in_sub_group]
        if threads is Threads.CHECKED or not self.group or not found:
            return found
        last = max(map(self.group.schedule.layout.position.__getitem__, waiting))
        before_a_wait = set(order[: last + 1])
        return [label for label in found if self.group.schedule.following(label) in before_a_wait]

    def _shared(self, value: Value) -> bool:
        uniform = self.group is not None and self.group[value] == UNIFORM
        return uniform and value.name not in self.unshared

    def _cheap(self, code: list[Instruction]) -> set[str]:
        """Find the values that cost less to compute again than to keep across a barrier."""
        cheap: set[str] = set()
        costs: dict[str, int] = {}
        for instruction in code:
            cost = 1 + sum(costs.get(value.name, 0) for value in instruction.operands)
            divides = instruction.op in DIVISIONS and instruction.operands[1].integer is None
            quick = not instruction.callee or instruction.type.kind == "int"
            if not (instruction.pure and quick and not divides):
                cost += _MOST_RECOMPUTED
            if cost <= _MOST_RECOMPUTED:
                cheap.add(instruction.name)
            elif self._shared(instruction.value):
                cost = 0
            costs[instruction.name] = cost
        return cheap

    def _some_may_return(self, waiting: set[str]) -> bool:
        """Tell whether some work-items may return while others go on to a barrier.

        One that faults does not count, since then no other region runs.
        """
        failing = {label for label, block in self.kernel.blocks.items() if fails(block)}
        return any(
            len({to in waiting for to in self.flow.successors[label] if to not in failing}) > 1
            for label in (self.group.schedule.divergent if self.group else self.flow.order)
        )

    def write(self, number: int, name: str) -> tuple[str, tuple[int, ...]]:
        """One region's text, and the regions that may follow it."""
        start = self.starts[number]
        labels = reverse_postorder(start, self._onward)
        defined = {i.name for i in self.kernel.instructions(labels)}
        out = Builder()
        if self.tracks_returns:
            self._skip_if_absent(out, number)
        names: dict[str, str] = {}
        late = self._late(number, labels) - defined
        for instruction in (each for each in self.carried[number] if each.name not in late):
            if instruction.name in self.recomputed:
                value = out.copy(instruction, renamed(instruction.operands, names))
            else:
                value = self._restore(out, instruction.value)
            names[instruction.name] = value.name
        # A value that a loop computes again has two definitions here, so it needs a variable.
        variables = {}
        for kind, old in (i.value for i in self.carried[number] if i.name in defined):
            variables[old] = out.variable(kind)
            out.store(Value(kind, names.pop(old)), variables[old])
        out.jump(start)
        copier = BlockCopier(out, self.kernel, names, variables, late, partial(self._restore, out))
        inside = {label for label in labels if label not in self.numbers}
        for label in labels:
            copier.copy_block(label, inside)
            if label in inside:
                continue
            for instruction in self.carried[self.numbers[label]]:
                if instruction.name in defined and instruction.name not in self.recomputed:
                    self._save(out, instruction.value, copier.read(instruction.value))
            following = constant(I32, self.numbers[label])
            if self.tracks_returns:
                state = constant(I32, self.numbers[label] | self.tags.get(label, 0))
                out.store(state, state_address(out, self.storage))
            out.store(following, context.NEXT)
            out.do("ret void")
        parameters = (*self.kernel.parameters, *context.PARAMETERS)
        onward = tuple(self.numbers[label] for label in labels if label not in inside)
        return out.define(name, parameters, "alwaysinline nounwind"), onward

    def _late(self, number: int, labels: list[str]) -> set[str]:
        """The carried data to load where it is used. At the start, it would all need registers."""
        data, inputs = set[str](), set[str]()
        for each in self.carried[number]:
            if each.name in self.recomputed:
                inputs.update(value.name for value in each.operands)
            elif each.type.kind not in ("int", "pointer") and not self._shared(each.value):
                data.add(each.name)
        return data and data - inputs - needed_early(self.flow, labels, self.numbers)

    def _onward(self, label: str) -> list[str]:
        return [] if label in self.numbers else self.flow.successors[label]

    def _skip_if_absent(self, out: Builder, number: int) -> None:
        """Leave out a work-item that has returned, or that waits for another region."""
        state = state_address(out, self.storage)
        if number:
            go, test = out.fresh(), ("eq", number) if self.apart else ("ne", 0)
            out.branch(out.compare(test[0], out.load(I32, state), test[1]), taken=go)
            out.do("ret void")
            out.label(go)
        out.store(constant(I32, 0), state)

    def _item_place(self, out: Builder, name: str, index: int, kind: Type) -> Value:
        start = self.storage.per_item.place((name, index), kind.size, kind.alignment)
        return item_address(out, start, kind.size)

    def _shared_place(self, out: Builder, area: Value, value: Value) -> Value:
        kind, name = value
        return out.offset(area, self.storage.shared.place(name, kind.size, kind.alignment))

    def _save(self, out: Builder, original: Value, current: Value) -> None:
        if self._shared(original):
            out.store(current, self._shared_place(out, context.AFTER, original))
            return
        for index, item in enumerate(out.scalars(current)):
            stored = out.cast("zext", item, I8) if item.type is I1 else item
            out.store(stored, self._item_place(out, original.name, index, stored.type))

    def _restore(self, out: Builder, value: Value) -> Value:
        if self._shared(value):
            return out.load(value.type, self._shared_place(out, context.BEFORE, value))
        items = []
        for index, kind in enumerate(value.type.scalars):
            stored = I8 if kind is I1 else kind
            item = out.load(stored, self._item_place(out, value.name, index, stored))
            items.append(out.cast("trunc", item, kind))
        restored = out.assemble(value.type, iter(items))
        stride = self.lanes[value].stride if self.lanes else None
        if stride is None or value.type.kind not in ("int", "pointer"):
            return restored
        hint = STRIDE_HINT + value.type.text.split()[0]
        self.module.definitions[hint] = (
            f"define {value.type} {hint}({value.type} %value, i64 %stride) "
            f"alwaysinline nounwind willreturn memory(none) {{\nret {value.type} %value\n}}"
        )
        return out.call(value.type, hint, restored, constant(I64, stride))
