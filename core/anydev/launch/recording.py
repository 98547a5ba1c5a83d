"""Checked steps kept for replay: what graphs and bound launches share."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from anydev.errors import ArgumentError, UnsupportedError
from anydev.launch import arguments
from anydev.launch.arguments import Param
from anydev.launch.plans import Planner
from anydev.messages import suggest
from anydev.plugin.commands import Copy, Fill, Launch, NativeLaunch
from anydev.registry import observers
from anydev.runtime import guests
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue, Resource
from anydev.runtime.submission import Capture, Work

_STEP_HOOKS = ("launch", "copy", "fill")


class Recording(Capture):
    """A capture that can be replayed, with new values for its `Param` arguments.

    Attributes:
        params: For each `Param` name, the steps and argument positions that it sets.
        lock: Held from setting the params to the end of the replay that uses them.
    """

    def __init__(self, context: Context, planner: Planner) -> None:
        super().__init__()
        self._planner = planner
        self.params: dict[str, list[tuple[int, int]]] = {}
        self.lock = threading.RLock()
        self._context = context
        self._offers: dict[int, NativeLaunch | None] = {}
        self._names: dict[tuple[int, int], str] = {}
        self._updated: set[int] = set()
        self._resources: tuple[Resource, ...] = ()
        self._packed: tuple[Any, ...] | None = None
        self._graph: Lease | None = None

    def declare(self, args: Sequence[Any]) -> None:
        """Accept the names of a launch's `Param` arguments, even if it has nothing to run."""
        for arg in args:
            if isinstance(arg, Param):
                self.params.setdefault(arg.name, [])

    def add_launch(self, launch: Launch, args: Sequence[Any], offer: NativeLaunch | None) -> None:
        """Record a launch, and which of its arguments are `Param`s."""
        step = len(self.steps)
        self.steps.append(launch)
        self._offers[step] = offer
        for place, arg in enumerate(args):
            if isinstance(arg, Param):
                self.params.setdefault(arg.name, []).append((step, place))
                self._names[step, place] = arg.name

    def _pack(self, index: int) -> Any:
        step = self.steps[index]
        if not isinstance(step, Launch):
            return None
        return self._planner.pack(step, self._offers.get(index))

    def seal(self) -> None:
        """End the recording, and prepare it for the C launcher if it is all launches."""
        self._resources = tuple(lease.resource for lease in self.leases)
        packed = tuple(map(self._pack, range(len(self.steps))))
        self._packed = packed if packed and None not in packed else None

    def build_graph(self) -> None:
        """After `seal`, have the driver make a graph of the steps, if it can."""
        if self.steps and all(isinstance(step, Launch | Copy | Fill) for step in self.steps):
            tracker = self._context.tracker
            with suppress(UnsupportedError):
                handle = tracker.hooks.graph_create(tuple(self.steps))
                self._graph = tracker.hold(handle, "graph_destroy")
                self._graph.resource.owner = tuple(self.leases)  # so that the graph ends first
                tracker.collect()

    def replay(self, params: Mapping[str, Any] | None, queue: Queue) -> None:
        """Set the params and queue the steps, as the driver's graph where possible."""
        with self.lock:
            if params is not None:
                self.set_params(params)
            # An observer of a kind of step must see each one, and a capture must get the steps.
            watched = observers.wrapped and not observers.wrapped.isdisjoint(_STEP_HOOKS)
            if self._graph is None or watched or (work := Work(self._context, queue)).capture:
                self.run(queue)
                return
            with work:
                for lease in (self._graph, *self.leases):
                    work.use(lease)
                updates = {index: self.steps[index] for index in self._updated}
                self._context.hooks.graph_launch(self._graph.handle, updates, queue.handle)
                self._updated.clear()

    def set_params(self, params: Mapping[str, Any]) -> None:
        """Change the values of `Param` arguments: all of them, or none if one is refused."""
        if not isinstance(params, Mapping):
            raise ArgumentError(f"params maps the names of Params to values; not {params!r}")
        changed: dict[int, Launch] = {}
        for name, value in params.items():
            if name not in self.params:
                raise ArgumentError(
                    f"there is no Param named {name!r}; there are {sorted(self.params)}."
                    + suggest(str(name), self.params)
                )
            for index, place in self.params[name]:
                launch = changed.get(index, self.steps[index])
                assert isinstance(launch, Launch) and launch.info.parameters
                try:
                    data = arguments.packer(launch.info.parameters[place])(value)
                except ValueError as error:
                    raise arguments.refusal(launch.info, place, error) from None
                if data != launch.args[place]:
                    args = (*launch.args[:place], data, *launch.args[place + 1 :])
                    changed[index] = replace(launch, args=args)
        if not changed:
            return
        # In this order, Ctrl-C cannot leave a packed step or the driver's graph with an old value.
        packed, self._packed = self._packed, None
        self._updated.update(changed)
        steps = self.steps.copy()
        for index, launch in changed.items():
            steps[index] = launch
        self.steps = steps
        if packed is not None:
            old = enumerate(packed)
            self._packed = tuple(self._pack(i) if i in changed else step for i, step in old)

    def run(self, queue: Queue) -> Any:
        """Queue the steps one by one, and return what a host function among them returned."""
        first, result = 0, None
        if (packed := self._packed) is not None:
            first = self._planner.runner.replay(packed, self._resources, queue)
            if first == len(packed):
                return None
        self._context.guard.check()
        with guests.work_on(self._context, queue) as work:
            for lease in self.leases:
                work.use(lease)
            for index, step in enumerate(self.steps[first:], first):
                if not isinstance(step, Launch):
                    work.submit(step)
                elif not isinstance(work.capture, Recording):
                    data = self._context.hooks.launch(step, work.queue.handle)
                    result = arguments.returned(step.info, data)
                elif step.info.function:
                    self._context.guard.refuse_capture(f"the host function {step.info.name}")
                else:
                    work.capture.add_launch(step, self._named(index, step), self._offers.get(index))
        return result

    def _named(self, index: int, step: Launch) -> list[Param | None]:
        """List a step's `Param` arguments, so that a graph that captures it can set them too."""
        names = (self._names.get((index, place)) for place in range(len(step.args)))
        return [None if name is None else Param(name, None) for name in names]
