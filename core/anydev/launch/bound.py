"""A launch that has been checked once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from anydev.launch.recording import Recording
from anydev.stream import Stream, resolve


class BoundLaunch(Recording):
    """What `Kernel.bind` returns. It keeps its kernel and buffers alive, even past `free`."""

    def __init__(self, stream: Stream, name: str) -> None:
        super().__init__(stream._context)
        self._stream = stream
        self._name = name
        self._foreign = False

    def __call__(
        self, params: Mapping[str, Any] | None = None, stream: Stream | None = None
    ) -> Any:
        """Queue the launch, on `stream` or else the one that it was bound with.

        `params` sets `Param` arguments, for this and later calls.
        """
        chosen = self._stream if stream is None else resolve(self._context, stream)
        if params is None and not self._params and not self._foreign:
            return self._run(chosen)
        # With no stream named, only waiting orders a launch against an array's own library.
        waits = self._foreign and stream is None
        if waits:
            self._context.refuse_capture("a launch on another library's array")
            self._context.hooks.sync_foreign()
        with self._lock:
            self._set({} if params is None else params)
            result = self._run(chosen)
        if waits:
            chosen.sync()
        return result

    def __repr__(self) -> str:
        return f"<anydev BoundLaunch of {self._name} on {self.device.target}>"
