"""Stops calls to a device once it is released or lost, and counts the calls in progress."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from anydev.errors import DeviceLostError, Error, UnsupportedError
from anydev.plugin.devices import Probe
from anydev.registry import observers
from anydev.runtime.binding import DEVICE_HOOKS, Binding
from anydev.targets.adapter import Adapter


class Guard:
    """Decides whether an open device may be called.

    Attributes:
        hooks: The guarded hooks, named without their prefix and called without `device` or `probe`.
        raise_if_closed: None while the device is usable. Otherwise every call runs it first, with
            its item of `calls` if it has one, and it raises.
        closed: The device was released or lost, or belongs to a parent process.
        calls: One item for each call in progress.
        fast_path_state: For the C launcher: whether it must leave launches to Python, and how many
            of its calls are in progress.
        captures: The `Capture` of each thread that is recording a graph.
    """

    def __init__(self, adapter: Adapter, on_close: Callable[[], None]) -> None:
        self.adapter = adapter
        self.hooks = SimpleNamespace()
        self.raise_if_closed: Callable[[object], None] | None = None
        self.closed = False
        self.calls: set[object] = set()
        self.fast_path_state = array("q", [0, 0])
        self.captures: dict[int, Any] = {}
        self._on_close = on_close

    def open(self, probe: Probe) -> None:
        """Open the backend's device."""
        self.binding = Binding(self.adapter.plugin, probe)
        self._guard_hooks()

    def allow_printing(self) -> None:
        """Prepare for a module that prints, as `Loaded.prints` describes."""
        if not self.binding.prints:
            self.binding.bind(prints=True)
            self._guard_hooks()

    def _guard_hooks(self) -> None:
        for hook in DEVICE_HOOKS:
            function = self.binding.functions.get(hook) or partial(self.binding.direct, hook)
            setattr(self.hooks, hook, self.protect(function, hook))

    def protect(
        self, function: Callable[..., Any], hook: str = "", runs_at_exit: bool = False
    ) -> Callable[..., Any]:
        """Wrap a function so that it raises on a closed device, and `release` waits for it.

        Args:
            function: What to call.
            hook: The hook that it implements, if observers are to see the call.
            runs_at_exit: A daemon thread may call it while the interpreter exits.
        """
        calls, wrapped = self.calls, observers.wrapped

        def protected(*args: Any) -> Any:
            call = object()
            try:
                calls.add(call)
                if self.raise_if_closed is not None and (self.closed or not runs_at_exit):
                    self.raise_if_closed(call)
                result = self.binding.call(hook, *args) if wrapped and hook else function(*args)
                calls.discard(call)  # Ctrl-C could come before a `finally` had done it
            except BaseException as error:
                calls.discard(call)
                if isinstance(error, DeviceLostError):
                    self.lose(error)
                raise
            return result

        return protected

    def clean_up(self, hook: str, *args: Any) -> None:
        """Call a hook that frees something. It runs on a closed device too, and raises nothing."""
        try:
            self.binding.call(hook, *args)
        except DeviceLostError as error:
            self.lose(error)
        except Exception:
            import logging

            logging.getLogger("anydev").debug("anydev_%s failed", hook, exc_info=True)

    def check(self) -> None:
        """Raise if the device was released or lost, or belongs to a parent process."""
        if self.raise_if_closed is not None:
            self.raise_if_closed(False)

    def refuse_capture(self, what: str) -> None:
        """Raise if the calling thread is capturing a graph."""
        if self.captures and threading.get_ident() in self.captures:
            raise UnsupportedError(
                f"{what} cannot be captured: a graph holds only launches, fills and copies within "
                "the device. Do it before or after the `with dev.capture()` block."
            )

    def is_idle(self) -> bool:
        """Tell whether no call is in progress, in Python or in C."""
        return not self.calls and not self.fast_path_state[1]

    def refresh(self) -> None:
        """Turn the fast paths, which skip the guard, on or off."""
        # With no call in it, no other thread can come between the test and the store.
        self.fast_path_state[0] = (
            1 if self.raise_if_closed or observers.wrapped or self.captures else 0
        )
        if self.raise_if_closed:
            self._on_close()

    def close(self, error: Callable[[], Error], cause: Exception | None = None) -> None:
        """Make every later call raise `error()`."""

        def refuse(call: object) -> None:
            raise error() from cause

        self.raise_if_closed, self.closed = refuse, True
        self.refresh()

    def lose(self, first: DeviceLostError) -> None:
        """Close the device after a fault, which every later call then cites."""
        if not self.closed:
            message = (
                f"{self.adapter.target} is unusable until the process restarts, after an earlier "
                f"fault: {first}"
            )
            self.close(lambda: DeviceLostError(message), first)
