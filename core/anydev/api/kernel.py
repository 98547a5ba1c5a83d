"""Kernels and host functions."""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import anydev
from anydev.api.buffer import Buffer
from anydev.api.graph import BoundLaunch
from anydev.api.mirror import Mirror, MirrorArgument
from anydev.api.stream import Stream, resolve
from anydev.errors import ArgumentError, ReleasedError, UnsupportedError
from anydev.launch import arguments, native, submitting
from anydev.launch.placing import Placement
from anydev.launch.signature import python_signature
from anydev.memory.layout import Layout
from anydev.modules.kernels import LoadedKernel
from anydev.names import publish
from anydev.plugin.code import KernelInfo, Occupancy, Parameter, Resources
from anydev.runtime.lifetime import Lease, Queue, Resource
from anydev.runtime.submission import Work


class _PythonLauncher:
    """Stands in for the C extension's `Launcher`, whose call tries C before `_launch`."""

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


if TYPE_CHECKING or native.extension is None:
    _Launcher = _PythonLauncher
else:
    _Launcher = native.extension.Launcher
    native.extension.setup(Buffer, Layout, Lease, Resource, Queue, Stream, np.integer, np.float32)


class _Signature:
    """A kernel's `__signature__`. On the class it is None, which `inspect` passes over."""

    def __get__(self, kernel: Kernel | None, owner: object = None) -> inspect.Signature | None:
        return None if kernel is None else python_signature(kernel._info)


class Kernel(_Launcher):
    """A kernel or host function of a module. Get it with `module["name"]`.

    `kernel(*args, size= | cover= | grid=, block=None, shared=0, stream=None)` checks the arguments,
    queues a launch and returns. A host function takes no shape and returns its value.
    """

    __signature__ = _Signature()

    def __init__(self, module: anydev.Module, info: KernelInfo) -> None:
        lease = module._live()
        context = self._context = module._context
        self._module = module
        self._info = info
        self._loaded = LoadedKernel(context, lease.handle, info)
        if native.extension is not None and not info.function:
            self._loaded.offer = context.hooks.native_launch(self._loaded.handle)
            self._arm_launcher(lease)
        self._log()

    def _arm_launcher(self, lease: Lease) -> None:
        offer, context = self._loaded.offer, self._context
        if offer is not None and self._info.parameters is not None:
            rules = tuple(map(native.rule, self._info.parameters))
            if None not in rules:
                self._arm(
                    offer.function, offer.context, context.guard.fast_path_state, context,
                    context.default_queue, lease, context.info.pointers,
                    self._loaded.shapes.resolve, rules,
                )  # fmt: skip

    def _log(self) -> None:
        # Nobody can have turned the logger on without importing `logging`, which is slow to load.
        logging = sys.modules.get("logging")
        if logging and (logger := logging.getLogger("anydev")).isEnabledFor(logging.DEBUG):
            occupancy = None if self._info.function else self.occupancy()
            logger.debug(
                "%s on %s: %s, %s", self.name, self.device.target, self.resources, occupancy
            )

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self._info.name

    @property
    def module(self) -> anydev.Module:
        """The module that it belongs to."""
        return self._module

    @property
    def device(self) -> anydev.Device:
        """The device that it runs on."""
        return self._context.device

    @property
    def signature(self) -> tuple[Parameter, ...] | None:
        """Its parameters; None for a binary that tells nothing of them."""
        return self._info.parameters

    @property
    def resources(self) -> Resources:
        """The registers and memory that it uses."""
        return self._loaded.resources

    @property
    def native(self) -> Any:
        """The vendor's handle, valid while the module is loaded."""
        self._module._live()
        return self._context.hooks.native("kernel", self._loaded.handle)

    @property
    def address(self) -> int:
        """Where C code can call a host function. The module then stays until it is unloaded."""
        self._module._live()
        if not self._info.function:
            raise UnsupportedError(f"{self.name} is a kernel; only a host function has an address")
        self._context.addressed.add(self._module)  # nobody can tell who keeps the number
        return int(self._context.hooks.function_address(self._loaded.handle))

    def occupancy(self, block: int | Sequence[int] | None = None, shared: int = 0) -> Occupancy:
        """Report how well a block fills a multiprocessor; with no block, the best one."""
        _lease = self._module._live()  # held until the driver has answered
        return self._loaded.occupancy(block, shared)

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
        bound = BoundLaunch(self._context, stream, self.name)
        work = Work(self._context, bound._queue, bound._recording)
        _, placement = self._submit(work, args, (size, cover, grid, block, shared))
        bound._foreign = placement is not None and placement.borrowed and stream is None
        bound._recording.seal()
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
        context = self._context
        work = Work(context, resolve(context, stream))
        if work.capture is not None and self._info.function:
            context.guard.refuse_capture(f"the host function {self.name}")
        result, placement = self._submit(work, args, (size, cover, grid, block, shared))
        if placement is not None:
            placement.finish(wait_for_foreign=stream is None)
        return result

    def _submit(
        self, work: Work, args: Sequence[Any], shape: tuple[Any, ...]
    ) -> tuple[Any, Placement | None]:
        """Unwrap the buffers and mirrors among the arguments, and queue or record the launch."""
        lease = self._module._live()
        unwrapped: list[Any] = []
        try:
            for arg in arguments.in_order(self._info, args):
                if isinstance(arg, Buffer):
                    arg = arg._live()
                elif isinstance(arg, Mirror):
                    arg = MirrorArgument(arg, self.device)
                unwrapped.append(arg)
        except ReleasedError as error:
            known, index = self._info.parameters, len(unwrapped)
            name = known[index].name if known else f"arg{index}"
            raise ReleasedError(f"{self.name}: argument {name!r}: {error}") from None
        return submitting.submit(work, self._loaded, lease, unwrapped, shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._module, self.name)

    def __repr__(self) -> str:
        return f"<anydev Kernel {arguments.declaration(self._info)} on {self.device.target}>"


publish("anydev", Kernel)
