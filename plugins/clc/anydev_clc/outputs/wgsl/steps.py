"""Runs a kernel in steps, where it cannot be proved that the whole group comes to each wait.

WGSL wants the whole group at each barrier, so the kernel becomes one loop. In each turn a work-item
runs to its next wait, and the group then votes on who goes on:

- Waits within a sub-group come first, and of those the earliest in the code, so that lanes catch up
  with each other.
- A wait that names its lanes counts only once all of them have come to one like it, or returned.
- When there are no others, all pass their barriers.
"""

from __future__ import annotations

from collections.abc import Mapping

from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Block, Function, Instruction
from anydev_clc.ir.nesting import Loop, nest
from anydev_clc.ir.primitives import ACTIVE
from anydev_clc.outputs.waits import in_step, in_warp
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import ONES, SIGN, Statement, Word, spell
from anydev_clc.outputs.wgsl.waiting import Waiting

_BARRIERS = SIGN
"""The least position of a wait for the whole group."""
_STUCK = _BARRIERS - 1
"""The vote of a lane that waits for others. If nobody else can go on it does, so nothing hangs."""


def _names_lanes(call: Instruction) -> bool:
    return in_warp(call) and call.callee != ACTIVE


def order_waits(kernel: Function, calls: dict[str, Instruction]) -> dict[str, int]:
    """Give the entry and each wait a position, which is odd if the wait names its lanes.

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
                    kind = _names_lanes(calls[item]) if in_warp(calls[item]) else _BARRIERS
                    positions[item] = 2 * len(positions) + kind
                continue
            members = visit(item.body)
            inside |= members
            for latch in filter(members.__contains__, flow.predecessors[item.header]):
                label = _split_jump(kernel, latch, item.header)
                calls[label] = kernel.blocks[label].instructions[0]
                positions[label] = 2 * len(positions)
        return inside

    visit(nest(flow, flow.order, {label for label in calls if in_warp(calls[label])}))
    return positions


def _split_jump(kernel: Function, source: str, target: str) -> str:
    label, end = kernel.fresh(), kernel.blocks[source].terminator
    kernel.blocks[label] = Block(label, [in_step(), Instruction("br", labels=[target])])
    end.labels = [label if old == target else old for old in end.labels]
    for phi in kernel.blocks[target].phis:
        phi.labels = [label if old == source else old for old in phi.labels]
    return label


class Steps(Waiting):
    """Prints the waits of a kernel that runs in steps.

    Attributes:
        positions: What `order_waits` gave.
        wanted: The variable for the position at which the work-item waits. It is all ones while the
            work-item runs, and so once it has returned.
    """

    def __init__(
        self, body: Body, calls: Mapping[str, Instruction], positions: dict[str, int]
    ) -> None:
        super().__init__(body, calls)
        self.positions = positions
        self.wanted, self._turn, self._kind, self._mask = (body.code.variable() for _ in range(4))
        self._kinds = sorted({call.callee for call in calls.values() if _names_lanes(call)})

    def declarations(self) -> list[str]:
        lines = [*super().declarations(), "var<workgroup> votes: array<atomic<u32>, 2>;"]
        return lines + ["var<workgroup> meeting: array<vec2<u32>, THREADS>;"] * bool(self._kinds)

    def shared_bytes(self) -> tuple[int, int]:
        return 16, super().shared_bytes()[1] + 8 * bool(self._kinds)

    def arrive(self, label: str) -> None:
        super().arrive(label)
        if (call := self._calls.get(label)) and _names_lanes(call):
            self._code.assign(self._kind, 1 + self._kinds.index(call.callee))
            self._code.assign(self._mask, self._body.one(call.operands[0])[0])
        elif call:
            self._code.assign(self._kind, 0)

    def wait(self, label: str) -> None:
        self._receive(label)

    def start(self) -> list[Statement]:
        """Write the code before the loop."""
        with self._code.collecting() as statements:
            for variable in (self.wanted, self._turn, self._kind, self._mask, *self._given):
                self._code.assign(variable, 0)
            self._code.do(f"if rank == 0u {{ atomicStore(&votes[0], {ONES}u); }}")
            self._code.do("workgroupBarrier();")
        return statements

    def turn(self) -> tuple[list[Statement], str]:
        """Write the start of a turn, and name the position from which the work-item goes on."""
        code = self._code
        with code.collecting() as statements:
            wanted = code.read(self.wanted)
            waits = code.less(wanted, ONES)
            vote = code.select(self._may_go(waits), wanted, _STUCK)
            least = self._least(vote)
            both_named = code.equal(code.binary(code.binary(least, "&", vote), "&", 1), 1)
            goes = code.either(code.equal(vote, least), code.less(_STUCK, least))
            goes = code.both(
                waits, code.either(goes, code.both(both_named, code.less(vote, _STUCK)))
            )
            if self._given:
                self._publish([code.select(goes, code.read(each), 0) for each in self._given])
                code.do("workgroupBarrier();")
            code.assign(self.wanted, code.select(goes, ONES, wanted))
            return statements, spell(code.select(goes, wanted, ONES))

    def _may_go(self, waits: Word) -> Word:
        if not self._kinds:
            return True
        code = self._code
        kind = spell(code.select(waits, code.read(self._kind), ONES))
        code.do(f"meeting[rank] = vec2({kind}, {self._mask});")
        code.do("workgroupBarrier();")
        return code.read("all_have_come(rank)", "bool")

    def _least(self, vote: Word) -> str:
        """Count the votes, and end the kernel if there is none. Turns use two words in turn."""
        code, turn = self._code, self._code.read(self._turn)
        code.assign(self._turn, other := code.binary(turn, "^", 1))
        code.do(f"if rank == 0u {{ atomicStore(&votes[{other}], {ONES}u); }}")
        code.do(f"if {vote} != {ONES}u {{ atomicMin(&votes[{turn}], {vote}); }}")
        self._order_buffers([*self._calls])
        least = code.read(f"workgroupUniformLoad(&votes[{turn}])")
        code.do(f"if {least} == {ONES}u {{ break; }}")
        return least
