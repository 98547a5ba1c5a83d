"""The stream-ordered caching pool for linear memory.

A freed block can be handed out again while work on it is still queued: `Claim.inherit` makes the
new holder's work follow it. Blocks are never split, so that one policy serves every backend.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from anydev.errors import OutOfMemoryError
from anydev.lifetime import Claim, Lease, Queue

if TYPE_CHECKING:
    from anydev.memory.pools import Ledger, Pools

GRAIN = 256
BUDGET = 1.5
"""The most that the pools hold, as a multiple of the peak of live bytes."""

_CLOSE_FIT = 1.25
_WASTE_SHARE = 0.15
_ages = count()


class Block(Claim):
    """A pooled allocation of `capacity` bytes, of which its holder asked for `nbytes`."""

    __slots__ = ("age", "capacity", "nbytes", "pool")

    def __init__(self, handle: Any, destroy: str, capacity: int, pool: BasePool) -> None:
        super().__init__(handle, destroy)
        self.capacity = capacity
        self.nbytes = 0
        self.age = 0
        self.pool = pool


class BasePool:
    """What pools of memory and of images share. All methods run under the context's lock.

    Attributes:
        returned: Blocks whose leases have ended. They count as in use until `collect`.
    """

    def __init__(self, pools: Pools, ledger: Ledger) -> None:
        self.pools = pools
        self.context = pools.context
        self.ledger = ledger
        self.returned: list[Any] = []

    def collect(self) -> None:
        """Move returned blocks to the free list."""
        while self.returned:
            block: Block = self.returned.pop(0)
            try:
                if block.shared:
                    self.context.hooks.sync_foreign()
                    block.shared = False
            except BaseException:
                self.returned.append(block)
                raise
            self.ledger.in_use -= block.nbytes
            self.ledger.waste -= block.capacity - block.nbytes
            self.shelve(block)

    def shelve(self, block: Block) -> None:
        block.age = next(_ages)
        self.ledger.idle[block] = None
        self.ledger.idle_bytes += block.capacity

    def unshelve(self, block: Block) -> None:
        del self.ledger.idle[block]
        self.ledger.idle_bytes -= block.capacity

    def hand_out(self, block: Block, nbytes: int) -> Lease:
        ledger = self.ledger
        block.nbytes = nbytes
        ledger.in_use += nbytes
        ledger.waste += block.capacity - nbytes
        ledger.peak = max(ledger.peak, ledger.in_use)
        lease = Lease(block, self.returned)
        block.inherit()
        return lease


class Pool(BasePool):
    """The blocks of one scope, or of pinned host memory if `scope` is None."""

    def __init__(self, pools: Pools, ledger: Ledger, scope: str | None) -> None:
        super().__init__(pools, ledger)
        self.scope = scope
        self.exchange = self._exchange
        self._free: list[tuple[int, int, Block]] = []
        self._recent: deque[int] = deque(maxlen=6)
        self._crowded: deque[tuple[int, ...]] = deque(maxlen=128)

    def shelve(self, block: Block) -> None:
        super().shelve(block)
        insort(self._free, (block.capacity, -block.age, block))

    def unshelve(self, block: Block) -> None:
        super().unshelve(block)
        del self._free[bisect_left(self._free, (block.capacity, -block.age))]

    def allocate(self, nbytes: int) -> Lease:
        """Lease at least `nbytes`."""
        with self.context.lock:
            self.context.check()
            self.context.collect()
            self._recent.append(nbytes)
            lease = self.hand_out(self._block(nbytes, None), nbytes)
        lease.exchange = self.exchange
        return lease

    def _exchange(self, lease: Lease, queue: Queue) -> None:
        """Swap an unused block that another stream still works on, rather than wait for that."""
        with self.context.lock:
            old = lease.claim
            assert isinstance(old, Block)
            if lease.exchange is None or _ready_for(old, queue):
                return
            self.context.collect()
            try:
                new = self._block(old.nbytes, queue)
            except OutOfMemoryError:
                return
            self.ledger.in_use -= old.nbytes  # the two never count together towards the peak
            spare = self.hand_out(new, old.nbytes)
            self.ledger.in_use += old.nbytes
            if lease.exchange is not None:
                lease.claim, spare.claim, lease.exchange = new, old, None
            del spare
            self.collect()

    def _fits(self, size: int, queue: Queue | None) -> Iterator[Block]:
        for _, _, block in islice(self._free, bisect_left(self._free, (size,)), None):
            if self.scope is None:
                if block.finished():  # the host writes to pinned memory outside any stream
                    yield block
            elif queue is None or _ready_for(block, queue):
                yield block

    def _block(self, nbytes: int, queue: Queue | None) -> Block:
        ledger = self.ledger
        size = -(-nbytes // GRAIN) * GRAIN
        peak = max(ledger.peak, ledger.in_use + nbytes)
        excess = ledger.held() + size - max(int(BUDGET * peak), ledger.allowance)
        best = next(self._fits(size, queue), None)
        if best is not None:
            loose = excess > 0 and ledger.waste <= _WASTE_SHARE * peak
            if best.capacity <= _CLOSE_FIT * size or loose:
                self.unshelve(best)
                return best
        if excess > 0 and ledger.idle:
            # The same run of sizes overflowing twice is a loop, which must not allocate for ever.
            if tuple(self._recent) in self._crowded:
                ledger.allowance = ledger.held() + size
            else:
                self._crowded.append(tuple(self._recent))
                self.pools.evict(ledger, excess)
        return self._new(size, nbytes)

    def _new(self, size: int, nbytes: int) -> Block:
        hooks = self.context.hooks
        if self.scope is None:
            handle = self.pools.from_driver(lambda: hooks.pinned_alloc(size), nbytes, self.ledger)
            block = Block(handle, "pinned_free", size, self)
        else:
            handle = self.pools.from_driver(
                lambda: hooks.malloc(size, self.scope), nbytes, self.ledger
            )
            block = Block(handle, "free", size, self)
            block.word = self.context.word(handle)
        self.context.track(block)
        return block


def _ready_for(block: Block, queue: Queue) -> bool:
    return all(other is queue or other.finished(epoch) for other, epoch in block.uses())
