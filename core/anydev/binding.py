"""A device's own hooks: its backend's implementations, or the core's defaults."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from anydev import observers, process
from anydev.errors import DeviceLostError, UnsupportedError
from anydev.plugin.code import KernelInfo, Resources
from anydev.plugin.commands import HostBytes
from anydev.plugin.devices import Probe
from anydev.plugin.services import wait_until

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.implementation import Plugin

UNDO = {
    "malloc": "free",
    "pinned_alloc": "pinned_free",
    "image_alloc": "image_free",
    "stream_create": "stream_destroy",
    "event_record": "event_destroy",
    "load_module": "unload_module",
    "graph_create": "graph_destroy",
}
_CLEAN_UP = frozenset((*UNDO.values(), "release"))


class Binding:
    """The functions behind one opened device. `prints` is as `Loaded.prints` says."""

    def __init__(self, plugin: Plugin, probe: Probe) -> None:
        self._functions = plugin.functions
        self._defaults = _Defaults(self)
        self.probe = probe
        self.prints = False
        self.device = probe.info.handle
        if plugin.has("open"):
            self._open()

    def _open(self) -> None:
        call = observers.Call("open", self._functions["open"], (self.probe.info,))
        try:
            with process.undisturbed():
                self.device = call.observed()
        except BaseException:
            if call.finished:
                self.device = call.result
                with suppress(Exception):
                    self.call("release")
            raise

    def _function(self, hook: str) -> Callable[..., Any]:
        if hook in self._functions:
            # A backend that survives a fork has no driver: what it loads is the user's own, and
            # unless it launches from C, it may well run that on the calling thread.
            function, driverless = self._functions[hook], self.probe.info.fork_safe
            if hook == "load_module" and not driverless:
                return process.undisturbed()(function)
            inline = hook == "launch" and driverless and "native_launch" not in self._functions
            if inline or self.prints:
                return partial(process.plainly, function)
            return function
        if hook in _CLEAN_UP or hook == "sync_foreign":
            return lambda *args: None
        default = getattr(self._defaults, hook, None)
        if default is None:
            raise UnsupportedError(f"the backend of {self.probe.target} lacks anydev_{hook}")
        return lambda device, probe, *args: default(*args)

    def direct(self, hook: str, *args: Any) -> Any:
        """Call a hook past the observers."""
        return self._function(hook)(self.device, self.probe, *args)

    def call(self, hook: str, *args: Any) -> Any:
        """Call a hook through the observers, none of which can cause a leak."""
        if hook not in observers.wrapped:
            return self.direct(hook, *args)
        call = observers.Call(hook, self._function(hook), (self.device, self.probe, *args))
        try:
            return call.observed()
        except BaseException:
            if call.finished and hook in UNDO:
                made = call.result.handle if hook == "load_module" else call.result
                with suppress(Exception):
                    self.call(UNDO[hook], made)
            raise
        finally:
            if hook in _CLEAN_UP and not call.started:
                self.direct(hook, *args)

    def guarded(self, hook: str, context: Context) -> Callable[..., Any]:
        """Return a hook that checks the context first, and that `release` can wait for."""
        function, device, probe = self._function(hook), self.device, self.probe
        calls, wrapped = context.calls, observers.wrapped

        def guarded(*args: Any) -> Any:
            call = object()
            try:
                calls.add(call)
                if context.obstacle is not None:
                    context.obstacle(call)
                result = self.call(hook, *args) if wrapped else function(device, probe, *args)
                calls.discard(call)  # Ctrl-C could come before a `finally` had done it
            except BaseException as error:
                calls.discard(call)
                if isinstance(error, DeviceLostError):
                    context.lose(error)
                raise
            return result

        return guarded


class Hooks:
    """A context's guarded hooks as attributes, without their prefix, `device` or `probe`."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def __getattr__(self, hook: str) -> Callable[..., Any]:
        if hook not in observers.PARAMETERS:
            raise AttributeError(hook)
        function = self._context.binding.guarded(hook, self._context)
        setattr(self, hook, function)
        return function


class _Defaults:
    """What the core does for an optional hook that a backend leaves out."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def native(self, kind: str, item: Any) -> Any:
        if kind != "memory":
            return item
        return item.address if self._binding.probe.info.pointers else item.handle

    def memory_info(self) -> tuple[None, None]:
        return None, None

    def pinned_alloc(self, nbytes: int) -> HostBytes:
        raw = np.empty(nbytes + 255, np.uint8)
        return raw[-raw.ctypes.data % 256 :][:nbytes]

    def export_array(self, protocol: str, layout: object, stream: Any) -> None:
        return None

    def stream_create(self, native: Any) -> None:
        if native is not None:
            raise UnsupportedError(f"{self._binding.probe.target} cannot borrow a foreign stream")

    def event_record(self, stream: Any, timed: bool) -> float:
        self._binding.direct("sync", stream)
        return time.perf_counter()

    def event_done(self, event: Any) -> bool:
        return True

    def event_sync(self, event: Any) -> None:
        wait_until(lambda: self._binding.direct("event_done", event))

    def event_wait(self, stream: Any, event: Any) -> None:
        self._binding.direct("event_sync", event)

    def event_elapsed(self, start: float, end: float) -> float:
        return end - start

    def get_kernel(self, module: Any, info: KernelInfo) -> Any:
        return module[info.name]

    def resources(self, kernel: Any) -> Resources:
        return Resources()

    def native_launch(self, kernel: Any) -> None:
        return None
