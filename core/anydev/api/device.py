"""The device: where every other object comes from."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any, Self
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike, NDArray

import anydev
from anydev import speedups
from anydev.api import buffer as buffers
from anydev.api import stream as streams
from anydev.api.buffer import Buffer, copy
from anydev.api.graph import Graph
from anydev.api.opening import Opening
from anydev.api.stream import Stream
from anydev.errors import ArgumentError, DeviceLostError, ReleasedError
from anydev.memory import allocation, copying, recycling, transfers
from anydev.memory.exchange import importing
from anydev.memory.layout import Shape
from anydev.names import publish
from anydev.plugin.devices import Limits
from anydev.registry import discovery
from anydev.runtime import shutdown
from anydev.runtime.lifetime import Lease, Queue, warn_without_gil
from anydev.runtime.pools.accounts import Block
from anydev.stats import MemoryStats
from anydev.targets import routing
from anydev.targets.adapter import Adapter
from anydev.targets.syntax import Target

_devices: dict[Adapter, Device] = {}


class Device:
    """One device of one backend. Get it from `anydev.device`. Its driver opens on first use."""

    def __init__(self, *args: object) -> None:
        raise ArgumentError("get a Device with anydev.device(target)")

    def _start(self, adapter: Adapter) -> Self:
        self._adapter = adapter
        self._opened: Opening | None = None
        self._released: list[Opening] = []  # until other libraries let go of their memory
        self._requests: recycling.Requests = {}
        self._pool_limit: int | None = None
        return self

    @property
    def _context(self) -> Opening:
        context = self._opened
        if context is None:
            if self._adapter.forked:
                raise self._adapter.fork_error()
            with discovery.lock:
                context = self._opened = self._opened or self._open()
        return context

    def _open(self) -> Opening:
        if warning := self._adapter.info.warning:
            warnings.warn(f"{self.target}: {warning}", RuntimeWarning, stacklevel=4)
        warn_without_gil()
        context = Opening(self._adapter, self._requests, self._pool_limit)
        shutdown.run_first_at_exit()
        context.device, context.mirrors = self, WeakSet()
        context.default_stream = streams.wrap(context, context.default_owner)
        return context

    @property
    def backend(self) -> str:
        """The backend's API flag."""
        return self._adapter.backend

    @property
    def name(self) -> str:
        """The product's name."""
        return self._adapter.info.name

    @property
    def target(self) -> Target:
        """The target that reopens this device."""
        return self._adapter.target

    @property
    def languages(self) -> frozenset[str]:
        """The languages that `compile` takes."""
        return self._adapter.languages

    @property
    def features(self) -> frozenset[str]:
        """The flags that it meets: its API flags, its abilities and its languages."""
        return self._adapter.features

    @property
    def limits(self) -> Limits:
        """What it allows."""
        return self._adapter.info.limits

    @property
    def native(self) -> Any:
        """The vendor's handle."""
        context = self._context
        return context.hooks.native("device", context.guard.binding.device)

    # Memory

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global") -> Buffer:
        """Make a buffer whose contents are undefined."""
        if scope != "global":
            return buffers.owner(allocation.allocate(self._context, shape, dtype, scope))
        known = recycling.recycle(self._requests, shape, dtype)
        buffer = object.__new__(Buffer)
        buffer._layout, buffer._lease = known or recycling.allocate(self._context, shape, dtype)
        buffer._root = None
        return buffer

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global") -> Buffer:
        """Make a buffer of zeros, ready on every stream."""
        buffer = self.empty(shape, dtype, scope)
        copying.zero(buffer._live())
        return buffer

    def upload(self, array: Any, scope: str = "global") -> Buffer:
        """Make a buffer that holds a copy of an array, of bytes or of another buffer."""
        if isinstance(array, Buffer):
            buffer = self.empty(array.shape, array.dtype, scope)
            copy(buffer, array)
            buffer._live().lease.resource.order_all_streams_after()
            return buffer
        if type(array) is not np.ndarray:
            array = transfers.host_array(array)
        buffer = self.empty(array.shape, array.dtype, scope)
        transfers.upload(buffer._live(), array)
        return buffer

    def workspace(
        self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global"
    ) -> Buffer:
        """Make a temporary buffer. As a texture it may be the corner of a larger image."""
        if scope == "global":
            return self.empty(shape, dtype)
        return buffers.owner(allocation.allocate(self._context, shape, dtype, scope, exact=False))

    def pinned(self, shape: int | Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """Make a NumPy array in the host memory that this device copies fastest."""
        return allocation.pinned(self._context, shape, dtype)

    def wrap(
        self,
        address: int,
        shape: int | Sequence[int],
        dtype: DTypeLike,
        owner: object = None,
        *,
        strides: Shape | None = None,
        readonly: bool = False,
    ) -> Buffer:
        """Make a buffer of foreign memory. `owner` lives as long as it and the work on it."""
        view = allocation.wrap(self._context, address, shape, dtype, owner, strides, readonly)
        return buffers.owner(view)

    @property
    def pool_limit(self) -> int | None:
        """The most idle bytes that the pools keep. With None, they follow the peak of use."""
        return self._pool_limit

    @pool_limit.setter
    def pool_limit(self, nbytes: int | None) -> None:
        if nbytes is not None and (not isinstance(nbytes, Integral) or nbytes < 0):
            raise ArgumentError(f"pool_limit is a number of bytes or None, not {nbytes!r}")
        with discovery.lock:
            self._pool_limit = None if nbytes is None else int(nbytes)
            if (context := self._opened) is None:
                return
            context.accounts.limit = self._pool_limit
        context.tracker.collect()

    def trim(self) -> None:
        """Give all pooled memory back to the driver."""
        self._context.helpers.pop("staging", None)
        self._context.accounts.trim()
        self._finish_releases()

    def memory_stats(self) -> MemoryStats:
        """Report how much memory is in use, pooled and free."""
        return self._context.accounts.stats()

    # Modules

    def compile(
        self,
        source: str | bytes,
        language: str = "opencl-c",
        *,
        defines: Mapping[str, Any] | None = None,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
        options: Sequence[str] | str = (),
        signatures: Mapping[str, str] | None = None,
        names: Sequence[str] = (),
        optimize: bool = True,
    ) -> anydev.Module:
        """Compile source text, through the cache, and load it."""
        from anydev.api.module import compile_module

        return compile_module(
            self._context, source, language, defines=defines, include_dirs=include_dirs,
            options=options, signatures=signatures, names=names, optimize=optimize,
        )  # fmt: skip

    def load(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        format: str | None = None,
        *,
        defines: Mapping[str, Any] | None = None,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
        options: Sequence[str] | str = (),
        signatures: Mapping[str, str] | None = None,
        names: Sequence[str] = (),
        optimize: bool = True,
    ) -> anydev.Module:
        """Load a source, a binary or a bundle. Its suffix or content tells its format."""
        from anydev.api.module import load_module

        return load_module(
            self._context, path_or_bytes, format, defines=defines, include_dirs=include_dirs,
            options=options, signatures=signatures, names=names, optimize=optimize,
        )  # fmt: skip

    # Order

    @property
    def default_stream(self) -> Stream:
        """The stream that `stream=None` means, on every thread."""
        return self._context.default_stream

    def stream(self, native: Any = None) -> Stream:
        """Make a stream, or borrow the vendor's stream `native`."""
        context = self._context
        return streams.wrap(context, context.tracker.open_queue(native))

    def capture(self) -> Graph:
        """Return a graph that, as a `with` block, records this thread's work on this device."""
        return Graph(self._context)

    def sync(self) -> None:
        """Wait for the work on every stream."""
        context = self._opened or self._context
        if context.guard.captures:
            context.guard.refuse_capture("a wait")
        context.tracker.sync()
        context.collect_if_needed()
        if self._released:
            self._finish_releases()

    def release(self) -> None:
        """Wait for all work, then drop every buffer, module and stream. The device stays usable.

        Dirty mirrors are copied to the host first. Pinned arrays and exported memory stay valid for
        as long as they are held.
        """
        if (context := self._opened) is not None:
            context.guard.refuse_capture("release")
            try:
                self._close(context)
            except (DeviceLostError, ReleasedError):
                return  # a lost driver must not be called; and another thread may have come first
        self._finish_releases()

    def _close(self, context: Opening) -> None:
        """Copy dirty mirrors to the host, wait for every stream, then make later calls raise."""
        with context.tracker.lock:
            mirrors = list(context.mirrors)
        for mirror in mirrors:
            mirror.device_free()
        context.tracker.sync()
        with context.tracker.lock:
            context.guard.check()
            message = f"this object ended when {self.target} was released. Make a new one."
            # In this order, Ctrl-C leaves the device usable and nothing in use destroyed.
            self._requests.clear()
            self._opened = None
            context.guard.close(partial(ReleasedError, message))
            self._released.append(context)

    def _finish_releases(self) -> None:
        for context in list(self._released):
            if context.destroy_all():
                with suppress(ValueError):  # another thread came first
                    self._released.remove(context)

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self.target),)

    def __repr__(self) -> str:
        return f"<anydev Device {self.target}: {self.name}>"


def _device_of(adapter: Adapter) -> Device:
    known = _devices.get(adapter)
    return known or _devices.setdefault(adapter, object.__new__(Device)._start(adapter))


def device(target: str | Target | Device | None = None) -> Device:
    """Return the first device that a target matches, the same object each time.

    With no target, use `ANYDEV_TARGET`, or else `auto`.
    """
    return target if isinstance(target, Device) else _device_of(routing.first(target))


def devices(target: str | Target | None = None) -> list[Device]:
    """List the devices that a target matches, best first. With no target, all but `debug` ones.

    A device whose driver is broken is listed only for a target that gives its index.
    """
    return list(map(_device_of, routing.matching(target)))


def from_dlpack(array: Any, device: Device | Target | str | None = None) -> Buffer:
    """Return a buffer that shares another library's array, ordered after the work queued on it.

    `device` chooses among devices that see the same memory, such as `host` and `host-debug`.
    """
    if isinstance(array, Buffer) and device in (None, array.device):
        return array.view()
    chosen = _device_of(importing.adapter_of(array)) if device is None else anydev.device(device)
    return buffers.owner(importing.adopt(array, chosen._context))


def _speed_up_empty() -> None:
    """Have `Device.empty` reuse a dropped block from C, where the extension is built."""
    if extension := speedups.load("_recycling"):
        extension.setup(Buffer, Lease, Block, Queue, np.integer)
        doc = f"empty($self, shape, dtype, scope='global')\n--\n\n{Device.empty.__doc__}"
        Device.empty = extension.method(Device, Device.empty, doc)  # type: ignore[method-assign]


_speed_up_empty()
publish("anydev", Device, device, devices, from_dlpack)
