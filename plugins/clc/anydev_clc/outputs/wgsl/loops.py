"""Finds a kernel's loops. Each is a largest cycle, which `goto` may give several entries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from anydev_clc.ir.flow import Flow, reverse_postorder


@dataclass(eq=False)
class Loop:
    """Some blocks. A jump from among them to one of the `headers` starts a new turn."""

    headers: list[str]
    members: set[str]
    parent: Loop | None


class Again(NamedTuple):
    """The next turn of a loop."""

    loop: Loop


Goal = str | Loop | Again
"""Where a jump leads, as seen from its source: to a block, into a loop, or round one."""


class Loops:
    """The tree of loops. With `resumed` blocks, all the kernel is a loop that has those headers.

    Attributes:
        around: The innermost loop around each block, if any.
    """

    def __init__(self, flow: Flow, resumed: Sequence[str] = ()) -> None:
        self._flow = flow
        self.around: dict[str, Loop | None] = {}
        self.whole = Loop([flow.order[0], *resumed], set(flow.order), None) if resumed else None
        pending = [(flow.order, self.whole)]
        while pending:
            pending += self._split(*pending.pop())

    def _split(self, labels: list[str], outer: Loop | None) -> list[tuple[list[str], Loop | None]]:
        flow, left, found = self._flow, set(labels), list[tuple[list[str], Loop | None]]()
        cut = set(outer.headers if outer else ())

        def later(label: str) -> list[str]:
            if not label:
                return labels
            return [to for to in flow.successors[label] if to in left and to not in cut]

        def earlier(label: str) -> list[str]:
            return [at for at in flow.predecessors[label] if at in left and label not in cut]

        for label in reverse_postorder("", later)[1:]:
            if label in left and not earlier(label):
                self.around[label] = outer
                left.remove(label)
            elif label in left:
                cycle = set(reverse_postorder(label, earlier))
                members = [each for each in labels if each in cycle]
                headers = [
                    each for each in members if not cycle.issuperset(flow.predecessors[each])
                ]
                found.append((members, Loop(headers, cycle, outer)))
                left -= cycle
        return found

    def goal(self, source: str, target: str) -> Goal:
        loop, entered = self.around[target], None
        while loop and source not in loop.members:
            loop, entered = loop.parent, loop
        return entered or (Again(loop) if loop and target in loop.headers else target)

    def level(self, goal: Goal) -> Loop | None:
        """The loop in whose body a goal lies."""
        if isinstance(goal, Again):
            return goal.loop
        return goal.parent if isinstance(goal, Loop) else self.around.get(goal)
