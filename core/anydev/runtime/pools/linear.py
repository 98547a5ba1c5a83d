"""The stream-ordered caching pool for linear memory.

A freed block can be handed out again while work on it is still queued: `Resource.hand_over` makes
the new holder's work follow it. Blocks are never split, so that one policy serves every backend:

1. Take a free block that fits closely.
2. Else make a new one, if all that is held stays within 1.5 times the peak of live bytes.
3. Else take any larger one. Here and in 1, the waste in live blocks must stay within half the
   peak: whatever is asked for later then fits in the budget, once the idle blocks are gone.
4. Else free the oldest idle blocks to make room, unless the program is in a loop. A loop may need
   more than the budget, and it must not call the driver for ever.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice, takewhile

from anydev.errors import OutOfMemoryError
from anydev.plugin.commands import Region
from anydev.runtime.lifetime import Lease, Queue
from anydev.runtime.pools.accounts import Accounts, BasePool, Block

GRAIN = 256
_BUDGET = 1.5
_CLOSE_FIT = 1.25
_MOST_IN_FLIGHT = 16
_MOST_ASKED = 16
_ages = count()


class Pool(BasePool):
    """The blocks of one scope, or of pinned host memory if `scope` is None."""

    def __init__(self, accounts: Accounts, scope: str | None) -> None:
        super().__init__(accounts, accounts.host if scope is None else accounts.device)
        self.scope = scope
        self.exchange = self._exchange
        self._free: list[tuple[int, int, Block]] = []

    def shelve(self, block: Block) -> None:
        block.age = next(_ages)
        insort(self._free, (block.capacity, -block.age, block))
        super().shelve(block)

    def unshelve(self, block: Block) -> bool:
        if not super().unshelve(block):
            return False
        at = bisect_left(self._free, (block.capacity, -block.age))
        with suppress(IndexError):
            if self._free[at][2] is block:
                del self._free[at]
        return True

    def allocate(self, nbytes: int) -> Lease:
        """Lease at least `nbytes`."""
        with self.tracker.lock:
            self.tracker.guard.check()
            self.tracker.collect()
            self.ledger.history.add(nbytes, self.ledger.in_use)
            lease = self.hand_out(self._block(nbytes, None), nbytes)
        lease.exchange = self.exchange
        return lease

    def _exchange(self, lease: Lease, queue: Queue) -> None:
        """Swap a fresh lease's block for an idle one, rather than wait for another stream."""
        with self.tracker.lock:
            old = lease.resource
            assert isinstance(old, Block)
            if lease.exchange is None or _ready_for(old, queue):
                return
            self.tracker.collect()
            self.ledger.in_use -= old.nbytes  # the two never count together towards the peak
            try:
                spare = self.hand_out(self._block(old.nbytes, queue), old.nbytes)
            except OutOfMemoryError:
                return
            finally:
                self.ledger.in_use += old.nbytes
            if lease.exchange is not None:
                spare.return_to = []  # so that no block has two leases, wherever Ctrl-C comes
                lease.resource, lease.exchange = spare.resource, None
                self.returned.append(old)
            del spare
            self.collect()

    def _at_least(self, size: int) -> Iterator[Block]:
        """Yield the free blocks of at least a size: smallest first, then most recently freed."""
        free, idle = self._free, self.ledger.idle
        at = bisect_left(free, (size,))
        while entries := free[at : at + 1]:
            capacity, _, block = entries[0]
            if capacity >= size and block in idle:
                yield block
            at += 1

    def _oldest(self, like: Block) -> Block:
        """Return the oldest free block with the same capacity as `like`."""
        at = bisect_left(self._free, (like.capacity + 1,))
        last = (block for _, _, block in self._free[max(at - 1, 0) : at])
        return next(
            (b for b in last if b.capacity == like.capacity and b in self.ledger.idle), like
        )

    def _best(self, size: int, queue: Queue | None) -> Block | None:
        if self.scope is not None and queue is None:
            return next(self._at_least(size), None)
        # The host writes to pinned memory outside any stream, so for that `queue` is None.
        for block in islice(self._at_least(size), _MOST_ASKED):
            for choice in dict.fromkeys((block, self._oldest(block))):
                if _ready_for(choice, queue if self.scope else None):
                    return choice
        return None

    def _block(self, nbytes: int, queue: Queue | None) -> Block:
        """Choose a block. Given a stream, avoid any that it would have to wait for."""
        size = -(-nbytes // GRAIN) * GRAIN
        block = self._reusable(nbytes, size, queue)
        return block if block is not None and self.unshelve(block) else self._new(size, nbytes)

    def _reusable(self, nbytes: int, size: int, queue: Queue | None) -> Block | None:
        ledger, best = self.ledger, self._best(size, queue)
        if best is not None and best.capacity == size:
            return best
        peak = max(ledger.peak, ledger.in_use + nbytes)
        excess = ledger.held() + size - int(_BUDGET * peak)
        if best is not None:
            affordable = ledger.waste + best.capacity - nbytes <= (_BUDGET - 1) * peak
            if affordable and (best.capacity <= _CLOSE_FIT * size or excess > 0):
                return best
        if queue is not None:
            # A host that runs far ahead of its streams must not fill the device with spares.
            close = takewhile(lambda b: b.capacity <= _CLOSE_FIT * size, self._at_least(size))
            busy = list(islice(close, _MOST_IN_FLIGHT))
            if len(busy) == _MOST_IN_FLIGHT:
                return min(map(self._oldest, busy), key=lambda block: block.age)
        if excess <= 0 or ledger.history.repeats() or self.accounts.evict(ledger, excess):
            return None
        return self._best(size, queue)  # work still uses the idle blocks, so they cannot be freed

    def _new(self, size: int, nbytes: int) -> Block:
        hooks, pinned = self.tracker.hooks, self.scope is None
        make = (
            partial(hooks.pinned_alloc, size) if pinned else partial(hooks.malloc, size, self.scope)
        )
        handle = self.accounts.from_driver(make, nbytes, self.ledger)
        block = Block(handle, "pinned_free" if pinned else "free", size, self)
        block.raw_handle = 0 if pinned else self.tracker.raw_handle(handle)
        self.tracker.live[block] = None
        return block


class MarkingPool(Pool):
    """The pool of a sanitizing device, whose backend must hear of each new buffer."""

    def hand_out(self, block: Block, nbytes: int) -> Lease:
        lease = super().hand_out(block, nbytes)
        self.tracker.hooks.mark_memory(Region(block.handle, 0, nbytes), "new")
        return lease


def _ready_for(block: Block, queue: Queue | None) -> bool:
    return all(other is queue or other.finished(epoch) for other, epoch in block.uses())
