"""The optional native launcher.

It only ever takes a short cut: whatever it does not recognise, and whatever is wrong, goes to the
Python path. So the two accept and refuse the same calls.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from anydev import extensions
from anydev.launch import pointees
from anydev.launch.arguments import packer
from anydev.lifetime import Claim, Lease, Queue
from anydev.memory.buffer import Buffer
from anydev.memory.layout import Layout
from anydev.plugin.code import Parameter
from anydev.plugin.commands import ImageRegion, Launch, NativeLaunch, Region
from anydev.stream import Stream

if TYPE_CHECKING:
    from anydev.context import Context


extension = extensions.load("launch._native")
if extension is not None:
    extension.setup(Buffer, Layout, Lease, Claim, Queue, Stream, np.integer, np.float32)


class _PythonLauncher:
    """Stands in for the extension's `Launcher`, whose call tries C before `_launch`."""

    def __init_subclass__(cls) -> None:
        cls.__call__ = cls._launch  # type: ignore[attr-defined, method-assign]

    def __call__(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: Stream | None = None,
    ) -> Any:
        """Check the arguments and queue a launch."""

    def _arm(self, *plan: Any) -> None:
        """Give the launcher a kernel's C function and its rules."""

    def _disarm(self) -> None:
        """Leave every call to Python from now on."""


if TYPE_CHECKING or extension is None:  # noqa: SIM108, since mypy needs a plain alias
    Launcher = _PythonLauncher
else:
    Launcher = extension.Launcher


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
