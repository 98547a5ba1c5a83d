"""Turns a copy between two strided arrays into few driver calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

from anydev.errors import UnsupportedError
from anydev.memory import strided_kernels
from anydev.memory.layout import Shape
from anydev.memory.strided_kernels import Axis, Walk
from anydev.memory.view import View
from anydev.plugin.commands import Copy, HostBytes, Pitched, Region
from anydev.runtime.context import Context
from anydev.runtime.submission import Work

_MOST_PITCH = 2**31 - 1
_MOST_CALLS = 16
_NARROW_BYTES = 32
_MANY_ROWS = 1 << 14


class Side(NamedTuple):
    """An array in a device's allocation or, if `host` is given, in those bytes."""

    handle: Any
    offset: int
    strides: Shape
    host: HostBytes | None = None

    @classmethod
    def of(cls, view: View) -> Side:
        return cls(view.lease.handle, view.layout.offset, view.layout.strides)

    def memory(self, offset: int, nbytes: int) -> Region | HostBytes:
        """Return some bytes, at an offset from the element at index 0."""
        offset += self.offset
        if self.host is None:
            return Region(self.handle, offset, nbytes)
        return self.host[offset : offset + nbytes]


class BoxCopy:
    """A copy as boxes of `slices` of `rows` of `width` bytes, one for each index of `outer`."""

    def __init__(self, shape: Shape, itemsize: int, dst: Shape, src: Shape) -> None:
        """Merge the axes that are contiguous. `dst` and `src` are each side's strides."""
        self.dst_offset = self.src_offset = 0
        found = []
        for extent, to, from_ in zip(shape, dst, src, strict=True):
            if to < 0:  # walking both sides backwards copies the same elements
                self.dst_offset += to * (extent - 1)
                self.src_offset += from_ * (extent - 1)
                to, from_ = -to, -from_
            if extent > 1:
                found.append(Axis(extent, to, from_))
        merged = [Axis(itemsize, 1, 1)]
        for axis in sorted(found, key=lambda axis: axis.dst):
            inner = merged[-1]
            if (axis.dst, axis.src) == (inner.extent * inner.dst, inner.extent * inner.src):
                merged[-1] = inner._replace(extent=inner.extent * axis.extent)
            else:
                merged.append(axis)
        self.width, self.axes = merged[0].extent, tuple(merged[1:])
        runs = prod(axis.extent for axis in self.axes)
        self.narrow = self.width <= _NARROW_BYTES and runs >= _MANY_ROWS
        self.outer = list(self.axes)
        self.rows = self._take([axis for axis in self.outer if self._can_be_rows(axis)])
        self.slices = self._take([axis for axis in self.outer if self._can_be_slices(axis)])

    def _take(self, choices: list[Axis]) -> Axis | None:
        # The fastest axis that fits leaves the slower ones free to be slices.
        best = min(choices, key=lambda axis: axis.dst, default=None)
        if best is not None:
            self.outer.remove(best)
        return best

    def _can_be_rows(self, axis: Axis) -> bool:
        return all(self.width <= pitch <= _MOST_PITCH for pitch in axis[1:])

    def _can_be_slices(self, axis: Axis) -> bool:
        rows = self.rows
        return rows is not None and all(
            pitch % row == 0 and rows.extent * row <= pitch and pitch // row <= _MOST_PITCH
            for pitch, row in zip(axis[1:], rows[1:], strict=True)
        )

    def needs_kernel(self, context: Context, boxes: bool = True) -> bool:
        """Tell whether the driver would need so many calls that our own kernel is better."""
        axes = self.outer if boxes and context.plugin.has("copy_rect") else self.axes
        calls = prod(axis.extent for axis in axes)
        return calls > _MOST_CALLS and strided_kernels.language(context) is not None

    def wants_kernel(self, context: Context, on_device: bool) -> bool:
        """Tell whether our own kernel is faster than the driver, however few calls that needs.

        With a side on the host the kernel needs a temporary, which only many narrow rows are worth.
        """
        faster = (on_device or self.narrow) and strided_kernels.beat_boxes(context)
        return faster or self.needs_kernel(context)

    def origins(self, axes: Sequence[Axis]) -> Iterator[tuple[int, int]]:
        """Yield both sides' offsets at each index of some axes."""
        for index in product(*(range(axis.extent) for axis in axes)):
            steps = list(zip(index, axes, strict=True))
            yield (
                self.dst_offset + sum(i * axis.dst for i, axis in steps),
                self.src_offset + sum(i * axis.src for i, axis in steps),
            )


boxes = lru_cache(maxsize=256)(BoxCopy)
"""Plan a copy, or return the plan made before. It holds wherever the arrays start."""


def copy(work: Work, shape: Shape, itemsize: int, dst: Side, src: Side, pinned: bool) -> None:
    """Queue a copy between arrays that do not overlap.

    With a side on the host, `UnsupportedError` means that the driver refused the boxes, and that
    the caller should pack the data on the device.
    """
    plan = boxes(shape, itemsize, dst.strides, src.strides)
    on_device = dst.host is None and src.host is None
    if on_device and not plan.axes:
        to, from_ = dst.offset + plan.dst_offset, src.offset + plan.src_offset
        work.submit(Copy(Region(dst.handle, to, plan.width), Region(src.handle, from_, plan.width)))
    elif on_device and plan.wants_kernel(work.context, on_device=True):
        _launch(work, plan, dst, src)
    else:
        work.submit(partial(_by_driver, plan, dst, src, pinned))


def _by_driver(plan: BoxCopy, dst: Side, src: Side, pinned: bool, work: Work) -> None:
    if plan.rows is not None:
        try:
            return _by_boxes(plan, plan.rows, dst, src, work)
        except UnsupportedError:
            if plan.needs_kernel(work.context, boxes=False):
                if dst.host is None and src.host is None:
                    return _launch(work, plan, dst, src)
                raise
    for to, from_ in plan.origins(plan.axes):
        sides = dst.memory(to, plan.width), src.memory(from_, plan.width)
        work.context.hooks.copy(*sides, work.queue.handle, pinned)


def _by_boxes(plan: BoxCopy, rows: Axis, dst: Side, src: Side, work: Work) -> None:
    slices = plan.slices or Axis(1, rows.extent * rows.dst, rows.extent * rows.src)

    def pitched(side: Side, offset: int, row: int, layer: int) -> Pitched:
        nbytes = (slices.extent - 1) * layer + (rows.extent - 1) * row + plan.width
        return Pitched(side.memory(offset, nbytes), row, layer)

    for to, from_ in plan.origins(plan.outer):
        target, source = (
            pitched(dst, to, rows.dst, slices.dst),
            pitched(src, from_, rows.src, slices.src),
        )
        extent = plan.width, rows.extent, slices.extent
        work.context.hooks.copy_rect(target, source, extent, work.queue.handle)


def _launch(work: Work, plan: BoxCopy, dst: Side, src: Side) -> None:
    runs = Walk(dst.offset + plan.dst_offset, src.offset + plan.src_offset, plan.axes)
    strided_kernels.launch(work, dst.handle, src.handle, plan.width, runs)
