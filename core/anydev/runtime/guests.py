"""Work on the current stream of another library, such as PyTorch, where anydev is a guest."""

from __future__ import annotations

import threading
from typing import Any

from anydev.runtime.context import Context
from anydev.runtime.lifetime import GuestQueue, Lease, Queue, Resource, Use
from anydev.runtime.submission import Work

_MOST_GUESTS = 128
_PER_THREAD_STREAM = 2


def queue_for(context: Context, stream: int, durable: bool) -> GuestQueue:
    """Return the queue for a library's stream, given by its DLPack number."""
    tracker = context.tracker
    key: Any = (stream, threading.get_ident()) if stream == _PER_THREAD_STREAM else stream
    with tracker.lock:
        owner: Any = tracker.guests.pop(key, None)
        # A destroyed stream's number is given to a new one, even while its work is running.
        if owner is None or owner.queue.present_id() not in (0, owner.queue.id):
            owner = tracker.open_guest(stream, durable)
        tracker.guests[key] = owner  # last, so that it stays open for the rest of this call
        if len(tracker.guests) > _MOST_GUESTS:
            del tracker.guests[next(iter(tracker.guests))]
        if len(tracker.queues) > 2 * _MOST_GUESTS:
            tracker.collect()
    assert isinstance(owner.queue, GuestQueue)
    return owner.queue


def prepare(lease: Lease, queue: Queue) -> list[Use] | None:
    """Do for a call from C what `Work.use` does, and list the work that the queue now follows.

    None leaves the call to Python.
    """
    if not isinstance(queue, GuestQueue):
        lease.prepare_for(queue)
        return []
    return None if queue.is_captured() else lease.prepare_for(queue).lead(queue)


def note_launch(context: Context, queue: GuestQueue, module: Lease | None) -> bool:
    """Do for a launch from C what `GuestWork` does. Tell whether it runs, or was captured."""
    if not queue.is_captured():
        queue.note_work()
        return True
    if module is not None:
        context.addressed.add(module)
    return False


class GuestWork(Work):
    """Work on a guest queue. It follows all earlier work on its buffers, and precedes all later.

    If the stream's library is capturing a graph, the steps join that graph and nothing runs. So
    nothing is marked, and the kernels stay loaded, since nobody can tell when the graph ends.
    """

    __slots__ = ("_followed", "joins_graph")

    queue: GuestQueue

    def __init__(self, context: Context, queue: GuestQueue) -> None:
        super().__init__(context, queue)
        self._followed: list[tuple[Resource, list[Use]]] = []
        self.joins_graph = queue.is_captured()

    def use(self, lease: Lease) -> Resource:
        is_module = lease.resource.destroy == "unload_module"
        if self.joins_graph:
            if is_module:
                self.context.addressed.add(lease)
            else:
                lease.pin().wait()  # a graph cannot depend on work outside it
            return lease.resource
        self.queue.last_event = None  # it will not follow the coming steps
        resource = super().use(lease)
        if not is_module:
            self._followed.append((resource, resource.lead(self.queue)))
        return resource

    def __exit__(self, *exception: object) -> None:
        try:
            if self.leases and self.capture is None:
                self.queue.note_work()
        finally:
            super().__exit__()
        for resource, uses in self._followed:
            resource.forget(uses)
            resource.order_all_streams_after()
        self._followed.clear()


def work_on(context: Context, queue: Queue) -> Work:
    """Begin work on any queue."""
    return GuestWork(context, queue) if isinstance(queue, GuestQueue) else Work(context, queue)
