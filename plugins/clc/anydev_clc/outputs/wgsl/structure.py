"""Turns jumps into `if`, `loop` and `break`.

At each point of the text, the work-items there are on their way to some goals. A goal's code is
printed as soon as every jump to it has been, so it lies within the braces of its dominator. If
other work-items pass that point too, a flag guards it. Where all have one goal there is no guard,
so a barrier that the whole group reaches is never under a condition that differs within it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import Statement, Word, spell
from anydev_clc.outputs.wgsl.loops import Again, Goal, Loop, Loops
from anydev_clc.outputs.wgsl.scopes import Scopes
from anydev_clc.outputs.wgsl.steps import Steps

_END = ""
_USUAL_DEPTH = 24
"""Deeper code is put off, and follows under a flag."""
_MOST_DEPTH = 56
"""Direct3D allows 64 levels, and wgpu's compiler adds some."""


class Printed(NamedTuple):
    """A block's code.

    Attributes:
        condition: True to take the first of two jumps.
        jumps: The code that sets the phis of each successor.
    """

    statements: list[Statement]
    condition: Word
    jumps: dict[str, list[Statement]]


class Structure:
    """Prints a kernel's blocks into `scopes`."""

    def __init__(
        self, body: Body, blocks: Mapping[str, Printed], scopes: Scopes, steps: Steps | None
    ) -> None:
        self._body, self._blocks, self._out, self._steps = body, blocks, scopes, steps
        flow, code = body.flow, body.code
        self._loops = loops = Loops(flow, [*steps.positions][1:] if steps else ())
        self._rank = {label: rank for rank, label in enumerate(flow.order)}
        self._jumps = Counter(loops.goal(at, to) for at in flow.order for to in blocks[at].jumps)
        self._flags: dict[Goal, str] = defaultdict(lambda: code.variable("bool"))
        self._wanted: dict[Loop, str] = defaultdict(code.variable)
        self._exits: dict[Loop | None, Counter[Goal]] = defaultdict(Counter)

    def print(self) -> None:
        whole, steps = self._loops.whole, self._steps
        if not (whole and steps):
            self._follow(self._block(self._body.flow.order[0]), None, to_the_end=True)
            return
        self._wanted[whole] = steps.wanted
        self._out.add(steps.start())
        with self._out.inside("loop", resumes=True):
            statements, position = steps.turn()
            self._out.add(statements)
            self._follow(self._headers(whole, position) + Counter([_END]), whole, to_the_end=True)

    def _position(self, loop: Loop, header: str) -> int:
        steps = self._steps if loop is self._loops.whole else None
        return steps.positions[header] if steps else self._rank[header]

    def _follow(
        self, goals: Counter[Goal], loop: Loop | None, to_the_end: bool = False
    ) -> Counter[Goal]:
        """Print each goal that is due, and return the rest with their numbers of jumps."""
        out = self._out
        while True:
            for goal in [g for g in goals if g != _END and self._loops.level(g) is not loop]:
                self._flag_if_alone(goals)
                out.do("break;" if len(goals) == 1 else f"if {self._flags[goal]} {{ break; }}")
                self._exits[loop][goal] += goals.pop(goal)
            due = [g for g in goals if not isinstance(g, Again) and goals[g] == self._jumps[g]]
            if not due or (out.depth > _USUAL_DEPTH and not to_the_end):
                self._flag_if_alone(goals)
                return goals
            goal = min(due, key=lambda g: self._rank[g.headers[0] if isinstance(g, Loop) else g])
            del goals[goal]
            if not goals:
                goals = self._enter(goal)
                continue
            with out.inside(f"if {self._flags[goal]}"):
                goals += self._follow(self._enter(goal), loop)

    def _flag_if_alone(self, goals: Counter[Goal]) -> None:
        """Note the goal before other work-items join. With several, each has been noted."""
        if len(goals) == 1:
            flag = self._flags[next(iter(goals))]
            self._out.do(f"{flag} = true;", flag)

    def _enter(self, goal: str | Loop) -> Counter[Goal]:
        if isinstance(goal, str):
            return self._block(goal)
        if self._out.depth >= _MOST_DEPTH:
            self._body.current = self._body.flow.function.blocks[goal.headers[0]].terminator
            raise self._body.refuse(f"nests loops past WGSL's limit of {_MOST_DEPTH} levels.")
        with self._out.inside("loop"):
            if len(goal.headers) == 1:
                goals = self._block(goal.headers[0])
            else:
                with self._body.code.collecting() as statements:
                    position = self._body.code.read(self._wanted[goal])
                self._out.add(statements)
                goals = self._headers(goal, position)
            self._follow(goals, goal, to_the_end=True)
        return self._exits.pop(goal, Counter())

    def _headers(self, loop: Loop, position: str) -> Counter[Goal]:
        goals: Counter[Goal] = Counter()
        for header in loop.headers:
            with self._out.inside(f"if {position} == {self._position(loop, header)}u"):
                goals += self._follow(self._block(header), loop)
        return goals

    def _block(self, label: str) -> Counter[Goal]:
        statements, condition, jumps = self._blocks[label]
        self._out.add(statements)
        if len(jumps) < 2:
            return self._jump(label, *jumps) if jumps else Counter([_END])
        goals: Counter[Goal] = Counter()
        for head, target in zip((f"if {spell(condition)}", "else"), jumps, strict=True):
            with self._out.inside(head):
                goals += self._follow(self._jump(label, target), self._loops.around[label])
        return goals

    def _jump(self, source: str, target: str) -> Counter[Goal]:
        self._out.add(self._blocks[source].jumps[target])
        loop = self._loops.around[target]
        if loop and len(loop.headers) > 1 and target in loop.headers:
            wanted = self._wanted[loop]
            self._out.do(f"{wanted} = {self._position(loop, target)}u;", wanted)
        return Counter([self._loops.goal(source, target)])
