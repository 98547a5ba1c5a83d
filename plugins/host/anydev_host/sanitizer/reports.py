"""Puts what the sanitizer found into words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anydev.plugin import Launch
from anydev_host.sanitizer.description import Description, Span
from anydev_host.sanitizer.records import (
    ATOMIC,
    FLAG,
    SUB_GROUP_SIZE,
    WRITE,
    Record,
    Stamps,
)

_MARK = b"\x01"
_UNFENCED, _SAME_VALUE, _IN_TRANSFER = 1, 2, 4
_VERBS = ("reads it", "writes it", "reads it atomically", "updates it atomically")


class _Finding(NamedTuple):
    """`struct finding` of state.h."""

    kind: int
    record: Record
    other: Record
    address: int
    size: int
    local: bool
    detail: int


@dataclass(frozen=True)
class Reader:
    """Explains the fault of one launch."""

    launch: Launch
    description: Description
    spans: Sequence[Span]
    stamps: Stamps

    def explain(self, fault: bytes) -> str:
        """Return the message for a fault's text, which is a finding or the kernel's own."""
        if not fault.startswith(_MARK):
            return fault.decode(errors="replace")
        kind, record, other, address, size, local, detail = (
            int(fault[at : at + 16], 16) for at in range(1, len(fault), 16)
        )
        records = map(self.stamps.read, (record, other))
        finding = _Finding(kind, next(records), next(records), address, size, bool(local), detail)
        writers = (
            *(self._race, self._unwritten, self._leaked, self._mask, self._misaligned),
            *(
                self._stalled,
                self._unawaited,
                self._uneven,
                self._endless,
                self._too_long,
                self._full,
            ),
        )
        return f"kernel '{self.launch.info.name}', {writers[kind - 1](finding)}"

    def _line(self, record: Record) -> str:
        return self.description.sites[record.site][0]

    def _who(self, record: Record) -> str:
        """Name an access's line and work-item."""
        launch = self.launch
        group, local = _ids(record.group, launch.grid), _ids(record.item, launch.block)
        axes = zip(group, launch.block, local, launch.offset, strict=True)
        ids = {
            "group": group,
            "local": local,
            "global": tuple(g * n + i + o for g, n, i, o in axes),
        }
        return f"{self._line(record)}, {self.description.words['item'].format_map(ids)}"

    def _place(self, finding: _Finding, record: Record | None = None) -> str:
        """Name an element, by the object that an access went through if several overlap."""
        index = self.description.sites[(record or finding.record).site][1]
        spans = [span for span in self.spans if span.object.field is None]
        spans[:0] = [] if index is None else [self.spans[index]]
        span = next((s for s in spans if s.overlaps(finding.address, 1, finding.local)), None)
        space = self.description.words["local"] if finding.local else "global"
        if span is None:
            return f"{space} memory that a loaded pointer or a surface leads to"
        each, element = span.object, span.object.element or finding.size or 1
        number, byte = divmod(finding.address - span.start, element)
        indices = [number] if each.shape is None else np.unravel_index(number, each.shape)
        name = each.name + "".join(f"[{index}]" for index in indices)
        return f"{name}{f' (byte {byte})' * bool(byte)} in {space} memory"

    def _race(self, finding: _Finding) -> str:
        first, second = finding.other, finding.record
        place, other_place = self._place(finding), self._place(finding, first)
        verbs = [_VERBS[record.bits & (WRITE | ATOMIC)] for record in (first, second)]
        if other_place != place:
            verbs[0] += f", as {other_place.rpartition(' in ')[0]}"
        return (
            f"data race on {place}:\n"
            f"  {self._who(first)}: {verbs[0]}\n"
            f"  {self._who(second)}: {verbs[1]}\n"
            f"{self._advice(finding)}"
        )

    def _advice(self, finding: _Finding) -> str:
        first, second, words = finding.other, finding.record, self.description.words
        if finding.detail & _IN_TRANSFER:
            return (
                "One is an asynchronous copy. What comes before it needs a barrier, and what comes "
                "after needs wait_group_events with its event."
            )
        if finding.detail & _UNFENCED:
            flag = "CLK_LOCAL_MEM_FENCE" if finding.local else "CLK_GLOBAL_MEM_FENCE"
            return f"The barrier between them lacks {flag}."
        advice = ""
        if {record.bits & (WRITE | ATOMIC) for record in (first, second)} == {WRITE}:
            advice = "They write different values, so check the index. "
            if finding.detail & _SAME_VALUE:
                advice = "They write one value, but the first follows a read or another value. "
        if first.group != second.group:
            return (
                f"{advice}No barrier orders different {words['group']}s. Use atomics, a second "
                f"launch, or {words['fence']} and then an atomic flag."
            )
        advice += f"Put {words['barrier']} between them, or use atomics."
        volatile = bool((first.bits | second.bits) & FLAG)
        near = first.item // SUB_GROUP_SIZE == second.item // SUB_GROUP_SIZE
        if near and (volatile or self.description.independent):
            advice += (
                f" Lanes of one {words['sub_group']} need not run in step"
                f"{', even on volatile memory' * volatile}; {words['sub_group_barrier']} orders "
                "those alone."
            )
        return advice

    def _read(self, finding: _Finding) -> str:
        return f"{self._who(finding.record)}: uninitialised read of {self._place(finding)}"

    def _unwritten(self, finding: _Finding) -> str:
        used = self._line(finding.other)
        where = f" The value is used at {used}." * (used not in (self._line(finding.record), "?:?"))
        return (
            f"{self._read(finding)}. Nothing has written it, or it is a copy of such memory.{where}"
        )

    def _leaked(self, finding: _Finding) -> str:
        stored = f"the value goes into global memory at {self._line(finding.other)}"
        return f"{self._read(finding)}. Nothing has written it, and {stored}."

    def _mask(self, finding: _Finding) -> str:
        who, lane = self._who(finding.record), finding.record.item % SUB_GROUP_SIZE
        return f"{who}: the mask {finding.detail:#010x} does not name the caller, lane {lane}"

    def _misaligned(self, finding: _Finding) -> str:
        return (
            f"{self._who(finding.record)}: misaligned access of {finding.size} bytes to "
            f"{self._place(finding)}, which a GPU refuses"
        )

    def _stalled(self, finding: _Finding) -> str:
        return (
            f"{self._who(finding.record)}: it waits for {self._place(finding)}, which nothing "
            f"changes. Is a lock never released? Here {self.description.words['group']}s run in "
            "order, so none can wait for a later one"
        )

    def _unawaited(self, finding: _Finding) -> str:
        return (
            f"{self._who(finding.record)}: the group ends with no wait_group_events for this "
            "asynchronous copy, which is a data race with whatever follows"
        )

    def _uneven(self, finding: _Finding) -> str:
        return (
            "only part of a work-group reached an asynchronous copy with the same arguments: "
            f"{self._who(finding.other)} and {self._who(finding.record)} differ"
        )

    def _endless(self, finding: _Finding) -> str:
        return (
            f"{self._who(finding.record)}: this loop never ends. A wait for another's write needs "
            "an atomic or volatile read"
        )

    def _too_long(self, finding: _Finding) -> str:
        return (
            f"one of {math.prod(self.launch.grid):,} groups passes over {finding.detail:,} "
            "barriers and fences, which is more than the sanitizer can count. Check fewer"
        )

    def _full(self, finding: _Finding) -> str:
        return "there is not enough memory for the sanitizer's records. Check a smaller launch"


def _ids(linear: int, sides: Sequence[int]) -> tuple[int, ...]:
    return linear % sides[0], linear // sides[0] % sides[1], linear // (sides[0] * sides[1])
