"""Finds the kernels whose blocks are one work-item wide, so that their lanes lie along y or z."""

from __future__ import annotations

from collections.abc import Sequence

from anydev.plugin import KernelInfo
from anydev_clc.ir.model import Function
from anydev_clc.ir.types import LOCAL, Value
from anydev_clc.outputs.cpu.context import GROUP_ID, LOCAL_ID, SLOT
from anydev_clc.outputs.races import depending_on


def turn_if_upright(kernel: Function, info: KernelInfo, joinable: bool) -> int:
    """Exchange the local id along x with the one along a column's axis, and return that axis.

    It returns 0 unless the block is surely a column. The sweeps exchange the ids back, and any
    other block still gives the right results.
    """
    used = kernel.used_names()
    if joinable and LOCAL_ID[0].name in used:  # Groups side by side run as one row.
        return 0
    if info.block:
        axis = next((axis for axis, side in enumerate(info.block) if side > 1), 0)
    else:
        # Work-items that differ only in an id that is never read would all do the same.
        read = [axis for axis, value in enumerate(LOCAL_ID) if value.name in used]
        axis = next((a for a in read[:-1] if not _wider_would_race(kernel, a)), max([0, *read]))
    if axis:
        x, other = LOCAL_ID[0].name, LOCAL_ID[axis].name
        kernel.rename({x: other, other: x})
    return axis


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
