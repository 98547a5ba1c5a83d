"""Decides which binding each pointer of a launch goes through.

WGSL assumes that two variables never alias, and WebGPU refuses a buffer that is bound both
read-only and writable. So pointers into one allocation share one binding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from anydev.plugin import ArgumentError, Region
from anydev_wgpu.compiled.format import Text
from anydev_wgpu.driver import Device, Memory, Range
from anydev_wgpu.formats.model import OFFSET_ALIGNMENT, round_up

_WIDEST = 16
_MOST_BYTES = 2**31 - _WIDEST  # the compiler takes offsets for signed 32-bit numbers


class Slot(NamedTuple):
    """One binding's variable.

    Attributes:
        tag: That of the pointers that share it; 0 for the stand-in that null atomics name.
        written: It is `read_write`.
        atomic: Its elements are atomic.
        width: The words in each element.
    """

    tag: int
    written: bool
    atomic: bool
    width: int


class Plan(NamedTuple):
    """Where a launch's pointers go.

    Attributes:
        tags: For each of the kernel's buffers, its `TAG`.
        offsets: For each, its byte offset within its binding.
        slots: The bindings, in order.
        ranges: What is bound to each.
    """

    tags: tuple[int, ...]
    offsets: tuple[int, ...]
    slots: tuple[Slot, ...]
    ranges: tuple[Range, ...]


class _Window(NamedTuple):
    start: int
    end: int
    members: list[int]


def plan(device: Device, text: Text, regions: Sequence[Region | None]) -> Plan:
    """Bind a region, or null, for each of a kernel's buffers."""
    most = min(device.limits["max-storage-buffer-binding-size"] // _WIDEST * _WIDEST, _MOST_BYTES)
    extents: dict[Memory, list[_Window]] = {}
    for k, (buffer, region) in enumerate(zip(text.buffers, regions, strict=True)):
        if region:
            end = region.offset + (region.nbytes if buffer.width else 1)
            extents.setdefault(region.handle, []).append(_Window(region.offset, end, [k]))
    tags, offsets = [0] * len(regions), [0] * len(regions)
    bound: list[tuple[Slot, Range]] = []
    for memory, own in extents.items():
        written = any(text.buffers[extent.members[0]].written for extent in own)
        for start, end, members in _windows(memory, own, most, text.compares):
            if end - start > most:
                raise _too_large(text, members, end - start, most)
            tag = 1 + min(members)
            for k in members:
                tags[k] = tag
            for extent in own:
                if extent.members[0] in members:
                    offsets[extent.members[0]] = extent.start - start
            if used := [text.buffers[k] for k in members if text.buffers[k].width]:
                atomic, width = any(b.atomic for b in used), min(b.width for b in used)
                bound.append((Slot(tag, written, atomic, width), (memory, start, end - start)))
    if any(buffer.atomic and not tag for buffer, tag in zip(text.buffers, tags, strict=True)):
        bound.append((Slot(0, True, True, 1), (device.scratch, 0, _WIDEST)))
    if len(bound) > (allowed := device.limits["max-storage-buffers-per-shader-stage"]):
        extra = sorted(slot.tag for slot, _ in bound)[allowed]
        raise ArgumentError(
            f"{text.info.name} uses {len(bound)} buffers, and this device binds at most {allowed}, "
            f"which leaves out {_name(text, extra - 1)}. Views of one buffer count as one"
        )
    slots, ranges = zip(*bound, strict=True) if bound else ((), ())
    return Plan(tuple(tags), tuple(offsets), slots, ranges)


def _windows(memory: Memory, extents: list[_Window], most: int, as_one: bool) -> list[_Window]:
    """Cover the extents in one allocation with one binding, or failing that with several.

    Addresses in two bindings say nothing of each other, so a kernel may need them `as_one`.
    """
    if memory.nbytes <= most:  # all its views can then use the same bind group
        return [_joined([_Window(0, memory.nbytes, []), *extents])]
    whole = _aligned(_joined(extents))
    if as_one or whole.end - whole.start <= most:
        return [whole]
    apart: list[_Window] = []
    for extent in sorted(extents):
        if apart and extent.start < apart[-1].end:
            apart[-1] = _joined([apart[-1], extent])
        else:
            apart.append(extent)
    return [_aligned(window) for window in apart]


def _joined(windows: list[_Window]) -> _Window:
    starts, ends, members = zip(*windows, strict=True)
    return _Window(min(starts), max(ends), [k for each in members for k in each])


def _aligned(window: _Window) -> _Window:
    """Widen a window to what can be bound. An allocation's size is a multiple of both units."""
    start, end, members = window
    return _Window(start - start % OFFSET_ALIGNMENT, round_up(end, _WIDEST), members)


def _too_large(text: Text, members: list[int], nbytes: int, most: int) -> ArgumentError:
    names = " and ".join(_name(text, k) for k in sorted(members))
    return ArgumentError(
        f"{text.info.name}: the buffer for {names} spans {nbytes:,} bytes, but this device binds "
        f"at most {most:,}. Pass slices of it to several launches"
    )


def _name(text: Text, k: int) -> str:
    position = text.buffers[k].parameter
    if position is None:
        return "the module's tables and variables"
    return (text.info.parameters or ())[position].name
