"""Knowing when the device has finished with something.

Each stream counts epochs. Work stamps what it uses with the stream's current epoch, just after it
is queued. A wait or an event closes the epoch, so one event answers for any amount of work, and a
launch costs no event at all.

Ctrl-C may come between the queueing and the stamp. So before anything is queued, the work is noted
in the `open` of what it uses, where it counts as running until it is stamped. If its caller never
does that, whoever takes the dropped claim does. An interrupt can thus delay a free, or at worst
leak a handle until `release`, but never hasten one.

`launch/_native.c` reads and writes the slots of these classes. A run of statements with no call in
it is atomic under the GIL, which is what the stamps rely on.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import warnings
import weakref
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.stream import Stream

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


class Queue:
    """The core's record of one stream. It outlives the `Stream` until the work on it has ended.

    Attributes:
        epoch: The open epoch.
        used: The last epoch in which anything was queued.
        done: The last epoch known to have ended.
        word: The handle as the native launcher passes it.
        owner: Returns the `Stream`, while anybody holds it.
        lender: The foreign stream that this borrows, kept alive.
        waiting: A heap of dropped claims, each after the epoch that it waits for and its id.
    """

    __slots__ = (
        "context", "done", "epoch", "fences", "handle", "lender", "lock", "owner", "used",
        "waiting", "word",
    )  # fmt: skip

    def __init__(
        self, context: Context, handle: Any, owner: Callable[[], Stream | None], lender: object
    ) -> None:
        self.lender = lender
        self.context = context
        self.handle = handle
        self.word = context.word(handle)
        self.owner = owner
        self.epoch = 1
        self.used = self.done = 0
        self.fences: deque[tuple[int, Lease]] = deque()
        self.waiting: list[tuple[int, int, Claim]] = []
        self.lock = threading.RLock()

    def record(self, timed: bool) -> Lease:
        """Close the open epoch with an event."""
        with self.lock:
            epoch = self.epoch
            self.epoch = epoch + 1
            handle = self.context.hooks.event_record(self.handle, timed)
            event = self.context.hold(handle, "event_destroy")
            self.fences.append((epoch, event))
            self.context.collector.watched[self] = None
            return event

    def fence(self, epoch: int) -> Lease | None:
        """Return the earliest event that follows an epoch's work, or None if that has ended."""
        with self.lock:
            if epoch <= self.done:
                return None
            if not self.fences or self.fences[-1][0] < epoch:
                return self.record(False)
            return self.fences[bisect_left(self.fences, epoch, key=_closed_epoch)][1]

    def poll(self) -> None:
        """Learn from the events how far the work has come."""
        with self.lock:
            while self.fences:
                epoch, event = self.fences[0]
                if epoch > self.done and not self.context.hooks.event_done(event.handle):
                    return
                self._reach(epoch)
                self.fences.popleft()

    def prune(self) -> None:
        """Keep a loop that makes events, and never waits, from piling them up."""
        if len(self.fences) > _MANY_FENCES:
            self.context.collect()

    def _reach(self, epoch: int) -> None:
        if epoch > self.done:
            self.done = epoch

    def finished(self, epoch: int) -> bool:
        """Tell, without waiting, whether an epoch's work has ended."""
        if self.fence(epoch):
            self.poll()
        return epoch <= self.done

    def sync(self) -> None:
        """Wait for all work. The caller keeps the `Stream` alive."""
        epoch = self.epoch
        self.epoch = epoch + 1
        self.context.hooks.sync(self.handle)
        if epoch > self.done:
            self.done = epoch

    def wait(self, epoch: int) -> None:
        """Wait for an epoch's work."""
        if epoch <= self.done:
            return
        stream = self.owner()
        if stream is not None and epoch == self.epoch:
            self.sync()
        elif event := self.fence(epoch):
            self.context.hooks.event_sync(event.handle)
            self._reach(epoch)

    def follow(self, event: Lease | None) -> None:
        """Make later work wait for an event."""
        if event is not None:
            self.used = self.epoch  # before too, for Ctrl-C
            self.context.hooks.event_wait(self.handle, event.handle)
            self.used = self.epoch

    def close(self) -> None:
        """Note that the stream is idle for good."""
        with self.lock:
            self.done = sys.maxsize
            self.fences.clear()


class Claim:
    """Something that a backend made or that a caller lent, and the work that uses it.

    Attributes:
        destroy: The hook that ends it; None if it is not ours to end.
        owner: What must live as long as it does.
        word: Memory's handle as the native launcher passes it.
        queue: The stream that used it last, in `epoch`.
        others: The last epoch of each other stream that used it.
        open: Work that may be queued but is not stamped, under keys of its callers'. Each item is
            its queue, and then what must live until it ends.
        crowd: The length at which `others` is next cleared of work that has ended.
        ready: Work that any stream must follow before it uses this.
        shared: Another library can reach this memory.
        alias: Another claim whose work counts as work on this one.
    """

    __slots__ = (
        "alias", "crowd", "destroy", "epoch", "handle", "open", "others", "owner", "queue", "ready",
        "shared", "word",
    )  # fmt: skip

    def __init__(self, handle: Any, destroy: str | None = None, owner: object = None) -> None:
        self.handle = handle
        self.destroy = destroy
        self.owner = owner
        self.word = 0
        self.queue: Queue | None = None
        self.epoch = 0
        self.others: dict[Queue, int] | None = None
        self.open: dict[object, tuple[Any, ...]] = {}
        self.crowd = 0
        self.ready: tuple[Use, ...] = ()
        self.shared = False
        self.alias: Claim | None = None

    def stamp(self, queue: Queue) -> None:
        """Note that work just queued uses this."""
        last = self.queue
        if last is queue:
            self.epoch = queue.used = queue.epoch
            return
        if last is not None and self.epoch > last.done:
            if self.others is None:
                self.others = {}
            self.others[last] = self.epoch
        self.epoch = 0  # so that one stream's epoch never stands for another's
        self.queue = queue
        self.epoch = queue.used = queue.epoch
        if self.others and len(self.others) >= self.crowd:
            self._forget_ended()

    def forget(self, uses: Iterable[Use]) -> None:
        """Drop uses from `others`, since they have ended or a later use follows them."""
        others = self.others or {}
        for other, epoch in uses:
            if other in others and others[other] == epoch:
                del others[other]
        self.crowd = 2 * len(others)

    def _forget_ended(self) -> None:
        self.forget(use for use in list((self.others or {}).items()) if use[1] <= use[0].done)

    def close(self, key: object) -> None:
        """Stamp open work that its caller has given up, and keep what it needs until it ends."""
        if item := self.open.get(key):
            keeper = Claim(None, None, item)
            keeper.stamp(item[0])
            item[0].context.dropped.append(keeper)
            self.stamp(item[0])
            self.open.pop(key, None)

    def close_all(self) -> None:
        """`close` all open work. Nobody holds a lease, so nobody is queueing it."""
        for key in list(self.open):
            self.close(key)

    def uses(self) -> list[Use]:
        """List the work on this that is not known to have ended."""
        uses = [] if self.queue is None else [(self.queue, self.epoch)]
        if self.others:
            uses += list(self.others.items())
        if self.open:
            uses[:0] = [(item[0], item[0].epoch) for item in list(self.open.values())]
        if self.alias is not None:
            uses += self.alias.uses()
        return [use for use in uses if use[1] > use[0].done]

    def finished(self) -> bool:
        """Ask the device, without waiting, whether all work on this has ended."""
        # Every stream is asked, since the asking records the event that will tell.
        return False not in [queue.finished(epoch) for queue, epoch in self.uses()]

    def wait(self) -> None:
        """Wait for all work on this."""
        for key in list(self.open):
            # Its `Work` has gone, or the native launcher left it. Either way nobody will stamp it.
            if isinstance(key, Queue) or (isinstance(key, weakref.ref) and key() is None):
                self.close(key)
        for queue, epoch in self.uses():
            queue.wait(epoch)
        if self.others:
            self._forget_ended()

    def publish(self) -> None:
        """Make every stream follow the work so far, without the user's asking."""
        self.ready = tuple(self.uses())
        for queue, epoch in self.ready:
            if queue.context.several_streams:
                queue.fence(epoch)  # now, or the event would follow later work too
                queue.prune()

    def inherit(self) -> None:
        """Prepare for a new holder while the last one's work may still be running."""
        if self.open:
            self.close_all()
        self.publish()
        if self.others is not None:
            # No one stream follows all of that work, so none may skip `Lease.enter`'s check.
            self.others, self.queue = dict(reversed(self.ready)) or None, None


class Lease:
    """The right to use a claim. When the last reference goes, the claim goes to `home`.

    The finalizer only appends to a list, since it may run on any thread, inside any lock.

    Attributes:
        exchange: While the holder has not used the claim, a function that swaps it for one that a
            given stream can use without waiting.
    """

    __slots__ = ("claim", "exchange", "home")

    def __init__(self, claim: Claim, home: list[Any]) -> None:
        self.claim = claim
        self.home = home
        self.exchange: Callable[[Lease, Queue], None] | None = None
        if type(self) is Lease:  # the owner of a loan may well hold the buffer
            hide_from_collector(self)

    def __del__(self) -> None:
        with suppress(AttributeError):  # Ctrl-C came in `__init__`
            self.home.append(self.claim)

    @property
    def handle(self) -> Any:
        return self.claim.handle

    def enter(self, queue: Queue) -> Claim:
        """Get the claim ready for work on a stream. Stamp it once that work is queued."""
        if self.exchange is not None and self.claim.queue is not queue and self.claim.ready:
            self.exchange(self, queue)
        self.exchange = None
        claim = self.claim
        if claim.queue is not queue:
            for other, epoch in claim.ready:
                if other is not queue and epoch > other.done:
                    queue.follow(other.fence(epoch))
            if claim.ready and all(epoch <= other.done for other, epoch in claim.ready):
                claim.ready = ()
        return claim

    def settle(self) -> Claim:
        """Fix the claim for good, before its address is kept anywhere."""
        self.exchange = None
        return self.claim


class _LastAct:
    """Calls what it is given when it ends. If that is C code, Ctrl-C cannot prevent it."""

    __slots__ = ("__del__",)

    __del__: Callable[[], object]


class Loan(Lease):
    """A lease on a caller's object, which is let go at once if no work uses it."""

    __slots__ = ("_return",)

    def __init__(self, claim: Claim, home: list[Any]) -> None:
        self.claim, self.home, self.exchange = claim, home, None
        self._return = _LastAct()
        self._return.__del__ = partial(home.append, claim)

    def __del__(self) -> None:
        if hasattr(self, "_return") and not self.claim.uses():
            self._return.__del__ = tuple  # which does nothing


class Export:
    """What another library holds while it can reach our memory, which then outlives `release`."""

    def __init__(self, context: Context, lease: Lease, interface: dict[str, Any] | None) -> None:
        self.context = context
        self.lease = lease
        self.__array_interface__ = interface
        with context.lock:
            context.exports.add(self)
