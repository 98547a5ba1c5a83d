"""Tells when the device has finished with a resource.

Each stream numbers its work in epochs. Just after work is queued, each resource that it uses is
marked with the stream's current epoch. A wait or a fence closes the epoch, so one event covers any
amount of work, and a launch costs no event at all.

Ctrl-C may come between the queueing and the marking. So before anything is queued, the work is
noted in each resource's `unmarked`, where it counts as running. If its caller never marks it,
whoever takes the dropped resource does. An interrupt can thus delay a free, or at worst leak a
handle until `release`, but never free anything early.

The C extensions in `speedups/` read and write the slots of these classes. A run of statements with
no call in it is atomic under the GIL, which the marking relies on.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import warnings
import weakref
from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, Protocol

Use = tuple["Queue", int]
_MANY_FENCES = 32
_closed_epoch = itemgetter(0)

hide_from_collector = ctypes.PYFUNCTYPE(None, ctypes.py_object)(
    ("PyObject_GC_UnTrack", ctypes.pythonapi)
)
"""Have an object finalized only when its last reference goes. It must not be part of a cycle.

The collector finalizes all that a dead cycle holds in no fixed order, so a user's `__del__` or
`finally` could otherwise find its buffer's memory given away, or its stream destroyed.
"""


def warn_without_gil() -> None:
    """Warn if the GIL is off. Importing our C extensions turns it on, unless that is forbidden."""
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        warnings.warn(
            "anydev relies on the GIL to keep memory alive while work uses it, and the GIL is off. "
            "Start Python with PYTHON_GIL=1, or use anydev and its objects on one thread only.",
            RuntimeWarning,
            stacklevel=1,
        )


class QueueTracker(Protocol):
    """What a queue needs of the `Tracker` that opened it."""

    hooks: SimpleNamespace
    dropped: list[Resource]
    watched: OrderedDict[Queue, None]

    def record(self, queue: Queue, timed: bool) -> Lease: ...

    def collect(self) -> None: ...


class Queue:
    """The core's record of one stream. It outlives its `QueueOwner` until its work has ended.

    Attributes:
        epoch: The open epoch.
        used: The last epoch in which anything was queued.
        done: The last epoch known to have ended.
        fences: The events that closed epochs and are not known to have happened, oldest first.
        fences_early: Other streams exist that may have to follow its work; see
            `Resource.order_all_streams_after`.
        raw_handle: The handle as the C launcher passes it.
        owner: Returns the `QueueOwner`, while anybody holds it.
        lender: The foreign stream that this borrows, kept alive.
        waiting: A heap of dropped resources, each after the epoch that it waits for and its id.
    """

    __slots__ = (
        "done", "epoch", "fences", "fences_early", "handle", "hooks", "lender", "lock", "owner",
        "raw_handle", "tracker", "used", "waiting",
    )  # fmt: skip

    def __init__(
        self,
        tracker: QueueTracker,
        handle: Any,
        raw_handle: int,
        owner: Callable[[], QueueOwner | None],
        lender: object,
    ) -> None:
        self.lender = lender
        self.tracker = tracker
        self.hooks = tracker.hooks
        self.handle = handle
        self.raw_handle = raw_handle
        self.owner = owner
        self.epoch = 1
        self.used = self.done = 0
        self.fences: deque[tuple[int, Lease]] = deque()
        self.fences_early = False
        self.waiting: list[tuple[int, int, Resource]] = []
        self.lock = threading.RLock()

    def _closing_event(self) -> Lease:
        return self.tracker.record(self, False)

    def fence(self, epoch: int) -> Lease | None:
        """Return the earliest event that follows an epoch's work, or None if that has ended."""
        with self.lock:
            if epoch <= self.done:
                return None
            if not self.fences or self.fences[-1][0] < epoch:
                closed = self.epoch
                self.epoch = closed + 1
                event = self._closing_event()
                self.fences.append((closed, event))
                self.tracker.watched[self] = None
                return event
            return self.fences[bisect_left(self.fences, epoch, key=_closed_epoch)][1]

    def poll(self) -> None:
        """Ask the events, without waiting, which epochs have ended."""
        with self.lock:
            fences = self.fences
            if fences and not self._is_pending(fences[0]):
                # Events happen in order, so a few of them tell of all.
                self._reach(fences[bisect_left(fences, True, 1, key=self._is_pending) - 1][0])
                while fences and fences[0][0] <= self.done:
                    fences.popleft()

    def _is_pending(self, fence: tuple[int, Lease]) -> bool:
        return fence[0] > self.done and not self.hooks.event_done(fence[1].handle)

    def fence_now(self, epoch: int) -> None:
        """Make sure that an epoch has its event, which would later follow other work too."""
        self.fence(epoch)
        self.prune()

    def prune(self) -> None:
        """Free spent events, so that a loop that makes them and never waits does not leak."""
        if len(self.fences) > _MANY_FENCES:
            self.tracker.collect()

    def _reach(self, epoch: int) -> None:
        if epoch > self.done:
            self.done = epoch

    def finished(self, epoch: int) -> bool:
        """Tell, without waiting, whether an epoch's work has ended."""
        if self.fence(epoch):
            self.poll()
        return epoch <= self.done

    def sync(self) -> None:
        """Wait for all work. The caller keeps the `QueueOwner` alive."""
        epoch = self.epoch
        self.epoch = epoch + 1
        self.hooks.sync(self.handle)
        if epoch > self.done:
            self.done = epoch

    def wait(self, epoch: int) -> None:
        """Wait for an epoch's work."""
        if epoch <= self.done:
            return
        owner = self.owner()
        if owner is not None and epoch == self.epoch:
            self.sync()
        elif event := self.fence(epoch):
            self.hooks.event_sync(event.handle)
            self._reach(epoch)

    def follow(self, event: Lease | None) -> None:
        """Make later work wait for an event."""
        if event is not None:
            self.used = self.epoch  # set first too, in case Ctrl-C comes during the call
            self.hooks.event_wait(self.handle, event.handle)
            self.used = self.epoch

    def last_wait(self) -> tuple[str, Any]:
        """Name the hook, and its argument, that waits for all work without queueing anything."""
        return "sync", self.handle

    def close(self) -> None:
        """Note that the stream is idle for good."""
        with self.lock:
            self.done = sys.maxsize
            self.fences.clear()


class GuestQueue(Queue):
    """The current stream of another library, which may destroy it at any time between our calls.

    So each call that queues work there records an event, and all that comes later asks the event.

    Attributes:
        durable: It is the device's default stream, which is never destroyed and needs no event.
        id: Tells its stream from a later one that gets the same number; 0 if it is unknown.
        last_event: An event that follows all work so far, until it becomes a fence. The C launcher
            records it again after each launch.
    """

    __slots__ = ("durable", "id", "last_event")

    durable: bool
    id: int
    last_event: Lease | None

    def present_id(self) -> int:
        """Ask for the id of the stream that has this one's number now, which must be alive."""
        return 0 if self.durable else int(self.hooks.stream_id(self.handle))

    def is_captured(self) -> bool:
        """Tell whether its library is capturing a graph on it, as none can on a default stream."""
        return not self.durable and bool(self.hooks.stream_captured(self.handle))

    def note_work(self) -> None:
        """Record an event after work that was just queued. Mark the work afterwards."""
        if not self.durable:
            # Free replaced events first: afterwards, a fence could take the new one.
            if len(self.tracker.dropped) > _MANY_FENCES:
                self.tracker.collect()
            with self.lock:
                self.last_event = None
                self.last_event = self.tracker.record(self, False)

    def follow(self, event: Lease | None) -> None:
        """Make later work wait for an event. Only that work counts as a use: it may be refused."""
        if event is not None:
            self.hooks.event_wait(self.handle, event.handle)

    def _closing_event(self) -> Lease:
        event, self.last_event = self.last_event, None
        return event or super()._closing_event()

    def last_wait(self) -> tuple[str, Any]:
        fenced = self.fences and self.fences[-1][0] >= self.used
        event = self.fences[-1][1] if fenced else self.last_event
        return super().last_wait() if event is None else ("event_sync", event.handle)


class QueueOwner:
    """Keeps a stream open. Once this is dropped, the stream is destroyed when its work ends."""

    __slots__ = ("__weakref__", "queue", "resource")

    queue: Queue
    resource: Resource

    def __del__(self) -> None:
        if resource := getattr(self, "resource", None):
            resource.queue, resource.epoch = self.queue, self.queue.used
            self.queue.tracker.dropped.append(resource)


class Resource:
    """Something that a backend made or that a caller lent, and the work that uses it.

    Attributes:
        destroy: The hook that frees it; None if it is not ours to free.
        owner: What must live as long as it does.
        raw_handle: Memory's handle as the C launcher passes it.
        queue: The stream that used it last, in `epoch`.
        others: The last epoch of each other stream that used it.
        unmarked: Work that may be queued but is not marked yet, under keys that its callers chose.
            Each item is its queue, and then what must live until it ends.
        prune_at: The length at which `others` is next cleared of work that has ended.
        ready: Work that any stream must follow before it uses this.
        shared: Another library can reach this memory.
        alias: Another resource whose work counts as work on this one.
    """

    __slots__ = (
        "alias", "destroy", "epoch", "handle", "others", "owner", "prune_at", "queue", "raw_handle",
        "ready", "shared", "unmarked",
    )  # fmt: skip

    def __init__(self, handle: Any, destroy: str | None = None, owner: object = None) -> None:
        self.handle = handle
        self.destroy = destroy
        self.owner = owner
        self.raw_handle = 0
        self.queue: Queue | None = None
        self.epoch = 0
        self.others: dict[Queue, int] | None = None
        self.unmarked: dict[object, tuple[Any, ...]] = {}
        self.prune_at = 0
        self.ready: tuple[Use, ...] = ()
        self.shared = False
        self.alias: Resource | None = None

    def mark_used(self, queue: Queue) -> None:
        """Note that work just queued uses this."""
        last = self.queue
        if last is queue:
            self.epoch = queue.used = queue.epoch
            return
        if last is not None and self.epoch > last.done:
            if self.others is None:
                self.others = {}
            self.others[last] = self.epoch
        self.epoch = 0  # so that the old epoch is never paired with the new stream
        self.queue = queue
        self.epoch = queue.used = queue.epoch
        if self.others and len(self.others) >= self.prune_at:
            self.forget()

    def lead(self, queue: Queue) -> list[Use]:
        """Make a stream follow the work of all others on this, and list that work."""
        earlier = [use for use in self.uses() if use[0] is not queue]
        for other, epoch in earlier:
            queue.follow(other.fence(epoch))
            other.prune()
        return earlier

    def forget(self, uses: Iterable[Use] = ()) -> None:
        """Drop from `others` the work that has ended, and some uses that a later one follows."""
        others = self.others or {}
        ended = [use for use in list(others.items()) if use[1] <= use[0].done]
        for other, epoch in (*uses, *ended):
            if other in others and others[other] == epoch:
                del others[other]
        self.prune_at = 2 * len(others)

    def mark_abandoned(self, key: object) -> None:
        """Mark work that its caller has given up, and keep what it needs until it ends."""
        if item := self.unmarked.get(key):
            keeper = Resource(None, None, item)
            keeper.mark_used(item[0])
            item[0].tracker.dropped.append(keeper)
            self.mark_used(item[0])
            self.unmarked.pop(key, None)

    def mark_all_abandoned(self) -> None:
        """Mark all unmarked work. Call it only when nobody holds a lease, so none is queueing."""
        for key in list(self.unmarked):
            self.mark_abandoned(key)

    def uses(self) -> list[Use]:
        """List the work on this that is not known to have ended."""
        uses = [] if self.queue is None else [(self.queue, self.epoch)]
        if self.others:
            uses += list(self.others.items())
        if self.unmarked:
            uses[:0] = [(item[0], item[0].epoch) for item in list(self.unmarked.values())]
        if self.alias is not None:
            uses += self.alias.uses()
        return [use for use in uses if use[1] > use[0].done]

    def finished(self) -> bool:
        """Ask the device, without waiting, whether all work on this has ended."""
        # No short circuit: asking a stream also records the fence that a later call polls.
        return False not in [queue.finished(epoch) for queue, epoch in self.uses()]

    def wait(self) -> None:
        """Wait for all work on this."""
        for key in list(self.unmarked):
            # Its `Work` has gone, or the C launcher left it. Either way nobody will mark it.
            if isinstance(key, Queue) or (isinstance(key, weakref.ref) and key() is None):
                self.mark_abandoned(key)
        for queue, epoch in self.uses():
            queue.wait(epoch)
        if self.others:
            self.forget()

    def order_all_streams_after(self) -> None:
        """Make any stream that uses this later wait for the work on it so far."""
        self.ready = tuple(self.uses())
        for queue, epoch in self.ready:
            if queue.fences_early:
                queue.fence_now(epoch)

    def hand_over(self) -> None:
        """Prepare for a new holder while the last one's work may still be running."""
        if self.unmarked:
            self.mark_all_abandoned()
        self.order_all_streams_after()
        if self.others is not None:
            # No one stream follows all of that work, so none may skip the check in `prepare_for`.
            self.others, self.queue = dict(reversed(self.ready)) or None, None


class Lease:
    """A reference to a resource. Dropping it queues the resource for reuse or destruction.

    The finalizer only appends to a list, since it may run on any thread, inside any lock.

    Attributes:
        return_to: The list that gets the resource when this is dropped.
        exchange: Until the holder first uses the resource, a function that swaps it for one that a
            given stream can use without waiting.
    """

    __slots__ = ("exchange", "resource", "return_to")

    def __init__(self, resource: Resource, return_to: list[Any]) -> None:
        self.resource = resource
        self.return_to = return_to
        self.exchange: Callable[[Lease, Queue], None] | None = None
        if type(self) is Lease:  # a loan can be in a cycle, through its owner
            hide_from_collector(self)

    def __del__(self) -> None:
        with suppress(AttributeError):  # Ctrl-C came in `__init__`
            self.return_to.append(self.resource)

    @property
    def handle(self) -> Any:
        return self.resource.handle

    def prepare_for(self, queue: Queue) -> Resource:
        """Get the resource ready for work on a stream. Mark it used once that is queued."""
        if self.exchange is not None and self.resource.queue is not queue and self.resource.ready:
            self.exchange(self, queue)
        self.exchange = None
        resource = self.resource
        if resource.queue is not queue:
            for other, epoch in resource.ready:
                if other is not queue and epoch > other.done:
                    queue.follow(other.fence(epoch))
            if resource.ready and all(epoch <= other.done for other, epoch in resource.ready):
                resource.ready = ()
        return resource

    def pin(self) -> Resource:
        """Rule out an exchange, before the resource's address is kept anywhere."""
        self.exchange = None
        return self.resource


class _Finalizer:
    """Calls its `__del__` slot when dropped. If that is C code, Ctrl-C cannot prevent it."""

    __slots__ = ("__del__",)

    __del__: Callable[[], object]


class Loan(Lease):
    """A lease on a caller's object, which is let go at once if no work is using it."""

    __slots__ = ("_return",)

    def __init__(self, resource: Resource, return_to: list[Any]) -> None:
        self.resource, self.return_to, self.exchange = resource, return_to, None
        self._return = _Finalizer()
        self._return.__del__ = partial(return_to.append, resource)

    def __del__(self) -> None:
        if hasattr(self, "_return") and not self.resource.uses():
            self._return.__del__ = tuple  # which does nothing
