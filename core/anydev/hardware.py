"""The device: where every other object comes from."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from anydev import flags, registry
from anydev.context import Context, fork_error
from anydev.errors import ArgumentError, DeviceLostError, ReleasedError
from anydev.implementation import Plugin
from anydev.launch.graph import Graph
from anydev.memory import allocation, copies, recycling, transfers
from anydev.memory.buffer import Buffer
from anydev.memory.layout import Shape
from anydev.memory.pools import MemoryStats
from anydev.plugin.devices import DeviceInfo, Limits, is_binary
from anydev.stream import Stream
from anydev.stream import make as make_stream
from anydev.target import Target
from anydev.work import Work

if TYPE_CHECKING:
    from anydev.modules import Module


class Device:
    """One device of one backend. Get it from `anydev.device`. Its driver opens on first use."""

    def __init__(self, *args: object) -> None:
        raise ArgumentError("get a Device with anydev.device(target)")

    def _start(
        self, plugin: Plugin, info: DeviceInfo, apis: tuple[str, ...], target: Target
    ) -> Self:
        self._plugin = plugin
        self._info = info
        self._apis = apis
        self._target = target
        self._process = os.getpid()
        self._opened: Context | None = None
        self._lingering: list[Context] = []
        self._plans: recycling.Plans = {}
        self._pool_limit: int | None = None
        self._diagnosis: str | None = None  # empty once it is known to work
        return self

    @property
    def _context(self) -> Context:
        context = self._opened
        if context is None:
            if self._process != os.getpid() and not self._info.fork_safe:
                raise fork_error(self)
            with registry.lock:
                context = self._opened = self._opened or Context(self)
        return context

    @property
    def backend(self) -> str:
        """The backend's API flag."""
        return self._apis[0]

    @property
    def name(self) -> str:
        """The product's name."""
        return self._info.name

    @property
    def target(self) -> Target:
        """The target that reopens this device."""
        return self._target

    @property
    def languages(self) -> frozenset[str]:
        """The languages that `compile` takes."""
        from anydev.modules import toolchain

        names = toolchain.accepted(self._plugin, self._info.formats)
        return frozenset(name for name in names if not is_binary(name))

    @property
    def features(self) -> frozenset[str]:
        """The flags that it meets: its API flags, its abilities and its languages."""
        languages = set(map(flags.language_flag, self.languages)) - registry.api_flags()
        return frozenset(languages.union(self._info.features, self._apis))

    @property
    def limits(self) -> Limits:
        """What it allows."""
        return self._info.limits

    @property
    def native(self) -> Any:
        """The vendor's handle."""
        context = self._context
        return context.hooks.native("device", context.binding.device)

    # Memory

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global") -> Buffer:
        """Make a buffer whose contents are undefined."""
        if scope != "global":
            return allocation.allocate(self._context, shape, dtype, scope)
        buffer = recycling.recycle(self._plans, shape, dtype)
        if buffer is None:
            buffer = allocation.allocate(self._context, shape, dtype)
            recycling.remember(self._plans, shape, dtype, buffer._layout)
        return buffer

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global") -> Buffer:
        """Make a buffer of zeros, ready on every stream."""
        buffer = self.empty(shape, dtype, scope)
        stream, zero = buffer._layout.context.default_stream, bytes(buffer.dtype.itemsize)
        with Work(stream, capturable=False) as work:
            copies.fill_with(work, buffer, zero)
        buffer._live().claim.publish()
        if stream._context.captures:
            with Work(stream) as work:  # each replay must start from zeros too
                if work.graph is not None:
                    copies.fill_with(work, buffer, zero)
        return buffer

    def upload(self, array: Any, scope: str = "global") -> Buffer:
        """Make a buffer that holds a copy of an array, of bytes or of another buffer."""
        if isinstance(array, Buffer):
            buffer = self.empty(array.shape, array.dtype, scope)
            copies.copy(buffer, array)
            buffer._live().claim.publish()
            return buffer
        if type(array) is not np.ndarray:
            array = transfers.host_array(array)
        buffer = self.empty(array.shape, array.dtype, scope)
        transfers.transfer(buffer, array, None, True)
        return buffer

    def workspace(
        self, shape: int | Sequence[int], dtype: DTypeLike, scope: str = "global"
    ) -> Buffer:
        """Make a temporary buffer. As a texture it may be the corner of a larger image."""
        if scope == "global":
            return self.empty(shape, dtype)
        return allocation.allocate(self._context, shape, dtype, scope, exact=False)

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
        return allocation.wrap(self._context, address, shape, dtype, owner, strides, readonly)

    @property
    def pool_limit(self) -> int | None:
        """The most idle bytes that the pools keep. With None, they follow the peak of use."""
        return self._pool_limit

    @pool_limit.setter
    def pool_limit(self, nbytes: int | None) -> None:
        if nbytes is not None and (not isinstance(nbytes, Integral) or nbytes < 0):
            raise ArgumentError(f"pool_limit is a number of bytes or None, not {nbytes!r}")
        self._pool_limit = None if nbytes is None else int(nbytes)
        if self._opened is not None:
            self._opened.collect()

    def trim(self) -> None:
        """Give all pooled memory back to the driver."""
        self._context.helpers.pop("staging", None)
        self._context.pools.trim()
        self._finish()

    def memory_stats(self) -> MemoryStats:
        """Report how much memory is in use, pooled and free."""
        return self._context.pools.stats()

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
    ) -> Module:
        """Compile source text, through the cache, and load it."""
        from anydev.modules import compile_module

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
    ) -> Module:
        """Load a source, a binary or a bundle. Its suffix or content tells its format."""
        from anydev.modules import load_module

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
        return make_stream(self._context, native)

    def capture(self) -> Graph:
        """Return a graph that, as a `with` block, records this thread's work on this device."""
        return Graph(self._context)

    def sync(self) -> None:
        """Wait for the work on every stream."""
        context = self._opened or self._context
        if context.captures:
            context.refuse_capture("a wait")
        context.sync()
        context.tidy()
        if self._lingering:
            self._finish()

    def release(self) -> None:
        """Wait for all work, then drop every buffer, module and stream. The device stays usable.

        Mirrors bring their data home first. Pinned arrays and exported memory stay valid for as
        long as they are held.
        """
        if (context := self._opened) is not None:
            context.refuse_capture("release")
            try:
                context.release()
            except (DeviceLostError, ReleasedError):
                return  # a lost driver must not be called; and another thread may have come first
        self._finish()

    def _finish(self) -> None:
        for context in list(self._lingering):
            if context.finish():
                with suppress(ValueError):  # another thread came first
                    self._lingering.remove(context)

    def __reduce__(self) -> tuple[Any, ...]:
        from anydev import device

        return device, (str(self._target),)

    def __repr__(self) -> str:
        return f"<anydev Device {self._target}: {self.name}>"


recycling.speed_up(Device)
