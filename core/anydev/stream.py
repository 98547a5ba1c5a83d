"""Streams and events."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any, NoReturn, Self

from anydev.errors import ArgumentError
from anydev.lifetime import Claim, Lease, Queue, hide_from_collector, warn_without_gil

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.hardware import Device


class Stream:
    """An in-order queue of work. Make one with `Device.stream`. Dropping it cancels nothing."""

    __slots__ = ("__weakref__", "_claim", "_context", "_queue")

    def __init__(self, *args: object) -> None:
        raise ArgumentError("make a Stream with dev.stream()")

    def _start(self, context: Context, native: Any) -> Self:
        if not context.queues:  # the device is opening
            warn_without_gil()
        context.collect()
        if not context.several_streams:
            for queue in list(context.queues):
                queue.fence(queue.used)  # see `Claim.publish`
        handle = context.hooks.stream_create(native)
        self._context = context
        self._queue = Queue(context, handle, weakref.ref(self), native)
        self._claim = Claim(handle, "stream_destroy", self._queue)
        context.track(self._claim)
        if context.queues:  # the default stream, which comes first, is in a cycle with its context
            hide_from_collector(self)
        context.enlist(self._queue, True)
        return self

    def __del__(self) -> None:
        if claim := getattr(self, "_claim", None):
            claim.queue, claim.epoch = self._queue, self._queue.used
            self._context.dropped.append(claim)

    @property
    def device(self) -> Device:
        """The device that the stream belongs to."""
        return self._context.device

    @property
    def native(self) -> Any:
        """The vendor's handle, valid while this object lives."""
        return self._context.hooks.native("stream", self._queue.handle)

    def sync(self) -> None:
        """Wait for all work on the stream."""
        context = self._context
        if context.captures:
            context.refuse_capture("a wait")
        self._queue.sync()
        context.tidy()

    def record(self) -> Event:
        """Return an event that happens when the work queued so far ends."""
        self._context.refuse_capture("an event")
        self._context.collect()
        event = object.__new__(Event)
        event._context, event._lease = self._context, self._queue.record(True)
        return event

    def wait(self, event: Event) -> None:
        """Make later work wait for an event. For another device's event, the caller waits."""
        self._context.refuse_capture("a wait for an event")
        if not isinstance(event, Event):
            raise ArgumentError(f"wait takes an Event from stream.record(), not {event!r}")
        if event._context is self._context:
            self._queue.follow(event._lease)
        else:
            self._context.check()
            event.sync()

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("a Stream cannot be pickled. Pickle its device, and make a new one.")

    def __repr__(self) -> str:
        kind = "default Stream" if self is self._context.default_stream else "Stream"
        return f"<anydev {kind} on {self.device.target}>"


class Event:
    """A point in a stream's work. Make one with `Stream.record`."""

    __slots__ = ("__weakref__", "_context", "_lease")

    _context: Context
    _lease: Lease

    def __init__(self, *args: object) -> None:
        raise ArgumentError("make an Event with stream.record()")

    @property
    def done(self) -> bool:
        """Whether the work before the event has ended."""
        return bool(self._context.hooks.event_done(self._lease.handle))

    def sync(self) -> None:
        """Wait for the work before the event."""
        self._context.refuse_capture("a wait")
        self._context.hooks.event_sync(self._lease.handle)

    def elapsed_since(self, start: Event) -> float:
        """Wait for both events, and return the seconds of device time from `start` to this."""
        if not isinstance(start, Event) or start._context.device is not self._context.device:
            raise ArgumentError(
                f"elapsed_since takes an Event of {self._context.device.target}, not {start!r}"
            )
        start.sync()
        self.sync()
        return float(self._context.hooks.event_elapsed(start._lease.handle, self._lease.handle))

    def __reduce__(self) -> NoReturn:
        raise ArgumentError("an Event cannot be pickled")

    def __repr__(self) -> str:
        return f"<anydev Event on {self._context.device.target}>"


def make(context: Context, native: Any = None) -> Stream:
    """Make a stream, or borrow the vendor's."""
    return object.__new__(Stream)._start(context, native)


def resolve(context: Context, stream: Stream | None) -> Stream:
    """Check a `stream=` argument for work on a device."""
    if stream is None:
        return context.default_stream
    if not isinstance(stream, Stream):
        raise ArgumentError(
            f"stream= takes an anydev Stream, not {type(stream).__name__}. Borrow a foreign one "
            "with dev.stream(native=...)."
        )
    if stream._context is not context:
        context.check()
        stream._context.check()
        raise ArgumentError(
            f"the stream belongs to {stream.device.target}, but the work is on "
            f"{context.device.target}"
        )
    return stream
