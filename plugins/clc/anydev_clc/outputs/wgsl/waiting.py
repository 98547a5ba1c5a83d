"""Prints barriers and exchanges, for a kernel in which the whole group comes to each of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from anydev_clc.ir.flow import reverse_postorder
from anydev_clc.ir.model import Instruction
from anydev_clc.ir.primitives import BARRIER
from anydev_clc.ir.provenance import written_by
from anydev_clc.ir.types import GLOBAL
from anydev_clc.outputs.wgsl import exchanges
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import spell
from anydev_clc.outputs.wgsl.integers import Words

_GLOBAL_FENCE = 2


class Waiting:
    """Prints a kernel's waits, which are `calls` by the blocks that they start."""

    def __init__(self, body: Body, calls: Mapping[str, Instruction]) -> None:
        self._body, self._code, self._calls = body, body.code, calls
        used = body.flow.function.used_names()
        self._exchanges = {label for label, call in calls.items() if call.name in used}
        planes = max((exchanges.plane_count(calls[label]) for label in self._exchanges), default=0)
        self._given = [body.code.variable() for _ in range(planes)]
        self._after_writes = _after_writes(body)

    def declarations(self) -> list[str]:
        planes = len(self._given)
        return [f"var<workgroup> given: array<u32, {planes}u * THREADS>;"] if planes else []

    def shared_bytes(self) -> tuple[int, int]:
        """The local memory that the waits need for the group, and for each work-item."""
        return 0, 4 * len(self._given)

    def arrive(self, label: str) -> None:
        """Write what a work-item does as it jumps to a block."""
        if call := self._calls.get(label):
            words = exchanges.given(self._body, call) if label in self._exchanges else []
            for variable, word in zip(self._given, words + [0] * len(self._given), strict=False):
                self._code.assign(variable, word)

    def wait(self, label: str) -> None:
        """Write the wait that starts a block, and give its result a value."""
        if label in self._exchanges:
            count = exchanges.plane_count(self._calls[label])
            self._publish([*map(self._code.read, self._given[:count])])
            self._code.do("workgroupBarrier();")
            self._receive(label)
        self._order_buffers([label])
        self._code.do("workgroupBarrier();")

    def _publish(self, words: Words) -> None:
        for plane, word in enumerate(words):
            self._code.do(f"given[{plane}u * THREADS + rank] = {spell(word)};")

    def _receive(self, label: str) -> None:
        if label in self._exchanges:
            call = self._calls[label]
            self._body.set(call.name, [exchanges.result(self._body, call)])

    def _order_buffers(self, labels: Iterable[str]) -> None:
        """That is slow, so it is done only if one of these waits asks for it and it may matter."""
        for label in self._after_writes.intersection(labels):
            call = self._calls[label]
            fences = call.operands[0].integer if call.callee == BARRIER else None
            if fences is None or fences & _GLOBAL_FENCE:
                self._code.do("storageBarrier();")
                return


def _after_writes(body: Body) -> set[str]:
    """The blocks that may start after a buffer has been written."""
    flow = body.flow

    def writes(label: str) -> bool:
        written = (to for each in flow.function.instructions([label]) for to in written_by(each))
        return any(GLOBAL in body.provenance.spaces(to) for to in written)

    first = [to for label in filter(writes, flow.order) for to in flow.successors[label]]
    return set(reverse_postorder("", (flow.successors | {"": first}).__getitem__))
