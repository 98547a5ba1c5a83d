"""Streams and events."""

from __future__ import annotations

from typing import Any, NoReturn

import anydev
from anydev.api.opening import Opening
from anydev.errors import ArgumentError
from anydev.names import publish
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue, QueueOwner


class Stream:
    """An in-order queue of work. Make one with `Device.stream`. Dropping it cancels nothing."""

    __slots__ = ("__weakref__", "_context", "_owner", "_queue")

    _context: Opening
    _owner: QueueOwner
    _queue: Queue

    def __init__(self, *args: object) -> None:
        raise ArgumentError("make a Stream with dev.stream()")

    @property
    def device(self) -> anydev.Device:
        """The device that the stream belongs to."""
        return self._context.device

    @property
    def native(self) -> Any:
        """The vendor's handle, valid while this object lives."""
        return self._context.hooks.native("stream", self._queue.handle)

    def sync(self) -> None:
        """Wait for all work on the stream."""
        context = self._context
        if context.guard.captures:
            context.guard.refuse_capture("a wait")
        self._queue.sync()
        context.collect_if_needed()

    def record(self) -> Event:
        """Return an event that happens when the work queued so far ends."""
        self._context.guard.refuse_capture("an event")
        self._context.tracker.collect()
        event = object.__new__(Event)
        event._context, event._lease = self._context, self._queue.record(True)
        return event

    def wait(self, event: Event) -> None:
        """Make later work wait for an event. For another device's event, the caller waits."""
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
    """A point in a stream's work. Make one with `Stream.record`."""

    __slots__ = ("__weakref__", "_context", "_lease")

    _context: Opening
    _lease: Lease

    def __init__(self, *args: object) -> None:
        raise ArgumentError("make an Event with stream.record()")

    @property
    def done(self) -> bool:
        """Whether the work before the event has ended."""
        return bool(self._context.hooks.event_done(self._lease.handle))

    def sync(self) -> None:
        """Wait for the work before the event."""
        self._context.guard.refuse_capture("a wait")
        self._context.hooks.event_sync(self._lease.handle)

    def elapsed_since(self, start: Event) -> float:
        """Wait for both events, and return the seconds of device time from `start` to this."""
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


def wrap(context: Opening, owner: QueueOwner) -> Stream:
    """Make the `Stream` for a queue."""
    stream = object.__new__(Stream)
    stream._context, stream._owner, stream._queue = context, owner, owner.queue
    return stream


def checked(stream: object) -> Stream:
    """Check the type of a `stream=` argument."""
    if not isinstance(stream, Stream):
        raise ArgumentError(
            f"stream= takes an anydev Stream, not {type(stream).__name__}. Borrow a foreign one "
            "with dev.stream(native=...)."
        )
    return stream


def resolve(context: Context, stream: Stream | None) -> Queue:
    """Check a `stream=` argument for work on a device, and return its queue."""
    if stream is None:
        return context.default_queue
    if not isinstance(stream, Stream) or stream._context is not context:
        other = checked(stream)._context
        context.guard.check()
        other.guard.check()
        raise ArgumentError(
            f"the stream belongs to {other.target}, but the work is on {context.target}"
        )
    return stream._queue


publish("anydev", Event, Stream)
