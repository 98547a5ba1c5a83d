"""A kernel of a loaded module."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from anydev.errors import LaunchError
from anydev.modules.shapes import Shapes, Triple
from anydev.plugin.code import KernelInfo, Occupancy, Resources
from anydev.plugin.commands import NativeLaunch, Sampler
from anydev.plugin.devices import Limits
from anydev.runtime.context import Context


def _limits_for(kernel: Resources, device: Limits) -> Limits:
    if kernel.max_grid is None and kernel.offset_alignment is None:
        return device
    return replace(
        device,
        max_grid=kernel.max_grid or device.max_grid,
        offset_alignment=kernel.offset_alignment or device.offset_alignment,
    )


class LoadedKernel:
    """The backend's kernel, what it uses, and its launch shapes. It does not keep its module alive.

    Attributes:
        limits: The device's, with those that the backend sets for this kernel in their place.
        convention: 2 if it takes an offset and every kind of image that its device has; else 1.
        offer: The backend's C function that launches it, if the C launcher is to use one.
        fixed: The values that every launch passes, by the parameters' positions.
        visible: `info` without those parameters, as users call the kernel.
        places: The position in `info` of each visible parameter, by its name.
    """

    def __init__(self, context: Context, module: Any, info: KernelInfo) -> None:
        self.handle = context.hooks.get_kernel(module, info)
        tells = context.plugin.has("convention") and not info.function
        self.convention: int = context.hooks.convention(self.handle) if tells else 1
        found: Resources = context.hooks.resources(self.handle)
        static = info.shared_bytes if found.shared_bytes is None else found.shared_bytes
        self.resources = replace(found, shared_bytes=static)
        self.limits = _limits_for(found, context.info.limits)
        asks = context.plugin.has("occupancy") and not info.function
        self._occupancy = partial(context.hooks.occupancy, self.handle) if asks else None
        self.describe(info, {})
        self.offer: NativeLaunch | None = None

    def describe(self, info: KernelInfo, fixed: dict[int, bytes | Sampler]) -> None:
        """Set the kernel's record and its fixed values, and all that follows from them."""
        self.info = self.visible = info
        self.fixed = fixed
        self.shapes = Shapes(info, self.limits, self.resources, self._occupancy)
        free = [(at, each) for at, each in enumerate(info.parameters or ()) if at not in fixed]
        self.places = {each.name: at for at, each in free}
        if fixed:
            self.visible = replace(info, parameters=tuple(each for _, each in free))

    def fixing(self, values: dict[int, bytes | Sampler], block: Triple | None) -> LoadedKernel:
        """Return the same code, for launches that all have these values and this block."""
        kernel, extra = copy(self), {**self.info.extra, "fixed": list(values)}
        kernel.describe(replace(self.info, block=block, extra=extra), values)
        return kernel

    def occupancy(self, block: Any, shared: Any) -> Occupancy:
        """Report how well a block fills a multiprocessor; with no block, the best one."""
        shapes = self.shapes
        given = self.info.block if block is None else shapes.extents("block", block, 1)
        threads, shared = None if given is None else prod(given), shapes.dynamic_bytes(shared)
        if threads is not None and threads > shapes.max_threads:
            raise LaunchError(
                f"{self.info.name}: a block of {threads} threads was asked, but this kernel allows "
                f"at most {shapes.max_threads} on this device"
            )
        if self._occupancy is None:
            return Occupancy(block=threads or shapes.best_threads())
        found: Occupancy = self._occupancy(threads, shared)
        return found
