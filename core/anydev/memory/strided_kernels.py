"""The core's own kernels for a strided copy within a device, in OpenCL C and in WGSL."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import gcd, prod
from pathlib import Path
from typing import Any, NamedTuple

from anydev.errors import CompileError, ModuleError, UnsupportedError
from anydev.memory.layout import reach
from anydev.modules.kernels import LoadedKernel
from anydev.plugin.code import KernelInfo, Source
from anydev.plugin.commands import Launch, Region
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease
from anydev.runtime.submission import Work

# Each work-item may get its own copy of the table of axes, so the usual kernel has room for few.
# No launch has more than 31 axes longer than 1.
_AXES = (6, 32)
_UNITS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong", 16: "uint4"}
_MOST_UNITS = 1 << 30  # in one launch, whose indices have 31 bits
_SHARE = 8  # the units that one work-item copies
_FEW_UNITS = 1 << 16  # too few to fill a GPU if each work-item took several
_SECTOR_BYTES = 32
_NEIGHBOURS = 32  # the work-items that a GPU runs in step
_MOST_WGSL_ITEMS = 1 << 22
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
    axes: tuple[Axis, ...]

    def size(self) -> int:
        """Count the elements."""
        return prod(axis.extent for axis in self.axes)

    def spans(self, unit: int) -> Iterator[tuple[int, int]]:
        """Yield the offsets of each side's first byte and of one past its last."""
        extents = tuple(axis.extent for axis in self.axes)
        for side, start in enumerate((self.dst, self.src), 1):
            below, above = reach(extents, tuple(axis[side] for axis in self.axes), unit)
            yield start + below, start + above

    def parts(self, fits: Callable[[Walk], bool]) -> Iterator[Walk]:
        """Halve the walk until each part fits. Their axes of length 1 are left out."""
        axes = tuple(axis for axis in self.axes if axis.extent > 1) or (Axis(1, 0, 0),)
        if fits(whole := self._replace(axes=axes)):
            yield whole
            return
        lengths = [(a.extent - 1) * max(abs(a.dst), abs(a.src)) for a in axes]
        axis = axes[at := lengths.index(max(lengths))]
        half = axis.extent // 2
        for start, extent in ((0, half), (half, axis.extent - half)):
            cut = (*axes[:at], axis._replace(extent=extent), *axes[at + 1 :])
            yield from Walk(self.dst + start * axis.dst, self.src + start * axis.src, cut).parts(
                fits
            )


class _Part(NamedTuple):
    """One launch of a copy, wherever its arrays start.

    Attributes:
        spans: The bytes that it touches on each side.
        items: The work-items that it needs.
        room: The axes that its kernel has room for.
        table: The kernel's plan, but for the two offsets at its start.
    """

    walk: Walk
    spans: tuple[tuple[int, int], ...]
    items: int
    room: int
    table: bytes


def language(context: Context) -> str | None:
    """Return the language in which a device can run these kernels, if any."""
    if "strided language" not in context.helpers:
        whole = context.adapter.whole_languages
        taken = (name for name in ("opencl-c", "wgsl") if name in whole)
        context.helpers["strided language"] = next(taken, None)
    found: str | None = context.helpers["strided language"]
    return found


def beat_boxes(context: Context) -> bool:
    """Tell whether these kernels are faster than the boxes of a device's driver.

    On a GPU they are, by up to 400 times at narrow rows. But a program that only loads binaries may
    have no working compiler, so one kernel is tried first.
    """
    if "strided wins" not in context.helpers:
        wins = "gpu" in context.info.features and language(context) == "opencl-c"
        try:
            if wins:
                _kernel(context, True, 4, _AXES[0])
        except (CompileError, ModuleError, UnsupportedError):
            wins = False
        context.helpers["strided wins"] = wins
    return bool(context.helpers["strided wins"])


def launch(work: Work, dst: Any, src: Any, width: int, runs: Walk) -> None:
    """Queue a copy of runs of `width` bytes, between the allocations with these handles."""
    context = work.context
    info, portable = context.info, language(context) == "opencl-c"
    starts = (dst + runs.dst, src + runs.src) if info.pointers else (runs.dst, runs.src)
    widest = gcd(16 if portable else 4, width, *starts)
    unit, parts = _plan(portable, info.limits.max_grid[0], widest, width, runs.axes)
    # Without pointers, an argument that starts inside its allocation costs a driver call.
    whole = portable and not info.pointers
    alignment = max(1 if portable else 4, info.limits.offset_alignment)
    for part in parts:
        kernel, module = _kernel(context, portable, unit, part.room)
        work.use(module)
        to = _region(dst, runs.dst, part.spans[0], whole, alignment)
        from_ = _region(src, runs.src, part.spans[1], whole, alignment)
        offsets = runs.dst + part.walk.dst - to.offset, runs.src + part.walk.src - from_.offset
        args = to, from_, struct.pack("=2q" if portable else "=2i", *offsets) + part.table
        items = max(part.items, kernel.shapes.best_threads())  # PoCL compiles for each block size
        shape = kernel.shapes.resolve(None, items, None, None, 0)
        work.submit(Launch(kernel.handle, kernel.info, shape.grid, shape.block, 1, 0, args))


def _region(handle: Any, start: int, span: tuple[int, int], whole: bool, alignment: int) -> Region:
    low = 0 if whole else (start + span[0]) // alignment * alignment
    return Region(handle, low, start + span[1] - low)


@lru_cache(maxsize=256)
def _plan(
    portable: bool, max_grid: int, widest: int, width: int, axes: tuple[Axis, ...]
) -> tuple[int, tuple[_Part, ...]]:
    """Choose the bytes that are moved at a time, and the launches."""
    unit = gcd(widest, *(stride for axis in axes for stride in axis[1:]))

    def fits(walk: Walk) -> bool:
        if portable:
            return walk.size() <= min(_MOST_UNITS, max_grid * _NEIGHBOURS)
        return all(high - low <= _WINDOW_BYTES for low, high in walk.spans(unit))

    def prepare(walk: Walk) -> _Part:
        room = next(room for room in _AXES if len(walk.axes) <= room)
        items, table = _opencl_plan(walk, room) if portable else _wgsl_plan(walk, room, unit)
        return _Part(walk, tuple(walk.spans(unit)), items, room, table)

    whole = Walk(0, 0, (Axis(width // unit, unit, unit), *axes))
    return unit, tuple(map(prepare, whole.parts(fits)))


def _opencl_plan(walk: Walk, room: int) -> tuple[int, bytes]:
    axes = list(walk.axes)
    at, items, apart, step = _share(walk)
    length, dst, src = axes[at]
    axes[at] = Axis(items, apart * dst, apart * src)
    extents, to, from_ = zip(*axes, *[Axis(1, 0, 0)] * (room - len(axes)), strict=True)
    # Rounded up like this, the reciprocal gives the exact quotient of any index of 31 bits.
    shifts = [31 + (extent - 1).bit_length() for extent in extents]
    factors = [-(-(1 << shift) // extent) for shift, extent in zip(shifts, extents, strict=True)]
    head = step * dst, step * src, prod(extents), len(axes), at, length, apart, step
    table = *to, *from_, *extents, *factors, *shifts
    return prod(extents), struct.pack(f"=2q6I{2 * room}q{3 * room}I", *head, *table)


def _share(walk: Walk) -> tuple[int, int, int, int]:
    """Choose the axis along which each work-item copies several units.

    Return its place, the work-items along it, the units from one work-item's first to the next
    one's, and the units from one of a work-item's own to its next.
    """
    axes, places = walk.axes, range(len(walk.axes))
    if walk.size() <= _FEW_UNITS:
        return 0, axes[0].extent, 1, axes[0].extent
    # Neighbouring work-items write neighbouring units. In a transposition they would each read a
    # sliver of a cache line, so each reads on along the source's fastest axis.
    at = min(places, key=lambda place: abs(axes[place].src) or _SECTOR_BYTES)
    before = prod(axis.extent for axis in axes[:at])
    if before >= _NEIGHBOURS and abs(axes[at].src) < _SECTOR_BYTES:
        return at, -(-axes[at].extent // _SHARE), _SHARE, 1
    # Otherwise the slowest long axis, which keeps neighbours' units together on both sides.
    at = max(places, key=lambda place: (min(axes[place].extent, 16 * _SHARE), place))
    items = -(-axes[at].extent // _SHARE)
    if items > 16 * _NEIGHBOURS:  # so that each of a work-item's units is aligned like its first
        items += -items % _NEIGHBOURS
    return at, items, 1, items


def _wgsl_plan(walk: Walk, room: int, unit: int) -> tuple[int, bytes]:
    table = b"".join(struct.pack("=3i4x", *axis) for axis in walk.axes).ljust(16 * room, b"\0")
    return min(walk.size(), _MOST_WGSL_ITEMS), struct.pack("=2i", walk.size(), unit) + table


def _kernel(context: Context, portable: bool, unit: int, room: int) -> tuple[LoadedKernel, Lease]:
    """Load a kernel for up to `room` axes, once. Also return the lease on its module."""
    key = f"strided {unit if portable else 0} {room}"
    if key not in context.helpers:
        from anydev.modules import inputs, loading  # slow to import

        path = Path(__file__).with_name("strided.cl" if portable else "strided.wgsl")
        defines = {"AXES": room, **({"UNIT": _UNITS[unit], "SHARE": _SHARE} if portable else {})}
        source = inputs.for_load(path, None, inputs.settings(defines), ())
        assert isinstance(source, Source)
        module = loading.from_source(context, source)
        (info,) = module.code.kernels or (KernelInfo(name="strided_copy"),)
        kernel = LoadedKernel(context, module.lease.handle, info)
        kernel.offer = context.hooks.native_launch(kernel.handle)
        context.helpers[key] = kernel, module.lease
    found: tuple[LoadedKernel, Lease] = context.helpers[key]
    return found
