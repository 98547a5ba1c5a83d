"""Queueing steps on a stream, or recording them in a graph, with their lifetimes kept."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from anydev.errors import UnsupportedError
from anydev.lifetime import Claim, Lease
from anydev.plugin.commands import Copy, Fill, Launch, Region
from anydev.stream import Stream

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.launch.recording import Recording

Step: TypeAlias = Launch | Copy | Fill | Callable[["Work"], None]

FILL_PATTERNS = (1, 2, 4, 8, 16)
_SEED_BYTES = 1 << 16


class Work:
    """A `with` block that queues steps and stamps what they use, even if one of them fails."""

    __slots__ = ("__weakref__", "context", "graph", "key", "leases", "queue", "stream")

    def __init__(self, stream: Stream, capturable: bool = True) -> None:
        self.stream = stream
        self.queue = stream._queue
        self.context: Context = stream._context
        captures = self.context.captures
        self.graph: Recording | None = None
        if captures and capturable:
            self.graph = captures.get(threading.get_ident())
        self.leases: list[Lease] = []
        self.key = weakref.ref(self)  # a claim must not keep the block, which has its lease

    def __enter__(self) -> Work:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.graph is not None:
            self.graph._leases.update(dict.fromkeys(self.leases))
        else:
            for lease in self.leases:
                claim = lease.claim
                claim.stamp(self.queue)
                claim.open.pop(self.key, None)
        self.leases.clear()

    def use(self, lease: Lease) -> Claim:
        """Declare that the coming steps use a lease."""
        if self.graph is None:
            claim = lease.enter(self.queue)
            claim.open[self.key] = self.queue, self.stream
        else:
            claim = lease.settle()
        self.leases.append(lease)
        return claim

    def keep(self, owner: object) -> None:
        """Keep a host object alive until the coming steps have ended."""
        loan = self.context.borrow(None, owner)
        if self.graph is None:
            loan.claim.open[self.key] = self.queue, self.stream
        self.leases.append(loan)

    def submit(self, step: Step) -> None:
        """Queue or record a step."""
        if self.graph is not None:
            self.graph._steps.append(step)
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
