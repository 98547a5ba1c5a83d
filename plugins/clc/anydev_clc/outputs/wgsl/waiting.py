"""Prints the points at which work-items wait for each other.

WGSL wants the whole group at each barrier. Where that cannot be proved, the kernel becomes one
loop. In each turn a work-item runs to its next wait, and the group then votes on who goes on. Waits
of sub-groups come first, and of those the earliest in the code, so that lanes catch up with each
other. When there is none, all pass their barriers.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest

from anydev_clc.ir.flow import Flow, reverse_postorder
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.nesting import Loop, nest
from anydev_clc.ir.primitives import BARRIER, SUB_GROUP_BARRIER
from anydev_clc.ir.provenance import written_by
from anydev_clc.ir.types import GLOBAL, I32, Value
from anydev_clc.outputs.waits import in_warp
from anydev_clc.outputs.wgsl import exchanges
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import ONES, SIGN, Statement, spell
from anydev_clc.outputs.wgsl.integers import Words

MOST_THREADS = 1024
"""In a group whose work-items exchange values."""
_GLOBAL_FENCE = 2
_BARRIERS = SIGN
"""The least position of a wait for the whole group."""


def sub_group_barrier(location: str = "") -> Instruction:
    return Instruction(
        "call", operands=[Value(I32, "-1")], callee=SUB_GROUP_BARRIER, metadata=location
    )


def order_waits(kernel: Function, calls: dict[str, Instruction]) -> dict[str, int]:
    """Give the entry and each wait a position.

    A loop in which lanes wait gains a wait at its end, so that none starts the next turn early.
    """
    flow = Flow(kernel)
    positions = {flow.order[0]: 0}

    def visit(items: list[str | Loop]) -> set[str]:
        inside = set()
        for item in items:
            if isinstance(item, str):
                inside.add(item)
                if item in calls:
                    positions[item] = len(positions) + _BARRIERS * (not in_warp(calls[item]))
                continue
            members = visit(item.body)
            inside |= members
            for latch in filter(members.__contains__, flow.predecessors[item.header]):
                label = _split_jump(kernel, latch, item.header)
                calls[label] = kernel.blocks[label].instructions[0]
                positions[label] = len(positions)
        return inside

    visit(nest(flow, flow.order, {label for label in calls if in_warp(calls[label])}))
    return positions


def _split_jump(kernel: Function, source: str, target: str) -> str:
    label, end = kernel.fresh(), kernel.blocks[source].terminator
    kernel.blocks[label] = Block(label, [sub_group_barrier(), Instruction("br", labels=[target])])
    end.labels = [label if old == target else old for old in end.labels]
    for phi in kernel.blocks[target].phis:
        phi.labels = [label if old == source else old for old in phi.labels]
    return label


class Waiting:
    """Prints a kernel's waits, which are `calls` by the blocks that they start.

    Attributes:
        positions: What `order_waits` gave, if the kernel runs in steps; else empty.
        wanted: The variable for the position at which the work-item waits.
    """

    def __init__(
        self, body: Body, calls: Mapping[str, Instruction], positions: dict[str, int]
    ) -> None:
        self._body, self._code, self._calls = body, body.code, calls
        self.positions, self.wanted = positions, body.code.variable()
        used = body.flow.function.used_names()
        self._exchanges = {label for label, call in calls.items() if call.name in used}
        planes = max((exchanges.plane_count(calls[label]) for label in self._exchanges), default=0)
        self._given = [body.code.variable() for _ in range(planes)]
        self._turn = body.code.variable()
        flow, spaces = body.flow, body.provenance.spaces
        writers = [
            label
            for label in flow.order
            if any(
                GLOBAL in spaces(to)
                for i in flow.function.instructions([label])
                for to in written_by(i)
            )
        ]
        later = flow.successors | {"": [to for label in writers for to in flow.successors[label]]}
        self._after_writes = set(reverse_postorder("", later.__getitem__))

    def declarations(self) -> list[str]:
        lines = ["var<workgroup> votes: array<atomic<u32>, 2>;"] * bool(self.positions)
        if self._given:
            lines.append(f"var<workgroup> given: array<u32, {len(self._given)}u * THREADS>;")
        return lines

    def shared_bytes(self, threads: int) -> int:
        return 16 * bool(self.positions) + -(-4 * threads * len(self._given) // 16) * 16

    def _barrier(self, labels: list[str], always: bool = True) -> None:
        """Also order buffers if that is asked and may matter. It is slow."""

        def orders_buffers(label: str) -> bool:
            call = self._calls[label]
            fences = call.operands[0].integer if call.callee == BARRIER else None
            return label in self._after_writes and (fences is None or bool(fences & _GLOBAL_FENCE))

        if any(map(orders_buffers, labels)):
            self._code.do("storageBarrier();")
        if always:
            self._code.do("workgroupBarrier();")

    def arrive(self, label: str) -> None:
        """Write what a work-item does as it jumps to a block."""
        if label in self._calls:
            words = (
                exchanges.given(self._body, self._calls[label]) if label in self._exchanges else []
            )
            for variable, word in zip_longest(self._given, words, fillvalue=0):
                self._code.assign(str(variable), word)

    def wait(self, label: str) -> None:
        """Write the wait that starts a block, and give its result a value."""
        body, code, call = self._body, self._code, self._calls[label]
        if not self.positions:
            if label in self._exchanges:
                self._publish([code.read(variable) for variable in self._given])
            self._barrier([label])
        if label not in self._exchanges:
            return
        body.set(call.name, [exchanges.result(body, call)])
        if not self.positions:
            code.do("workgroupBarrier();")

    def _publish(self, words: Words) -> None:
        for plane, word in enumerate(words):
            self._code.do(f"given[{plane}u * THREADS + rank] = {spell(word)};")

    def start(self) -> list[Statement]:
        with self._code.collecting() as statements:
            self._code.assign(self.wanted, 0)
            self._code.assign(self._turn, 0)
            for variable in self._given:
                self._code.assign(variable, 0)
            self._code.do(f"if rank == 0u {{ atomicStore(&votes[0], {ONES}u); }}")
            self._code.do("workgroupBarrier();")
        return statements

    def turn(self) -> tuple[list[Statement], str]:
        code = self._code
        with code.collecting() as statements:
            wanted, turn = code.read(self.wanted), code.read(self._turn)
            code.assign(self._turn, other := code.binary(turn, "^", 1))
            code.do(f"if rank == 0u {{ atomicStore(&votes[{other}], {ONES}u); }}")
            code.do(f"if {wanted} != {ONES}u {{ atomicMin(&votes[{turn}], {wanted}); }}")
            self._barrier([*self._calls], always=False)
            least = code.read(f"workgroupUniformLoad(&votes[{turn}])")
            code.do(f"if {least} == {ONES}u {{ break; }}")
            goes = code.either(code.equal(wanted, least), code.less(_BARRIERS - 1, least))
            if self._given:
                self._publish([code.select(goes, code.read(each), 0) for each in self._given])
                code.do("workgroupBarrier();")
            code.assign(self.wanted, code.select(goes, ONES, wanted))
            return statements, spell(code.select(goes, wanted, ONES))
