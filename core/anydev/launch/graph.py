"""Graphs: work captured once and replayed."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

from anydev import observers
from anydev.errors import ArgumentError, UnsupportedError
from anydev.launch.recording import Recording
from anydev.lifetime import Lease
from anydev.plugin.commands import Copy, Fill, Launch
from anydev.stream import Stream, resolve
from anydev.work import Work

if TYPE_CHECKING:
    from anydev.context import Context

_STEP_HOOKS = ("launch", "copy", "fill")


class _Exit:
    """`Graph.__exit__`, which ends the capture even if Ctrl-C comes before its first statement.

    A `with` statement looks the method up before the block and drops it afterwards. A weak
    reference to it then calls C code, which nothing interrupts.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function

    def __get__(self, graph: Graph | None, owner: object = None) -> Callable[..., None]:
        if graph is None:
            return self._function
        method, captures = MethodType(self._function, graph), graph._context.captures
        if graph._state == "new" and (thread := threading.get_ident()) not in captures:
            graph._watch = weakref.ref(method, partial(captures.pop, thread))
        return method


class Graph(Recording):
    """The launches, fills and device copies of a `with dev.capture()` block, as one sequence.

    It keeps its kernels and buffers alive, even past `free`.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state = "new"
        self._thread = 0
        self._native: Lease | None = None
        self._watch: object = None

    def __enter__(self) -> Graph:
        context = self._context
        context.check()
        context.refuse_capture("another capture")
        if self._state != "new":
            raise ArgumentError("a graph captures once. Call dev.capture() for another.")
        self._state, self._thread = "capturing", threading.get_ident()
        try:
            context.captures[self._thread] = self
            context.refresh()
        except BaseException as error:  # Ctrl-C, after which `with` would not call `__exit__`
            self.__exit__(type(error))
            raise
        return self

    @_Exit
    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        context = self._context
        context.captures.pop(self._thread, None)
        self._state, self._watch = "failed", None
        context.refresh()
        if failure is not None:
            self._steps.clear()
            self._leases.clear()
            return
        self._seal()
        if self._steps and all(isinstance(step, Launch | Copy | Fill) for step in self._steps):
            with suppress(UnsupportedError):
                handle = context.hooks.graph_create(tuple(self._steps))
                self._native = context.hold(handle, "graph_destroy")
                self._native.claim.owner = tuple(self._leases)  # so that the graph ends first
                context.collect()
        self._state = "ready"

    def replay(self, params: Mapping[str, Any] | None = None, stream: Stream | None = None) -> None:
        """Queue the captured work. `params` sets `Param` arguments, for this and later replays."""
        context = self._context
        chosen = resolve(context, stream)
        if self._state != "ready":
            raise ArgumentError(
                "a graph can be replayed only after its `with dev.capture()` block has ended "
                "without an error"
            )
        with self._lock:
            if params is not None:
                self._set(params)
            work = Work(chosen)
            # An observer of a kind of step must see each one, and a capture must get the steps.
            watched = observers.wrapped and not observers.wrapped.isdisjoint(_STEP_HOOKS)
            if self._native is None or work.graph is not None or watched:
                self._run(chosen)
                return
            with work:
                for lease in (self._native, *self._leases):
                    work.use(lease)
                updates = {index: self._steps[index] for index in self._updated}
                context.hooks.graph_launch(self._native.handle, updates, work.queue.handle)
                self._updated.clear()

    def __repr__(self) -> str:
        return f"<anydev Graph of {len(self._steps)} steps on {self.device.target}, {self._state}>"
