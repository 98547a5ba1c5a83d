"""Finds the stream that `stream="current"` means."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from anydev.errors import ArgumentError, UnsupportedError
from anydev.memory.exchange import dlpack, importing, libraries
from anydev.runtime import guests
from anydev.runtime.context import Context
from anydev.runtime.lifetime import GuestQueue, Queue

_ALTERNATIVE = "Borrow the stream to run on with dev.stream(native=...), and pass that as stream=."


def queue_of(context: Context, arrays: Iterable[Any]) -> GuestQueue | None:
    """Return the current stream of the libraries of some GPU arrays; None if there is no array.

    Anything that is not on the device is passed over, for the caller's checks to refuse.
    """
    place = context.info.dlpack
    if place is None or place == dlpack.CPU:
        return None
    default = dlpack.DEFAULT_STREAMS.get(place[0])
    streams: dict[int, str] = {}
    for array in arrays:
        if importing.is_at(array, place):
            name = type(array).__module__.partition(".")[0]
            current = libraries.of(array).current_stream
            if current is None or default is None:
                raise ArgumentError(f"{name} has no current stream for its arrays. {_ALTERNATIVE}")
            streams[current(*place) or default] = name
    if len(streams) > 1:
        names = " and ".join(streams.values())
        raise ArgumentError(f"{names} have different current streams. {_ALTERNATIVE}")
    return next((guests.queue_for(context, each, each == default) for each in streams), None)


def queue_to_wait_on(context: Context, arrays: Iterable[Any]) -> Queue:
    """Return the queue for work that names no stream, and that waits if it has foreign arrays.

    Their current stream needs no event to follow their library's work. But it can stand in for
    the default stream only if that is idle, or if the work is to join their library's graph.
    """
    own = context.default_queue
    try:
        queue = queue_of(context, arrays)
    except (ArgumentError, UnsupportedError):
        return own
    return queue if queue and (own.used <= own.done or queue.is_captured()) else own
