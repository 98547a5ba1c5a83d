"""Chooses the axis of a block along which a kernel's lanes lie, which is usually x."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from anydev.plugin import KernelInfo
from anydev_clc.ir.flow import Flow
from anydev_clc.ir.model import Function
from anydev_clc.ir.types import LOCAL, Value
from anydev_clc.outputs.cpu.context import GROUP_ID, LOCAL_ID, SLOT
from anydev_clc.outputs.cpu.indices import linear_axes
from anydev_clc.outputs.cpu.walks import contiguous_axis
from anydev_clc.outputs.races import depending_on

FILLING = 8
"""A side this long fills the lanes well enough, whatever the others are."""


class Layout(NamedTuple):
    """How a block's work-items fill the lanes. `Plan` says what each field means."""

    turned: int = 0
    linear: int = 1
    other: int = 0


def choose_layout(
    kernel: Function, info: KernelInfo, joinable: bool, may_join_rows: bool, needs_order: bool
) -> Layout:
    """Choose a layout. A kernel that `needs_order` is slow unless lanes follow its linear ids."""
    if kernel.used_names().isdisjoint(value.name for value in LOCAL_ID[1:]) and not info.block:
        return Layout()
    flow = Flow(kernel)
    if may_join_rows and not joinable and (linear := linear_axes(flow)) > 1:
        return Layout(linear=linear)
    if (axis := _column_axis(kernel, info, joinable)) or needs_order:
        return Layout(axis)
    axis = contiguous_axis(flow, only_local=info.cooperative)
    if not info.block:
        return Layout(other=axis)
    longer = info.block[axis] > info.block[0] and not joinable
    return Layout(axis if longer or info.block[axis] >= FILLING else 0)


def _column_axis(kernel: Function, info: KernelInfo, joinable: bool) -> int:
    """The axis of a block that is surely a column, or else 0."""
    used = kernel.used_names()
    if joinable and LOCAL_ID[0].name in used:  # Groups side by side run as one row.
        return 0
    if info.block:
        return next((axis for axis, side in enumerate(info.block) if side > 1), 0)
    # Work-items that differ only in an id that is never read would all do the same.
    read = [axis for axis, value in enumerate(LOCAL_ID) if value.name in used]
    return next((a for a in read[:-1] if not _wider_would_race(kernel, a)), max([0, *read]))


def turn(kernel: Function, axis: int) -> None:
    """Exchange the local ids along x and an axis, so that lanes lie along that one.

    The sweeps exchange them back, and every block still gives the right results.
    """
    x, other = LOCAL_ID[0].name, LOCAL_ID[axis].name
    kernel.rename({x: other, other: x})


def exchanged(values: Sequence[Value], axis: int) -> list[Value]:
    """A value for each axis, with the one for x and the one for this axis exchanged."""
    order = {0: axis, axis: 0}
    return [values[order.get(place, place)] for place in range(3)]


def _wider_would_race(kernel: Function, axis: int) -> bool:
    """Tell whether neighbours along an axis would write different values to one local address."""
    stores = [i for i in kernel.instructions() if i.op == "store"]
    if not (stores := [store for store in stores if store.operands[1].type.space == LOCAL]):
        return False
    on_id = depending_on(kernel, [LOCAL_ID[axis].name])
    on_local_id = on_id - depending_on(kernel, [GROUP_ID[axis].name])
    for instruction in kernel.instructions():
        local = {value.name for value in instruction.operands if value.type.space == LOCAL}
        picks_one = instruction.op == "icmp" and instruction.name in on_local_id
        if picks_one or local & on_id:
            return False
    on_later = depending_on(kernel, [value.name for value in LOCAL_ID[axis + 1 :]])
    differing = on_id | depending_on(kernel, [SLOT.name])  # Private arrays may hold anything.
    pairs = (store.operands for store in stores)
    return any(value.name in differing and address.name in on_later for value, address in pairs)
