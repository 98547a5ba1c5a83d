"""Destroys dropped resources once the work on them has ended."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from heapq import heappop, heappush
from typing import TypeVar

from anydev.errors import UnsupportedError
from anydev.runtime.lifetime import Queue, Resource

_MOST_BUSY = 8
_T = TypeVar("_T")


def oldest(items: OrderedDict[_T, None]) -> _T | None:
    """Return the first key. Unlike `next(iter(items))`, no other thread can interrupt this."""
    for item in items:
        return item
    return None


class Collector:
    """Watches one device's dropped resources. Those still in use cost nothing while they wait.

    A resource is added to its next list before it is removed from the last, so Ctrl-C cannot lose
    one. Handling one twice does no harm.

    Attributes:
        watched: The streams that have events to poll or resources waiting, next to be polled first.
        waiting: The resources that some stream's `waiting` holds.
    """

    def __init__(self, dropped: list[Resource], destroy: Callable[[Resource], None]) -> None:
        self._dropped = dropped
        self._destroy = destroy
        self.watched: OrderedDict[Queue, None] = OrderedDict()
        self.waiting: dict[Resource, None] = {}

    def run(self, thorough: bool) -> None:
        """Destroy what is idle. Unless `thorough`, stop polling after a few busy streams."""
        dropped = self._dropped
        if self.watched:
            self._poll(len(self.watched) if thorough else _MOST_BUSY)
        while dropped:
            at = len(dropped) - 1  # finalizers append meanwhile
            self._destroy_or_defer(dropped[at])
            del dropped[at : at + 1]

    def _poll(self, patience: int) -> None:
        watched = self.watched
        for _ in range(len(watched)):
            if (queue := oldest(watched)) is None:
                return
            watched.move_to_end(queue)
            queue.poll()
            while queue.waiting and queue.waiting[0][0] <= queue.done:
                self._dropped.append(queue.waiting[0][2])
                heappop(queue.waiting)
            if not queue.fences and not queue.waiting:
                del watched[queue]
            elif (patience := patience - 1) <= 0:
                return

    def _destroy_or_defer(self, resource: Resource) -> None:
        if resource.unmarked:
            resource.mark_all_abandoned()
        if resource.finished() or not (uses := resource.uses()):
            self.waiting.pop(resource, None)
            self._destroy(resource)
            return
        # Wait on its middle stream, so that it is seldom checked again whichever ends first.
        queue, epoch = uses[len(uses) // 2]
        self.waiting[resource] = self.watched[queue] = None
        heappush(queue.waiting, (epoch, id(resource), resource))

    def wait(self) -> None:
        """Wait for the work on the resources that are waiting."""
        for resource in list(self.waiting):
            with suppress(UnsupportedError):  # another library is capturing one of its streams
                resource.wait()

    def clear(self) -> None:
        """Forget every resource, once all work has ended."""
        self.waiting.clear()
        for queue in list(self.watched):
            queue.waiting.clear()
        self.watched.clear()
