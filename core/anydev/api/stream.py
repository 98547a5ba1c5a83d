"""Streams and events."""

from __future__ import annotations

from typing import Any, Literal, NoReturn

import anydev
from anydev.api.opening import Opening
from anydev.errors import ArgumentError
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue, QueueOwner


class Stream:
    """A queue of work that runs in order on one device. Make one with `Device.stream`.

    Launches, fills and copies take it as `stream=`. Work on different streams may overlap; to order
    it, `record` an event on one and have the other `wait`. Dropping a stream cancels nothing. It
    cannot be pickled.
    """

    __slots__ = ("__weakref__", "_context", "_owner", "_queue")

    _context: Opening
    _owner: QueueOwner
    _queue: Queue

    def __init__(self, *args: object) -> None:
        """Raise `ArgumentError`: a stream comes from `Device.stream`."""
        raise ArgumentError("make a Stream with dev.stream()")

    @property
    def device(self) -> anydev.Device:
        """The device that the stream belongs to."""
        return self._context.device

    @property
    def native(self) -> Any:
        """The vendor's handle, such as a `CUstream`, valid while this object lives.

        Raises:
            ReleasedError: The device was released.
        """
        return self._context.hooks.native("stream", self._queue.handle)

    def sync(self) -> None:
        """Wait for all the work queued on this stream.

        Raises:
            LaunchError: Queued work failed.
            DeviceLostError: The device faulted.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The device was released.
        """
        context = self._context
        if context.guard.captures:
            context.guard.refuse_capture("a wait")
        self._queue.sync()
        context.collect_if_needed()

    def record(self) -> Event:
        """Mark the end of the work queued so far, to wait for it or to time it.

        Returns:
            An event that happens when that work ends.

        Raises:
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The device was released.
        """
        context, event = self._context, object.__new__(Event)
        event._context, event._lease = context, context.tracker.record(self._queue, True)
        return event

    def wait(self, event: Event) -> None:
        """Make the work that is queued on this stream from now on wait for an event.

        The call itself waits only if the event is another device's.

        Args:
            event: An event from `record`, of any stream.

        Raises:
            ArgumentError: `event` is not an `Event`.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The device was released.
        """
        self._context.guard.refuse_capture("a wait for an event")
        if not isinstance(event, Event):
            raise ArgumentError(f"wait takes an Event from stream.record(), not {event!r}")
        if event._context is self._context:
            self._queue.follow(event._lease)
        else:
            self._context.guard.check()
            event.sync()

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("a Stream cannot be pickled. Pickle its device, and make a new one.")

    def __repr__(self) -> str:
        kind = "default Stream" if self is self._context.default_stream else "Stream"
        return f"<anydev {kind} on {self.device.target}>"


class Event:
    """A point in a stream's work, to wait for or to time. Make one with `Stream.record`.

    It cannot be pickled.
    """

    __slots__ = ("__weakref__", "_context", "_lease")

    _context: Opening
    _lease: Lease

    def __init__(self, *args: object) -> None:
        """Raise `ArgumentError`: an event comes from `Stream.record`."""
        raise ArgumentError("make an Event with stream.record()")

    @property
    def done(self) -> bool:
        """Whether the work before the event has ended. Reading it does not wait.

        Raises:
            ReleasedError: The device was released.
        """
        return bool(self._context.hooks.event_done(self._lease.handle))

    def sync(self) -> None:
        """Wait for the work before the event.

        Raises:
            LaunchError: Queued work failed.
            DeviceLostError: The device faulted.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The device was released.
        """
        self._context.guard.refuse_capture("a wait")
        self._context.hooks.event_sync(self._lease.handle)

    def elapsed_since(self, start: Event) -> float:
        """Wait for both events, and measure the device's time from `start` to this one.

        Args:
            start: An event of any stream of the same device.

        Returns:
            The seconds, which are negative if this event happened first.

        Raises:
            ArgumentError: `start` is not an event of this device.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The device was released.

        Examples:
            >>> dev = anydev.device()
            >>> buffer, stream = dev.empty(2**20, "uint8"), dev.stream()
            >>> start = stream.record()
            >>> buffer.fill(0, stream=stream)
            >>> stream.record().elapsed_since(start) > 0
            True
        """
        if not isinstance(start, Event) or start._context.device is not self._context.device:
            raise ArgumentError(
                f"elapsed_since takes an Event of {self._context.target}, not {start!r}"
            )
        start.sync()
        self.sync()
        return float(self._context.hooks.event_elapsed(start._lease.handle, self._lease.handle))

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("an Event cannot be pickled")

    def __repr__(self) -> str:
        return f"<anydev Event on {self._context.target}>"


StreamArgument = Stream | Literal["current"] | None


def wrap(context: Opening, owner: QueueOwner) -> Stream:
    """Make the `Stream` for a queue."""
    stream = object.__new__(Stream)
    stream._context, stream._owner, stream._queue = context, owner, owner.queue
    return stream


def checked(stream: object) -> Stream:
    """Check the type of a `stream=` argument."""
    if not isinstance(stream, Stream):
        given = repr(stream) if isinstance(stream, str) else type(stream).__name__
        raise ArgumentError(
            f'stream= takes an anydev Stream or "current", not {given}. Borrow a foreign one with '
            "dev.stream(native=...)."
        )
    return stream


def is_current(stream: object) -> bool:
    """Tell whether a `stream=` argument is `"current"`."""
    return isinstance(stream, str) and stream == "current"


def resolve(context: Context, stream: StreamArgument) -> Queue:
    """Check a `stream=` argument for work on a device that has no foreign array."""
    if stream is None or is_current(stream):
        return context.default_queue
    if not isinstance(stream, Stream) or stream._context is not context:
        other = checked(stream)._context
        context.guard.check()
        other.guard.check()
        raise ArgumentError(
            f"the stream belongs to {other.target}, but the work is on {context.target}"
        )
    return stream._queue
