"""Queues steps on a stream, or records them in a graph, and keeps what they use alive."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from anydev.errors import UnsupportedError
from anydev.plugin.commands import Copy, Fill, Launch, Region
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue, Resource

Step: TypeAlias = Launch | Copy | Fill | Callable[["Work"], None]

FILL_PATTERNS = (1, 2, 4, 8, 16)
_SEED_BYTES = 1 << 16


class Capture:
    """Steps that were recorded instead of queued, and leases on all that they use."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.leases: dict[Lease, None] = {}


class Work:
    """A `with` block that queues steps, and marks what they use even if one of them fails.

    Attributes:
        capture: Where the steps are recorded, or None if they are queued. Unless it is given, it is
            the graph that this thread is capturing, provided that the work is `capturable`.
        owner: Keeps the stream open.
        joins_graph: The steps go to a graph that another library is capturing.
    """

    __slots__ = ("__weakref__", "capture", "context", "key", "leases", "owner", "queue")

    joins_graph = False

    def __init__(
        self,
        context: Context,
        queue: Queue,
        capture: Capture | None = None,
        capturable: bool = True,
    ) -> None:
        self.context = context
        self.queue = queue
        self.owner = queue.owner()
        if context.guard.captures and capturable and capture is None:
            capture = context.guard.captures.get(threading.get_ident())
        self.capture = capture
        self.leases: list[Lease] = []
        self.key = weakref.ref(self)  # weak, or a resource would keep its own lease alive

    def __enter__(self) -> Work:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.capture is not None:
            self.capture.leases.update(dict.fromkeys(self.leases))
        else:
            for lease in self.leases:
                resource = lease.resource
                resource.mark_used(self.queue)
                resource.unmarked.pop(self.key, None)
        self.leases.clear()

    def use(self, lease: Lease) -> Resource:
        """Declare that the coming steps use a lease."""
        if self.capture is None:
            resource = lease.prepare_for(self.queue)
            resource.unmarked[self.key] = self.queue, self.owner
        else:
            resource = lease.pin()
        self.leases.append(lease)
        return resource

    def keep(self, owner: object) -> None:
        """Keep a host object alive until the coming steps have ended."""
        loan = self.context.tracker.borrow(None, owner)
        if self.capture is None:
            loan.resource.unmarked[self.key] = self.queue, self.owner
        self.leases.append(loan)

    def submit(self, step: Step) -> None:
        """Queue or record a step."""
        if self.capture is not None:
            self.capture.steps.append(step)
        elif isinstance(step, Launch):
            self.context.hooks.launch(step, self.queue.handle)
        elif isinstance(step, Copy):
            self.context.hooks.copy(step.dst, step.src, self.queue.handle, False)
        elif isinstance(step, Fill):
            self._fill(step)
        else:
            step(self)

    def _fill(self, step: Fill) -> None:
        try:
            self.context.hooks.fill(step.dst, step.pattern, self.queue.handle)
        except UnsupportedError:
            self.fill_by_copying(step.dst, step.pattern)

    def fill_by_copying(self, dst: Region, pattern: bytes) -> None:
        """Fill with a pattern of any length: upload a few repeats, then keep doubling them."""
        repeats = min(dst.nbytes, max(_SEED_BYTES, len(pattern))) // len(pattern)
        seed = np.frombuffer(pattern * repeats, np.uint8)
        self.keep(seed)
        filled = seed.size
        self.context.hooks.copy(
            Region(dst.handle, dst.offset, filled), seed, self.queue.handle, False
        )
        while filled < dst.nbytes:
            count = min(filled, dst.nbytes - filled)
            target = Region(dst.handle, dst.offset + filled, count)
            self.submit(Copy(target, Region(dst.handle, dst.offset, count)))
            filled += count
