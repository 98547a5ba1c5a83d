"""Converts the times of one device's work to the host's clock."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from anydev.plugin import Probe


@dataclass
class Span:
    """Work between two marks, the first of which was queued at the host's time `queued`."""

    name: str
    category: str
    details: dict[str, Any]
    queued: float
    start: Any
    end: Any


@dataclass(eq=False)
class Track:
    """One stream's spans that have not been read yet.

    Attributes:
        stream: Its handle, kept so that no other takes the same `id`.
        lock: Held from a span's first mark to its second, so that no other thread's come between.
        clock: When its last span ended.
    """

    stream: Any
    number: int
    lock: threading.RLock = field(default_factory=threading.RLock)
    spans: deque[Span] = field(default_factory=deque)
    clock: float = 0.0


class Timeline:
    """A device's tracks, by the `id` of their streams' handles.

    A device reports only the time between two marks. Each span is measured from the one read before
    it, on any stream: so the streams keep their true order, and a driver that answers in single
    precision is never asked about a long time.
    """

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.tracks: dict[int, Track] = {}
        self.count = 0
        self._last: tuple[Any, float] | None = None

    def _origin(self) -> tuple[Any, float]:
        """Align the two clocks at the earliest work, the least likely to have waited in a queue."""
        heads = [track.spans[0] for track in self.tracks.values() if track.spans]
        span = min((s for s in heads if self.probe.reached(s.start)), key=lambda s: s.queued)
        return span.start, span.queued

    def read(self, track: Track) -> Iterator[tuple[Span, float, float]]:
        """Yield the start and the seconds of each span that has ended."""
        probe = self.probe
        while track.spans and probe.reached(track.spans[0].end):
            mark, then = self._last or self._origin()
            span = track.spans.popleft()
            seconds = max(0.0, probe.seconds(span.start, span.end))
            measured = then + probe.seconds(mark, span.start)
            # The two clocks drift apart, but work starts after it is queued and has ended now.
            start = max(min(measured, time.perf_counter() - seconds), span.queued, track.clock)
            track.clock = start + seconds
            self._last = span.end, track.clock
            yield span, start, seconds
