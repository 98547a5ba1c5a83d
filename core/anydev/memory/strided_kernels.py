"""The core's own kernels for a strided copy within a device, in OpenCL C and in WGSL."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from math import gcd, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from anydev.memory.layout import reach
from anydev.modules.kernels import LoadedKernel
from anydev.plugin.code import KernelInfo, Source
from anydev.plugin.commands import Argument, Launch, Region
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease
from anydev.runtime.submission import Work

# Each work-item may get its own copy of the table of axes, so the usual kernel has room for 8. An
# array with over 40 axes longer than 1 fits in no memory.
_AXES = (8, 40)
_MOST_ITEMS = 1 << 22
_WINDOW_BYTES = 64 << 20  # WGSL has no 64-bit offsets, and every device binds twice as much


class Axis(NamedTuple):
    """An axis of a copy: its length, and each side's stride in bytes."""

    extent: int
    dst: int
    src: int


class Walk(NamedTuple):
    """The elements of a copy: where each side's first one is, and the axes, fastest first."""

    dst: int
    src: int
    axes: Sequence[Axis]

    def spans(self, unit: int) -> Iterator[tuple[int, int]]:
        """Yield the offsets of each side's first byte and of one past its last."""
        for side, start in enumerate((self.dst, self.src), 1):
            extents, strides = zip(*((axis.extent, axis[side]) for axis in self.axes), strict=True)
            below, above = reach(extents, strides, unit)
            yield start + below, start + above

    def windows(self, unit: int) -> Iterator[Walk]:
        """Split the walk into parts that span at most `_WINDOW_BYTES` on both sides."""
        if all(high - low <= _WINDOW_BYTES for low, high in self.spans(unit)):
            yield self
            return
        lengths = [(a.extent - 1) * max(abs(a.dst), abs(a.src)) for a in self.axes]
        axis = self.axes[at := lengths.index(max(lengths))]
        half = axis.extent // 2
        for start, extent in ((0, half), (half, axis.extent - half)):
            axes = [*self.axes[:at], axis._replace(extent=extent), *self.axes[at + 1 :]]
            part = Walk(self.dst + start * axis.dst, self.src + start * axis.src, axes)
            yield from part.windows(unit)


def available(context: Context) -> bool:
    """Tell whether a device can run these kernels."""
    return not context.adapter.languages.isdisjoint(("opencl-c", "wgsl"))


def launch(work: Work, dst: Any, src: Any, width: int, runs: Walk) -> None:
    """Queue a copy of runs of `width` bytes, between the allocations with these handles."""
    context = work.context
    portable = "opencl-c" in context.adapter.languages
    bases = (dst, src) if context.info.pointers else ()
    pitches = (pitch for axis in runs.axes for pitch in axis[1:])
    unit = gcd(8 if portable else 4, width, runs.dst, runs.src, *bases, *pitches)
    walk = runs._replace(axes=[Axis(width // unit, unit, unit), *runs.axes])
    room = next(room for room in _AXES if len(walk.axes) <= room)
    kernel, module = _kernel(context, "strided.cl" if portable else "strided.wgsl", room)
    work.use(module)
    for part in [walk] if portable else walk.windows(unit):
        count = prod(axis.extent for axis in part.axes)
        (dst_low, dst_high), (src_low, src_high) = part.spans(unit)
        if portable:
            dst_low = src_low = 0
            table = np.zeros((3, room), np.int64)
            table[:, : len(part.axes)] = np.transpose(part.axes)
            head = struct.pack("=5q", part.dst, part.src, count, unit, len(part.axes))
        else:
            alignment = max(4, context.info.limits.offset_alignment)
            dst_low, src_low = dst_low - dst_low % alignment, src_low - src_low % alignment
            table = np.zeros((room, 4), np.int32)
            axes = [axis for axis in part.axes if axis.extent > 1]  # whose strides fit 32 bits
            table[: len(axes), :3] = np.reshape(axes, (-1, 3))
            head = struct.pack("=4i", part.dst - dst_low, part.src - src_low, count, unit)
        args: tuple[Argument, ...] = (
            Region(dst, dst_low, dst_high - dst_low),
            Region(src, src_low, src_high - src_low),
            head + table.tobytes(),
        )
        shape = kernel.shapes.resolve(None, min(count, _MOST_ITEMS), None, None, 0)
        work.submit(Launch(kernel.handle, kernel.info, shape.grid, shape.block, 1, 0, args))


def _kernel(context: Context, file: str, room: int) -> tuple[LoadedKernel, Lease]:
    """Load a kernel for up to `room` axes, once. Also return the lease on its module."""
    key = f"{file} {room}"
    if key not in context.helpers:
        from anydev.modules import inputs, loading  # slow to import

        path = Path(__file__).with_name(file)
        source = inputs.for_load(path, None, inputs.settings({"AXES": room}), ())
        assert isinstance(source, Source)
        module = loading.from_source(context, source)
        (info,) = module.code.kernels or (KernelInfo(name="strided_copy"),)
        context.helpers[key] = LoadedKernel(context, module.lease.handle, info), module.lease
    found: tuple[LoadedKernel, Lease] = context.helpers[key]
    return found
