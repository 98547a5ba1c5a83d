"""Lets an observer time device work without its own calls being observed."""

from __future__ import annotations

from typing import Any

from anydev.runtime.guard import Guard
from anydev.runtime.lifetime import Lease, Resource


class DeviceProbe:
    """The `Probe` of an open device. Each mark is an event that no observer sees."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._marks: set[Resource] = set()
        self._dropped: list[Resource] = []
        # At exit, the guard would otherwise stop a daemon thread inside an observer's wrapper.
        self._call = guard.protect(self._direct, runs_at_exit=True)
        self.info = guard.adapter.info
        self.target = str(guard.adapter.target)

    def _direct(self, hook: str, *args: Any) -> Any:
        return self._guard.binding.direct(hook, *args)

    def mark(self, stream: Any) -> Lease:
        while True:
            try:
                spent = self._dropped.pop()
            except IndexError:
                break
            self._marks.discard(spent)
            self._call("event_destroy", spent.handle)
        self._marks.add(resource := Resource(self._call("event_record", stream, True)))
        return Lease(resource, self._dropped)

    def captured(self, stream: Any) -> bool:
        return bool(self._call("stream_captured", stream))

    def reached(self, mark: Lease) -> bool:
        return bool(self._call("event_done", mark.handle))

    def seconds(self, start: Lease, end: Lease) -> float:
        self._call("event_sync", start.handle)
        self._call("event_sync", end.handle)
        return float(self._call("event_elapsed", start.handle, end.handle))

    def close(self) -> None:
        """Destroy every mark, once the guard is closed."""
        while self._marks:
            self._direct("event_destroy", self._marks.pop().handle)
