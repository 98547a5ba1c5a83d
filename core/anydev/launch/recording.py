"""Checked steps kept for replay: what graphs and bound launches share."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from anydev.errors import ArgumentError
from anydev.launch import arguments, native
from anydev.launch.arguments import Param
from anydev.lifetime import Claim, Lease
from anydev.plugin.commands import Launch, NativeLaunch
from anydev.spelling import suggest
from anydev.stream import Stream
from anydev.work import Step, Work

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.hardware import Device


class Recording:
    """Steps, and leases on all that they use."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._steps: list[Step] = []
        self._leases: dict[Lease, None] = {}
        self._offers: dict[int, NativeLaunch | None] = {}
        self._params: dict[str, list[tuple[int, int]]] = {}
        self._names: dict[tuple[int, int], str] = {}
        self._updated: set[int] = set()
        self._claims: tuple[Claim, ...] = ()
        self._packed: tuple[Any, ...] | None = None
        self._lock = threading.RLock()

    @property
    def device(self) -> Device:
        """The device that it runs on."""
        return self._context.device

    def _declare(self, args: Sequence[Any]) -> None:
        """Accept the names of a launch's `Param` arguments, even if it has nothing to run."""
        for arg in args:
            if isinstance(arg, Param):
                self._params.setdefault(arg.name, [])

    def _add_launch(self, launch: Launch, args: Sequence[Any], offer: NativeLaunch | None) -> None:
        step = len(self._steps)
        self._steps.append(launch)
        self._offers[step] = offer
        for place, arg in enumerate(args):
            if isinstance(arg, Param):
                self._params.setdefault(arg.name, []).append((step, place))
                self._names[step, place] = arg.name

    def _pack(self, index: int) -> Any:
        step = self._steps[index]
        if not isinstance(step, Launch):
            return None
        return native.pack(self._context, step, self._offers.get(index))

    def _seal(self) -> None:
        """End the recording, and prepare it for the native launcher if it is all launches."""
        self._claims = tuple(lease.claim for lease in self._leases)
        packed = tuple(map(self._pack, range(len(self._steps))))
        self._packed = packed if packed and None not in packed else None

    def _set(self, params: Mapping[str, Any]) -> None:
        """Change `Param` values for good, all or none, and add their steps to `_updated`."""
        if not isinstance(params, Mapping):
            raise ArgumentError(f"params maps the names of Params to values; not {params!r}")
        changed: dict[int, Launch] = {}
        for name, value in params.items():
            if name not in self._params:
                raise ArgumentError(
                    f"there is no Param named {name!r}; there are {sorted(self._params)}."
                    + suggest(str(name), self._params)
                )
            for index, place in self._params[name]:
                launch = changed.get(index, self._steps[index])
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
        # In this order, Ctrl-C leaves no copy of a step with a value that the step has lost.
        packed, self._packed = self._packed, None
        self._updated.update(changed)
        steps = self._steps.copy()
        for index, launch in changed.items():
            steps[index] = launch
        self._steps = steps
        if packed is not None:
            old = enumerate(packed)
            self._packed = tuple(self._pack(i) if i in changed else step for i, step in old)

    def _run(self, stream: Stream) -> Any:
        """Queue the steps, and return what a host function among them returned."""
        first, result = 0, None
        if (packed := self._packed) is not None:
            first = native.extension.replay(packed, self._claims, self._context.gate, stream._queue)
            if first == len(packed):
                return None
        self._context.check()
        with Work(stream) as work:
            for lease in self._leases:
                work.use(lease)
            for index, step in enumerate(self._steps[first:], first):
                if not isinstance(step, Launch):
                    work.submit(step)
                elif work.graph is None:
                    data = self._context.hooks.launch(step, work.queue.handle)
                    result = arguments.returned(step.info, data)
                elif step.info.function:
                    self._context.refuse_capture(f"the host function {step.info.name}")
                else:
                    work.graph._add_launch(step, self._named(index, step), self._offers.get(index))
        return result

    def _named(self, index: int, step: Launch) -> list[Param | None]:
        """Give a step's Params again, so that they stay settable in a graph that captures it."""
        names = (self._names.get((index, place)) for place in range(len(step.args)))
        return [None if name is None else Param(name, None) for name in names]

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(f"a {type(self).__name__} cannot be pickled. Make it in the worker.")
