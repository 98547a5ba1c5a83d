"""Ending what was dropped, once the work on it has ended."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from heapq import heappop, heappush
from typing import TYPE_CHECKING, TypeVar

from anydev.errors import UnsupportedError
from anydev.lifetime import Claim, Queue

if TYPE_CHECKING:
    from anydev.context import Context

_MOST_BUSY = 8
_T = TypeVar("_T")


def oldest(items: OrderedDict[_T, None]) -> _T | None:
    """Return the first key. Unlike `next(iter(items))`, this lets no other code come between."""
    for item in items:
        return item
    return None


class Collector:
    """The dropped claims of one context. Its cost follows what has ended, not what is waiting.

    A claim enters its next place before it leaves the last, so Ctrl-C cannot lose one. To meet one
    twice does no harm.

    Attributes:
        watched: The streams that have events to poll or claims waiting, next to be polled first.
        waiting: The claims that some stream's `waiting` holds.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self.watched: OrderedDict[Queue, None] = OrderedDict()
        self.waiting: dict[Claim, None] = {}

    def run(self, thorough: bool) -> None:
        """Destroy what is idle. Unless `thorough`, stop polling after a few busy streams."""
        dropped = self._context.dropped
        if self.watched:
            self._poll(len(self.watched) if thorough else _MOST_BUSY)
        while dropped:
            at = len(dropped) - 1  # finalizers append meanwhile
            self._end_or_defer(dropped[at])
            del dropped[at : at + 1]

    def _poll(self, patience: int) -> None:
        watched = self.watched
        for _ in range(len(watched)):
            if (queue := oldest(watched)) is None:
                return
            watched.move_to_end(queue)
            queue.poll()
            while queue.waiting and queue.waiting[0][0] <= queue.done:
                self._context.dropped.append(queue.waiting[0][2])
                heappop(queue.waiting)
            if not queue.fences and not queue.waiting:
                del watched[queue]
            elif (patience := patience - 1) <= 0:
                return

    def _end_or_defer(self, claim: Claim) -> None:
        if claim.open:
            claim.close_all()
        if claim.finished() or not (uses := claim.uses()):
            self.waiting.pop(claim, None)
            self._context.destroy(claim)
            return
        # The middle one: whichever way round its streams end, the claim comes back seldom.
        queue, epoch = uses[len(uses) // 2]
        self.waiting[claim] = self.watched[queue] = None
        heappush(queue.waiting, (epoch, id(claim), claim))

    def wait(self) -> None:
        """Wait for the work on the claims that are waiting."""
        for claim in list(self.waiting):
            with suppress(UnsupportedError):  # another library is capturing one of its streams
                claim.wait()

    def clear(self) -> None:
        """Forget every claim, all work having ended."""
        self.waiting.clear()
        for queue in list(self.watched):
            queue.waiting.clear()
        self.watched.clear()
