"""Command queues and events.

A command goes to the queue's anydev stream as soon as it is enqueued. Only a user event can put
that off: a command that depends on one is *held* until the event is set.
"""

from __future__ import annotations

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import anydev
from anydev_icd import client
from anydev_icd.client import MEMORY, WORD
from anydev_icd.errors import Code, Refusal
from anydev_icd.objects.contexts import Context, report
from anydev_icd.objects.devices import Device
from anydev_icd.objects.handles import Counted, Handles

COMPLETE, RUNNING, SUBMITTED, QUEUED = range(4)
OUT_OF_ORDER, PROFILING = 1, 2
MARKER, USER, BARRIER = 0x11FE, 0x1204, 0x1205
_ABANDONED = Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
_WATCHER_SECONDS = 1.0
"""How long an idle thread for callbacks stays. Starting one is slow while a kernel runs."""
_EVENT_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_int32, ctypes.c_size_t)

Work = Callable[[], bool | None]
"""Queues a command on the stream. It returns True if it has also waited for the stream."""

EVENTS: Handles[Event] = Handles(Code.INVALID_EVENT, "an event")
QUEUES: Handles[Queue] = Handles(Code.INVALID_COMMAND_QUEUE, "a command queue")

_holding = threading.Condition()
"""Guards held commands and callbacks, and wakes those who wait. It comes before a queue's lock."""
_blocked: dict[Queue, None] = {}
_write_word = WORD.pack_into


class Timing(NamedTuple):
    """What is noted of a command on a queue with profiling."""

    submitted: int
    start: anydev.Event
    anchor: tuple[anydev.Event, int]


class Event(Counted):
    """A command's progress, or a user event.

    Attributes:
        held: The command is not on its stream yet, or the user event is not set.
        status: The last status that was seen. `poll` brings it up to date.
        serial: The command's number in its queue.
        mark: An anydev event after the command. One is recorded only once it is needed.
    """

    __slots__ = (
        "callbacks", "command", "context", "held", "mark", "queue", "queued", "serial", "status",
        "timing",
    )  # fmt: skip

    handles = EVENTS
    queued: int
    serial: int
    timing: Timing

    def __init__(self, context: Context, queue: Queue | None, command: int) -> None:
        self.context, self.queue, self.command = context, queue, command
        self.held, self.status = False, SUBMITTED
        self.mark: anydev.Event | None = None
        self.callbacks: list[tuple[int, int, int]] | None = None
        (queue or context).references += 1
        self.publish()

    def destroy(self) -> None:
        (self.queue or self.context).release()

    def running_on(self) -> Queue | None:
        """Return its queue if the command is on the stream, and is not known to have ended."""
        queue = self.queue
        if queue is None or self.held or self.status <= COMPLETE:
            return None
        if self.serial > queue.done:
            return queue
        self.status = COMPLETE
        return None

    def marked(self, queue: Queue) -> anydev.Event:
        """Return `mark`."""
        mark = self.mark = self.mark or queue.stream.record()
        return mark

    def poll(self) -> int:
        """Return the status, without waiting."""
        if queue := self.running_on():
            with suppress(anydev.Error):  # waiting tells the cause
                if not self.marked(queue).done:
                    return self.status
            self.wait()
        return self.status

    def wait(self) -> None:
        """Wait until the status is complete or an error."""
        if self.held:
            with _holding:
                _holding.wait_for(lambda: not self.held)
        queue = self.queue
        if queue is not None and self.status > COMPLETE:
            try:
                if (serial := self.serial) > queue.done:
                    (self.mark or queue.stream).sync()
                    if serial > queue.done:
                        queue.done = serial
            except anydev.Error as error:
                self.status = report("a queued command", error, [self.context])
            else:
                self.status = COMPLETE

    def times(self) -> tuple[int, int, int, int]:
        """Return when a finished command was queued, was submitted, began and ended."""
        submitted, start, (anchor, at) = self.timing
        assert self.mark is not None
        began = max(submitted, at + round(start.elapsed_since(anchor) * 1e9))
        lasted = max(1, round(self.mark.elapsed_since(start) * 1e9))
        return self.queued, submitted, began, began + lasted

    def set(self, status: int) -> None:
        """Set a user event, and run the commands that it held."""
        with _holding:
            if not self.held:
                raise Refusal(Code.INVALID_OPERATION, "the user event was set before")
            self.status, self.held = status, False
            _run_held()
        self.call_back()

    def add_callback(self, status: int, function: int, data: int) -> None:
        """Have a function called once the event has reached a status."""
        if self.status <= status and (self.queue is None or not self.held):
            _EVENT_CALLBACK(function)(self.handle, _told(self.status, status), data)
            return None
        with _holding:
            self.references += 1
            self.callbacks = [*(self.callbacks or ()), (status, function, data)]
            if self.held:
                return None
        return self.queue.watch(self) if self.queue else self.call_back()

    def call_back(self) -> None:
        """Call the callbacks of an event that has ended."""
        with _holding:
            callbacks, self.callbacks = self.callbacks or [], None
        for status, function, data in sorted(callbacks, key=lambda callback: -callback[0]):
            _EVENT_CALLBACK(function)(self.handle, _told(self.status, status), data)
            self.release()


def _told(status: int, awaited: int) -> int:
    """Return the status that a callback gets."""
    return status if status < COMPLETE else awaited


class _Held(NamedTuple):
    event: Event
    waits: Sequence[Event]
    work: Work
    needs: Sequence[Counted]


class Queue(Counted):
    """A command queue. One that may run out of order does so only to pass held commands.

    Attributes:
        serial: How many commands and waits have gone to the stream.
        done: How many of them are known to have ended.
    """

    handles = QUEUES

    def __init__(
        self, context: Context, device: Device, flags: int, properties: dict[int, int] | None
    ) -> None:
        self.context, self.device = context, device
        self.flags, self.properties = flags, properties
        self.stream = device.runtime.stream()
        self.serial = self.done = 0
        self._profiles = bool(flags & PROFILING)
        self._lock = context.lock or threading.RLock()
        self._last: Event | None = None
        self._held: deque[_Held] = deque()
        self._watched: deque[Event] = deque()
        self._watcher: threading.Thread | None = None
        context.retain()
        context.queues[self] = None

    def destroy(self) -> None:
        self._last = None
        if self.serial > self.done:  # memory that is released later may have to wait for that work
            self.context.leave(self.stream)
        del self.context.queues[self]
        self.context.release()

    def enqueue(
        self,
        command: int,
        work: Work,
        count: int,
        wait_list: int,
        out: int,
        needs: Sequence[Any] = (),
        blocking: int = False,
    ) -> None:
        """Queue a command whose arguments have been checked.

        Args:
            command: OpenCL's number for its type.
            work: What it does.
            count: The length of `wait_list`.
            wait_list: The address of the events that it waits for.
            out: Where to write its event's handle, or 0.
            needs: Its arguments. Those that are counted stay alive while it is held.
            blocking: Whether to wait for it. Then `work` must wait for the stream.
        """
        waits = self._read_waits(count, wait_list) if count or wait_list else ()
        with self._lock:
            if not self._held and not (waits and _any_obstacle(waits)):
                if not out:
                    return self._submit(None, waits, work)
                event = Event(self.context, self, command)
                try:
                    self._submit(event, waits, work)
                except BaseException:
                    event.release()
                    raise
                return _write_word(MEMORY, out, event.handle)
        event = self._hold(command, waits, work, needs)
        try:
            if blocking:
                event.wait()
                if event.status < COMPLETE:
                    raise Refusal(Code(event.status), "the command, or one before it, has failed")
            if out:
                event.retain()
                _write_word(MEMORY, out, event.handle)
        finally:
            event.release()

    def _read_waits(self, count: int, wait_list: int) -> list[Event]:
        try:
            waits = [EVENTS[each] for each in client.read_list(wait_list, count, "the wait list")]
        except Refusal as refusal:
            raise Refusal(Code.INVALID_EVENT_WAIT_LIST, str(refusal)) from None
        for event in waits:
            self.context.check_owns(event, "an event of the wait list")
        return waits

    def _submit(self, event: Event | None, waits: Sequence[Event], work: Work) -> None:
        last = self._last
        if last is not None and last.serial > self.done and last.references:
            last.marked(self)  # so that waiting for it does not include this command
        for other in waits:
            if other.queue is not self and (queue := other.running_on()):
                self.stream.wait(other.marked(queue))
                self.serial += 1  # so that `sync` does not take the stream for idle
        if self._profiles and event:
            anchor, now = self.device.anchor(), time.monotonic_ns()
            event.queued = event.queued if event.held else now
            event.timing = Timing(now, self.stream.record(), anchor)
            waited = work()
            event.mark = self.stream.record()
        else:
            waited = work()
        self.serial = serial = self.serial + 1
        if waited:
            self.done = serial
        self._last = event
        if event:
            event.serial = serial

    def _hold(self, command: int, waits: Sequence[Event], work: Work, args: Sequence[Any]) -> Event:
        """Put a command behind a user event. The caller gets a reference to its event."""
        needs = [each for each in args if isinstance(each, Counted)]
        if not all(each.references for each in needs):
            raise Refusal(Code.INVALID_MEM_OBJECT, "a memory object in use was released")
        needs.append(event := Event(self.context, self, command))
        event.held, event.status, event.queued = True, QUEUED, time.monotonic_ns()
        for each in needs:
            each.retain()
        with _holding:
            with self._lock:
                self._held.append(_Held(event, waits, work, needs))
            _blocked[self] = None
            _run_held()
        return event

    def run_held(self) -> bool:
        """Run the held commands that nothing holds any longer, and tell whether there were any."""
        ran = failed = False
        at = 0
        while at < len(self._held):
            held = self._held[at]
            event, waits = held.event, held.waits
            follows_all = event.command in (MARKER, BARRIER) and not waits
            if any(each.held for each in waits) or (at and follows_all):
                if not self.flags & OUT_OF_ORDER or event.command == BARRIER:
                    break
                at += 1
                continue
            with self._lock:
                self._release(held, failed or any(each.status < COMPLETE for each in waits))
                del self._held[at]
            for each in held.needs:
                each.release()
            # What follows a failed command in order would work on the wrong data.
            ran, failed = True, event.status < COMPLETE and not self.flags & OUT_OF_ORDER
        if not self._held:
            _blocked.pop(self, None)
        return ran

    def _release(self, held: _Held, abandoned: bool) -> None:
        event = held.event
        try:
            if not abandoned:
                self._submit(event, held.waits, held.work)
            event.status = _ABANDONED if abandoned else SUBMITTED
        except Exception as error:
            event.status = report("a queued command", error, [self.context])
        event.held = False
        if event.callbacks:
            self.watch(event)

    def finish(self) -> None:
        """Wait for every command so far."""
        if self._held:
            with _holding:
                held = [each.event for each in self._held]
                _holding.wait_for(lambda: not any(event.held for event in held))
        self.sync()

    def sync(self) -> None:
        """Wait for the commands that are on the stream."""
        if (serial := self.serial) > self.done:
            self.stream.sync()
            if serial > self.done:
                self.done = serial

    def watch(self, event: Event) -> None:
        """Have a thread wait for an event that is not held, and call its callbacks."""
        with _holding:
            self._watched.append(event)
            _holding.notify_all()
            if self._watcher is None or not self._watcher.is_alive():  # as after a fork
                self._watcher = threading.Thread(target=self._watch, name="anydev-icd", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        while True:
            with _holding:
                if not _holding.wait_for(lambda: self._watched, _WATCHER_SECONDS):
                    self._watcher = None
                    return
                event = self._watched.popleft()
            event.wait()
            event.call_back()


def _any_obstacle(waits: Sequence[Event]) -> bool:
    return any(event.held or event.status < COMPLETE for event in waits)


def _run_held() -> None:
    while any([queue.run_held() for queue in list(_blocked)]):  # noqa: C419  (each gets a turn)
        pass
    _holding.notify_all()
