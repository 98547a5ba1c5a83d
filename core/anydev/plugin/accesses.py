"""Learns how a kernel walks through memory, so that the core can choose a block that suits it.

A compiler reads a kernel's instructions once, in order, and gives each integer or address a `Sum`.
The result is the note `accesses` in `KernelInfo.extra`, which modules/tiles.py reads:

- `along` has for each axis the weight of the accesses that want neighbouring threads along it.
- `loops` says that the kernel has a loop.
- `shared` says that loops read as a matrix product does: the same for every row, and for every
  column.

The note also vouches that the kernel cannot tell which block it has: it uses local ids, group ids
and their counts only to form global ids and sizes. That part must be sure, since `row = blockIdx.y`
is right in a block of one row and wrong in any other. The steps through memory are estimates.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, ClassVar

Sum = Mapping[str, int]
"""A factor for each of its terms: `1`, `?` for all that is unknown, `id.x` for a global id, one of
the block's own numbers, or a name of the reader's that starts with `%`."""

AXES = "xyz"
_FAR = 1 << 20
"""What an unknown factor is taken for. Most are the length of a row."""
_NEAR = 64
"""The most bytes between the accesses of neighbours that count as contiguous."""
_TURNS, _WRITE = 32, 2
"""The weights of a loop and of a store, where a load has 1."""
_IDS = tuple(f"id.{axis}" for axis in AXES)
_OF_BLOCK = frozenset(
    f"{name}.{axis}" for name in ("ctaid", "ntid", "nctaid", "start") for axis in AXES
)
_PRODUCTS = {
    frozenset((f"{count}.{axis}", f"ntid.{axis}")): product
    for axis in AXES
    for count, product in (("ctaid", f"start.{axis}"), ("nctaid", "?"))
}


class SeesBlock(Exception):
    """The kernel's results may depend on its block, or it is too hard to follow."""


class Accesses:
    """The arithmetic of sums, and the accesses of one kernel."""

    UNKNOWN: ClassVar[Sum] = {"?": 1}

    def __init__(self) -> None:
        self._steps: list[list[int]] = []
        self._weights: list[int] = []
        self._labels: dict[str, int] = {}
        self._loops: dict[str, int] = {}

    @staticmethod
    def register(name: str, axis: str) -> Sum:
        """Return the global `id`, or one of NVIDIA's `tid`, `ntid`, `ctaid` and `nctaid`."""
        return {f"id.{axis}": 1, f"start.{axis}": -1} if name == "tid" else {f"{name}.{axis}": 1}

    @staticmethod
    def number(value: int) -> Sum:
        """Return a constant."""
        return {"1": value} if value else {}

    @staticmethod
    def constant(value: Sum) -> int | None:
        """Undo `number`, or return None for what is no constant."""
        return value.get("1", 0) if len(value) == ("1" in value) else None

    @staticmethod
    def add(first: Sum, second: Sum, times: int = 1) -> Sum:
        """Add a multiple of the second to the first."""
        total = dict(first)
        for term, factor in second.items():
            total[term] = 1 if term == "?" else total.get(term, 0) + factor * times
        if "?" in first and "?" in second:  # Estimates do not cancel, as in `y - max(y - r, 0)`.
            total |= {id: first[id] for id in _IDS if id in first and not total[id]}
        if any(abs(factor) >> 96 for factor in total.values()):
            return Accesses.use(first, second)
        return {term: factor for term, factor in total.items() if factor}

    @classmethod
    def multiply(cls, first: Sum, second: Sum) -> Sum:
        """Multiply two sums."""
        for one, other in ((first, second), (second, first)):
            if (times := cls.constant(other)) is not None:
                return cls.add({}, one, times)
        if len(first) == len(second) == 1 and (term := _PRODUCTS.get(frozenset((*first, *second)))):
            return {term: sum(first.values()) * sum(second.values())}
        return {
            **cls.use(first, second),
            **{id: _FAR for id in _IDS if id in first or id in second},
        }

    @classmethod
    def use(cls, *values: Sum) -> Sum:
        """Take the operands of any other operation, and return its unknown result.

        Raises:
            SeesBlock: One of them depends on the block.
        """
        if not all(map(_OF_BLOCK.isdisjoint, values)):
            raise SeesBlock
        return cls.UNKNOWN

    @classmethod
    def like(cls, *values: Sum) -> Sum:
        """Like `use`, for a result that mostly moves as an operand does, such as a minimum."""
        moving = max(values, key=lambda value: sum(id in value for id in _IDS), default={})
        return {**moving, **cls.use(*values)}

    def access(self, address: Sum, writes: bool) -> None:
        """Record a load or a store."""
        self.use(address)
        if any(steps := [abs(address.get(id, 0)) for id in _IDS]):
            self._steps.append(steps)
            self._weights.append(_WRITE if writes else 1)

    def label(self, name: str) -> None:
        """Record a place to jump to."""
        self._labels[name] = len(self._steps)

    def jump(self, name: str) -> None:
        """Record a jump. One to an earlier label ends a loop."""
        if name in self._labels:
            self._loops[name] = len(self._steps)

    def note(self) -> dict[str, Any]:
        """Return what to add to `KernelInfo.extra`."""
        changes = [0] * (len(self._steps) + 1)
        for name, end in self._loops.items():
            changes[self._labels[name]] += 1
            changes[end] -= 1
        along, likely, repeated = [0, 0, 0], 0, set()
        for steps, weight, depth in zip(
            self._steps, self._weights, accumulate(changes), strict=False
        ):
            weight *= _TURNS ** max(0, min(depth, 3))
            if depth > 0:
                repeated.add(tuple(bool(step) + (step > _NEAR) for step in steps[:2]))
            if max(steps) <= _NEAR:  # in a small table, or in one row
                continue
            near = [axis for axis, step in enumerate(steps) if 0 < step <= _NEAR]
            if near[:1] == [0] and steps[0] == min(filter(None, steps)):  # x picks a colour
                near = [0]
            if not near and not steps[1] and steps[0]:
                likely += weight
            else:
                for axis in near or [0]:
                    along[axis] += weight
        # An unknown factor of x may be a stride of 1, so by itself it changes nothing.
        along[1] += likely * bool(along[1])
        shared = repeated >= {(1, 0), (0, 2)}  # contiguous along x alone, and far along y alone
        return {"accesses": {"along": along, "loops": bool(self._loops), "shared": shared}}
