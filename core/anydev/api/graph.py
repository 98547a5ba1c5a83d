"""Work that is checked once and replayed: graphs and bound launches."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from types import MethodType
from typing import Any, NoReturn

import anydev
from anydev.api.opening import Opening
from anydev.api.stream import StreamArgument, is_current, resolve
from anydev.errors import ArgumentError
from anydev.launch import submitting
from anydev.launch.recording import Recording


class _Replayable:
    """What a graph and a bound launch share."""

    def __init__(self, context: Opening) -> None:
        self._context = context
        self._recording = Recording(context, context.planner)

    @property
    def device(self) -> anydev.Device:
        """The device that it runs on."""
        return self._context.device

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(f"a {type(self).__name__} cannot be pickled. Make it in the worker.")


class BoundLaunch(_Replayable):
    """A launch that was checked once, and is queued by each call. Make one with `Kernel.bind`.

    It keeps its kernel and buffers alive, even past `free`. It cannot be pickled.
    """

    _kernel: anydev.Kernel
    _args: list[Any]  # unwrapped, one for each parameter

    def __init__(self, context: Opening, stream: StreamArgument, name: str) -> None:
        super().__init__(context)
        self._queue = resolve(context, stream)
        self._stream = stream  # keeps the queue open
        self._name = name
        self._foreign: list[Any] = []

    def __call__(
        self, params: Mapping[str, Any] | None = None, stream: StreamArgument = None
    ) -> Any:
        """Queue the launch.

        Args:
            params: New values for its `Param` arguments, by name. They stay for later calls.
            stream: The stream to queue it on. Default: the one that it was bound with.

        Returns:
            A host function's result, or None for a kernel.

        Raises:
            ArgumentError: A name is no `Param`'s, a value does not fit, or the stream is another
                device's. No value was changed.
            LaunchError: The driver refused the launch.
            ReleasedError: The device was released.
        """
        recording = self._recording
        queue = self._queue if stream is None else resolve(self._context, stream)
        if params is None and not recording.params and not self._foreign:
            return recording.run(queue)
        context, stream, waits = self._context, stream or self._stream, False
        if self._foreign and (stream is None or is_current(stream)):
            context.guard.refuse_capture("a launch on another library's array")
            work, waits = submitting.begin(context, queue, stream, self._foreign)
            if work.joins_graph or not waits:
                queue, waits = work.queue, False
            else:  # only waiting orders the default stream against the arrays' own library
                context.hooks.sync_foreign()
        with recording.lock:
            recording.set_params({} if params is None else params)
            result = recording.run(queue)
        if waits:
            context.wait(queue)
        return result

    def __repr__(self) -> str:
        return f"<anydev BoundLaunch of {self._name} on {self.device.target}>"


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
        method, captures = MethodType(self._function, graph), graph._context.guard.captures
        if graph._state == "new" and (thread := threading.get_ident()) not in captures:
            graph._watch = weakref.ref(method, partial(captures.pop, thread))
        return method


class Graph(_Replayable):
    """Launches, fills and copies that were recorded for replay. Make one with `Device.capture`.

    The steps form one sequence, whichever streams they named. The graph keeps their kernels and
    buffers alive, even past `free`. It cannot be pickled.
    """

    def __init__(self, context: Opening) -> None:
        super().__init__(context)
        self._state = "new"
        self._thread = 0
        self._watch: object = None

    def __enter__(self) -> Graph:
        """Start recording this thread's work on the device, instead of running it.

        Returns:
            The graph itself.

        Raises:
            ArgumentError: The graph was used in a `with` block before.
            UnsupportedError: This thread is already capturing a graph on the device.
            ReleasedError: The device was released.
        """
        context = self._context
        context.guard.check()
        context.guard.refuse_capture("another capture")
        if self._state != "new":
            raise ArgumentError("a graph captures once. Call dev.capture() for another.")
        self._state, self._thread = "capturing", threading.get_ident()
        try:
            context.guard.captures[self._thread] = self._recording
            context.guard.refresh()
        except BaseException as error:  # Ctrl-C, after which `with` would not call `__exit__`
            self.__exit__(type(error))
            raise
        return self

    @_Exit
    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        """Stop recording. If the block raised an error, discard what was recorded."""
        context = self._context
        context.guard.captures.pop(self._thread, None)
        self._state, self._watch = "failed", None
        context.guard.refresh()
        if failure is not None:
            self._recording.steps.clear()
            self._recording.leases.clear()
            return
        self._recording.seal()
        self._recording.build_graph()
        self._state = "ready"

    def replay(
        self, params: Mapping[str, Any] | None = None, stream: StreamArgument = None
    ) -> None:
        """Queue all the recorded work. The call does not wait for it.

        Args:
            params: New values for its `Param` arguments, by name. They stay for later replays.
            stream: The stream to queue it on. Default: the device's default stream.

        Raises:
            ArgumentError: The `with` block has not ended without an error, a name is no `Param`'s,
                a value does not fit, or the stream is another device's.
            LaunchError: The driver refused a launch.
            ReleasedError: The device was released.
        """
        queue = resolve(self._context, stream)
        if self._state != "ready":
            raise ArgumentError(
                "a graph can be replayed only after its `with dev.capture()` block has ended "
                "without an error"
            )
        self._recording.replay(params, queue)

    def __repr__(self) -> str:
        steps = len(self._recording.steps)
        return f"<anydev Graph of {steps} steps on {self.device.target}, {self._state}>"
