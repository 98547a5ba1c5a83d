"""Passes hook calls through the registered wrappers.

One pluggy manager holds every wrapper and a single plain implementation, the relay, which runs
whichever backend function the calling thread chose. So no hook is ever broadcast to backends.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pluggy

from anydev.plugin import hookspecs

PREFIX = "anydev_"
PARAMETERS: dict[str, tuple[str, ...]] = {
    name.removeprefix(PREFIX): spec.__code__.co_varnames[: spec.__code__.co_argcount]
    for name, spec in vars(hookspecs).items()
    if name.startswith(PREFIX)
}

wrapped: set[str] = set()
"""The hooks that some observer wraps. Changed in place, so callers may keep it."""

on_change: list[Callable[[], None]] = []

_watching: dict[str, frozenset[str]] = {}
_thread = threading.local()


@dataclass
class Call:
    """One call of a plugin's function, which tells afterwards whether the wrappers let it run.

    Attributes:
        function: Makes the call.
        args: All of the hook's arguments, for the wrappers.
    """

    hook: str
    function: Callable[[], Any]
    args: tuple[Any, ...]
    started: bool = False
    finished: bool = False
    result: Any = None

    def observed(self) -> Any:
        """Run the function inside the wrappers."""
        if self.hook not in wrapped:
            return self.function()
        outer = getattr(_thread, "call", None)
        _thread.call = self
        try:
            caller = getattr(_manager().hook, PREFIX + self.hook)
            result = caller(**dict(zip(PARAMETERS[self.hook], self.args, strict=True)))
            # A wrapper that forgets to return what it was sent must not make a handle null.
            return self.result if result is None else result
        finally:
            _thread.call = outer


def _relay() -> Any:
    call: Call = _thread.call
    call.started = True
    call.result = call.function()
    call.finished = True
    return call.result


def _holder(functions: Mapping[str, Callable[..., Any]]) -> object:
    members = {PREFIX + hook: staticmethod(function) for hook, function in functions.items()}
    return type("Hooks", (), members)()


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("anydev")
    manager.add_hookspecs(hookspecs)
    relay = hookspecs.hookimpl(_relay)
    manager.register(_holder(dict.fromkeys(PARAMETERS, relay)), " relay")
    return manager


def add(name: str, wrappers: Mapping[str, Callable[..., Any]]) -> None:
    """Start passing calls through a plugin's wrappers."""
    if wrappers:
        _manager().register(_holder(wrappers), name)
        _watching[name] = frozenset(wrappers)
        _refresh()


def remove(name: str) -> None:
    """Undo `add`."""
    if _watching.pop(name, None):
        _manager().unregister(name=name)
        _refresh()


def _refresh() -> None:
    now = frozenset().union(*_watching.values())
    wrapped.update(now)
    wrapped.intersection_update(now)
    for listener in on_change:
        listener()
