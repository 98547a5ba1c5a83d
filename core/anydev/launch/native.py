"""Prepares launches for the optional C launcher.

That is only a fast path: whatever it does not recognise, and whatever is wrong, goes to the
Python path. So the two accept and refuse the same calls.
"""

from __future__ import annotations

from typing import Any

from anydev import speedups
from anydev.launch import pointees
from anydev.launch.arguments import packer
from anydev.plugin.code import Parameter
from anydev.plugin.commands import ImageRegion, Launch, NativeLaunch, Region
from anydev.runtime.context import Context

extension = speedups.load("_launcher")


def rule(parameter: Parameter) -> tuple[str, int, Any] | None:
    """Return a parameter's kind, its size or alignment, and the function that C may consult.

    None means that the kernel must take the Python path.
    """
    dtype = parameter.dtype
    if parameter.space in ("global", "constant") and not parameter.lanes:
        alignment = parameter.cast_alignment or pointees.alignment(parameter)
        return "p", alignment, lambda given: pointees.granule(dtype, given)
    if parameter.space != "private" or parameter.pointer or dtype is None:
        return None
    simple = dtype.kind in "iu" or dtype.char in "fd"
    return dtype.kind if simple else "v", dtype.itemsize, packer(parameter)


def pack(context: Context, launch: Launch, offer: NativeLaunch | None) -> Any:
    """Prepare a launch for `extension.replay`; None if it must go through `anydev_launch`."""
    offsets = (arg.offset for arg in launch.args if isinstance(arg, Region))
    if offer is None or (not context.info.pointers and any(offsets)):
        return None
    if not context.info.pointers and any(isinstance(arg, ImageRegion) for arg in launch.args):
        return None
    shape = (*launch.grid, *launch.block, launch.dims, launch.shared)
    return extension.pack(offer.function, offer.context, shape, launch.packed())
