"""Kernels: check, place, launch."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

from anydev.errors import ArgumentError, LaunchError, UnsupportedError
from anydev.launch import arguments, native, placing
from anydev.launch.bound import BoundLaunch
from anydev.launch.shapes import Shapes
from anydev.launch.signature import KernelSignature
from anydev.lifetime import Lease
from anydev.plugin.code import KernelInfo, Occupancy, Parameter, Resources
from anydev.plugin.commands import Launch, NativeLaunch
from anydev.stream import Stream, resolve
from anydev.work import Work

if TYPE_CHECKING:
    from anydev.hardware import Device
    from anydev.modules import Module


class Kernel(native.Launcher):
    """A kernel or host function of a module. Get it with `module["name"]`.

    `kernel(*args, size= | cover= | grid=, block=None, shared=0, stream=None)` checks the arguments,
    queues a launch and returns. A host function takes no shape and returns its value.
    """

    __signature__ = KernelSignature()

    def __init__(self, module: Module, info: KernelInfo) -> None:
        resource = module._live()
        context = self._context = module._context
        self._module = module
        self._info = info
        handle = self._handle = context.hooks.get_kernel(resource.handle, info)
        found: Resources = context.hooks.resources(handle)
        static = info.shared_bytes if found.shared_bytes is None else found.shared_bytes
        self._resources = replace(found, shared_bytes=static)
        self._has_occupancy = context.plugin.has("occupancy") and not info.function
        occupancy = partial(context.hooks.occupancy, handle) if self._has_occupancy else None
        self._shapes = Shapes(info, context.info.limits, self._resources, occupancy)
        self._offer: NativeLaunch | None = None
        if native.extension is not None and not info.function:
            self._offer = context.hooks.native_launch(handle)
            self._arm_launcher(resource)
        self._log()

    def _arm_launcher(self, resource: Lease) -> None:
        offer, context = self._offer, self._context
        if offer is not None and self._info.parameters is not None:
            rules = tuple(map(native.rule, self._info.parameters))
            if None not in rules:
                self._arm(
                    offer.function, offer.context, context.gate, context, context.default_stream,
                    resource, context.info.pointers, self._shapes.resolve, rules,
                )  # fmt: skip

    def _log(self) -> None:
        # Nobody can have turned the logger on without importing `logging`, which is slow to load.
        logging = sys.modules.get("logging")
        if logging and (logger := logging.getLogger("anydev")).isEnabledFor(logging.DEBUG):
            occupancy = None if self._info.function else self.occupancy()
            logger.debug(
                "%s on %s: %s, %s", self.name, self.device.target, self.resources, occupancy
            )

    def _live(self) -> Lease:
        return self._module._live()

    def _unload(self) -> None:
        self._disarm()

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self._info.name

    @property
    def module(self) -> Module:
        """The module that it belongs to."""
        return self._module

    @property
    def device(self) -> Device:
        """The device that it runs on."""
        return self._context.device

    @property
    def signature(self) -> tuple[Parameter, ...] | None:
        """Its parameters; None for a binary that tells nothing of them."""
        return self._info.parameters

    @property
    def resources(self) -> Resources:
        """The registers and memory that it uses."""
        return self._resources

    @property
    def native(self) -> Any:
        """The vendor's handle, valid while the module is loaded."""
        self._live()
        return self._context.hooks.native("kernel", self._handle)

    @property
    def address(self) -> int:
        """Where C code can call a host function. The module then stays until it is unloaded."""
        self._live()
        if not self._info.function:
            raise UnsupportedError(f"{self.name} is a kernel; only a host function has an address")
        self._context.addressed.add(self._module)  # nobody can tell who keeps the number
        return int(self._context.hooks.function_address(self._handle))

    def occupancy(self, block: int | Sequence[int] | None = None, shared: int = 0) -> Occupancy:
        """Report how well a block fills a multiprocessor; with no block, the best one."""
        shapes, _loaded = self._shapes, self._live()
        given = self._info.block if block is None else shapes.extents("block", block, 1)
        threads, shared = None if given is None else prod(given), shapes.dynamic_bytes(shared)
        if threads is not None and threads > shapes.max_threads:
            raise LaunchError(
                f"{self.name}: a block of {threads} threads was asked, but this kernel allows at "
                f"most {shapes.max_threads} on this device"
            )
        if not self._has_occupancy:
            return Occupancy(block=threads or shapes.best_threads())
        found: Occupancy = self._context.hooks.occupancy(self._handle, threads, shared)
        return found

    def bind(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: Stream | None = None,
    ) -> BoundLaunch:
        """Check a launch once, and return a callable that queues it."""
        bound = BoundLaunch(resolve(self._context, stream), self.name)
        work = Work(bound._stream)
        work.graph = bound
        _, placement = self._submit(work, args, (size, cover, grid, block, shared))
        bound._foreign = placement is not None and placement.borrowed and stream is None
        bound._seal()
        return bound

    def _launch(
        self,
        *args: Any,
        size: Any = None,
        cover: Any = None,
        grid: Any = None,
        block: Any = None,
        shared: int = 0,
        stream: Stream | None = None,
        **unknown: Any,
    ) -> Any:
        if unknown:
            raise ArgumentError(
                f"{self.name}: a launch has no keyword {next(iter(unknown))!r}. Its keywords are "
                "size, cover, grid, block, shared and stream; pass arguments by name as one dict."
            )
        work = Work(resolve(self._context, stream))
        result, placement = self._submit(work, args, (size, cover, grid, block, shared))
        if placement is not None:
            placement.finish()
            if placement.borrowed and stream is None:
                work.stream.sync()  # DLPack offers no way to order the producer's later work
        return result

    def _submit(
        self, work: Work, args: Sequence[Any], keywords: tuple[Any, ...]
    ) -> tuple[Any, placing.Placement | None]:
        resource, graph = self._live(), work.graph
        if graph is not None and self._info.function and not isinstance(graph, BoundLaunch):
            self._context.refuse_capture(f"the host function {self.name}")
        info, args = arguments.in_order(self._info, args)
        checked = arguments.check(info, args, work.stream, graph is not None)
        grid, block, dims, shared = self._shapes.resolve(*keywords)
        total = placing.local_memory(info, checked, shared)
        if total != shared:
            self._shapes.dynamic_bytes(total)
        if 0 in grid:
            if graph is not None:
                graph._declare(args)
            return None, None
        with work:
            work.use(resource)
            placement = placing.Placement(work, info, checked)
            launch = Launch(self._handle, info, grid, block, dims, total, placement.args)
            result = None
            if graph is None:
                result = placement.launch(launch)
            else:
                graph._add_launch(launch, args, self._offer)
            placement.queued()
        return arguments.returned(info, result), placement

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._module, self.name)

    def __repr__(self) -> str:
        return f"<anydev Kernel {arguments.declaration(self._info)} on {self.device.target}>"
