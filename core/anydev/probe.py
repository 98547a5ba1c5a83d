"""An observer's window on one open device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anydev.errors import DeviceLostError
from anydev.lifetime import Claim, Lease

if TYPE_CHECKING:
    from anydev.context import Context


class DeviceProbe:
    """The `Probe` of a context. Its marks are made and destroyed past the observers."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._marks: set[Claim] = set()
        self._dropped: list[Claim] = []
        self.info = context.info
        self.target = str(context.device.target)

    def _call(self, hook: str, *args: Any) -> Any:
        context, call = self._context, object()
        try:
            context.calls.add(call)
            if context.ended:  # not `obstacle`, which at exit would stop a thread inside a wrapper
                context.check()
            result = context.binding.direct(hook, *args)
            context.calls.discard(call)  # Ctrl-C could come before a `finally` had done it
        except BaseException as error:
            context.calls.discard(call)
            if isinstance(error, DeviceLostError):
                context.lose(error)
            raise
        return result

    def mark(self, stream: Any) -> Lease:
        while True:
            try:
                spent = self._dropped.pop()
            except IndexError:
                break
            self._marks.discard(spent)
            self._call("event_destroy", spent.handle)
        self._marks.add(claim := Claim(self._call("event_record", stream, True)))
        return Lease(claim, self._dropped)

    def reached(self, mark: Lease) -> bool:
        return bool(self._call("event_done", mark.handle))

    def seconds(self, start: Lease, end: Lease) -> float:
        self._call("event_sync", start.handle)
        self._call("event_sync", end.handle)
        return float(self._call("event_elapsed", start.handle, end.handle))

    def _close(self) -> None:
        """Destroy every mark, once the context has ended."""
        while self._marks:
            self._context.binding.direct("event_destroy", self._marks.pop().handle)
