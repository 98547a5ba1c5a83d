"""What a device's pools share: their accounts, their limit, and running out of memory."""

from __future__ import annotations

import gc
import sys
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from anydev.errors import OutOfMemoryError, UnsupportedError
from anydev.messages import size_text
from anydev.runtime.collector import oldest
from anydev.runtime.lifetime import Lease, Resource
from anydev.runtime.pools.history import History
from anydev.runtime.tracker import Tracker
from anydev.stats import MemoryStats

_MOST_BUSY = 16


@dataclass
class Ledger:
    """The accounts of the pools that draw on one kind of memory.

    Attributes:
        waste: Bytes of blocks in use beyond what was asked for.
        idle: The free blocks, oldest first.
    """

    in_use: int = 0
    waste: int = 0
    idle_bytes: int = 0
    peak: int = 0
    driver_allocations: int = 0
    idle: OrderedDict[Block, None] = field(default_factory=OrderedDict)
    history: History = field(default_factory=History)

    def held(self) -> int:
        """Return the bytes that the pools have from the driver."""
        return self.in_use + self.waste + self.idle_bytes


class Block(Resource):
    """A pooled allocation of `capacity` bytes, of which its holder asked for `nbytes`."""

    __slots__ = ("age", "capacity", "nbytes", "pool")

    def __init__(self, handle: Any, destroy: str, capacity: int, pool: BasePool) -> None:
        super().__init__(handle, destroy)
        self.capacity = capacity
        self.nbytes = 0
        self.age = 0
        self.pool = pool


class BasePool:
    """What pools of memory and of images share. All methods run under the tracker's lock.

    Ctrl-C can end a method at any call, and a finalizer can allocate in the middle of one. So only
    `ledger.idle` says which blocks are free, and `_free` is an index that may list others too.

    Attributes:
        returned: Blocks whose leases have ended. They count as in use until `collect`.
    """

    def __init__(self, accounts: Accounts, ledger: Ledger) -> None:
        self.accounts = accounts
        self.tracker = accounts.tracker
        self.ledger = ledger
        self.returned: list[Any] = []
        accounts.pools.append(self)

    def collect(self) -> None:
        """Move returned blocks to the free list."""
        self.returned.reverse()  # the oldest first, from the end that is cheap to take
        while self.returned:
            try:
                block: Block = self.returned.pop()
            except IndexError:  # `Device.empty` took it, on another thread and with no lock
                return
            try:
                if block.unmarked:
                    block.mark_all_abandoned()
                if block.shared:
                    self.tracker.hooks.sync_foreign()
                    block.shared = False
            except BaseException:
                self.returned.append(block)
                raise
            self.ledger.in_use -= block.nbytes
            self.ledger.waste -= block.capacity - block.nbytes
            self.shelve(block)

    def shelve(self, block: Block) -> None:
        """Put a block on the free list."""
        self.ledger.idle[block] = None
        self.ledger.idle_bytes += block.capacity

    def unshelve(self, block: Block) -> bool:
        """Take a block off the free list, and tell whether it was still there."""
        if block not in self.ledger.idle:
            return False
        del self.ledger.idle[block]
        self.ledger.idle_bytes -= block.capacity
        return True

    def hand_out(self, block: Block, nbytes: int) -> Lease:
        """Lease a block that is not on the free list, and count `nbytes` of it as in use."""
        ledger = self.ledger
        block.nbytes = nbytes
        ledger.in_use += nbytes
        ledger.waste += block.capacity - nbytes
        ledger.peak = max(ledger.peak, ledger.in_use)
        lease = Lease(block, self.returned)
        block.hand_over()
        return lease


class Accounts:
    """All the pools of one device, and the ledgers of device and of pinned host memory.

    Attributes:
        limit: The most idle bytes that each ledger may have.
    """

    def __init__(self, tracker: Tracker, limit: int | None) -> None:
        self.tracker = tracker
        self.limit = limit
        self.device, self.host = Ledger(), Ledger()
        self.pools: list[BasePool] = []
        tracker.on_collect = self._collect

    def _collect(self) -> None:
        """Take back the blocks that were dropped, and keep to the limit."""
        for pool in self.pools:
            if pool.returned:
                pool.collect()
        if (limit := self.limit) is not None:
            self.evict(self.device, self.device.idle_bytes - limit)
            self.evict(self.host, self.host.idle_bytes - limit)

    def evict(self, ledger: Ledger, nbytes: int, patience: int = _MOST_BUSY) -> bool:
        """Free the oldest idle blocks that no work uses. Tell whether `nbytes` are gone.

        It gives up after `patience` busy blocks, which go last so that the next call sees others.
        """
        for _ in range(len(ledger.idle)):
            if nbytes <= 0 or patience <= 0 or (block := oldest(ledger.idle)) is None:
                break
            if block.finished() and block.pool.unshelve(block):
                self.tracker.destroy(block)
                nbytes -= block.capacity
            elif block in ledger.idle:
                ledger.idle.move_to_end(block)
                patience -= 1
        return nbytes <= 0

    def trim(self) -> None:
        """Free every idle block, waiting for any that work still uses."""
        self.tracker.guard.check()
        self.tracker.collect_and_wait()
        with self.tracker.lock:
            idle = [*self.device.idle, *self.host.idle]
        for block in idle:
            with suppress(UnsupportedError):  # another library is capturing one of its streams
                block.wait()
        with self.tracker.lock:
            self.tracker.guard.check()
            self.tracker.collect()
            for ledger in (self.device, self.host):
                self.evict(ledger, sys.maxsize, len(ledger.idle))
                ledger.history = History()

    def from_driver(self, allocate: Callable[[], Any], nbytes: int, ledger: Ledger) -> Any:
        """Call an allocating hook; if memory is short, empty the pools and try once more."""
        try:
            handle = allocate()
        except MemoryError:
            gc.collect()  # buffers in cycles look live until then
            self.trim()
            try:
                handle = allocate()
            except MemoryError as error:
                raise self.shortage(nbytes, str(error)) from error
        ledger.driver_allocations += 1
        return handle

    def shortage(self, nbytes: int, reason: str) -> OutOfMemoryError:
        """Make the error for an allocation that does not fit."""
        stats = self.stats()
        free = "an unknown amount" if stats.free is None else size_text(stats.free)
        return OutOfMemoryError(
            f"{self.tracker.guard.adapter.target} is out of memory: {size_text(nbytes)} asked, "
            f"{size_text(stats.in_use)} in use, {free} free ({reason}). Free some buffers, or "
            "work in smaller pieces."
        )

    def stats(self) -> MemoryStats:
        """Report the accounts."""
        free, total = self.tracker.hooks.memory_info()
        with self.tracker.lock:
            self.tracker.collect()
            ledger = self.device
            allocations = ledger.driver_allocations + self.host.driver_allocations
            pooled = ledger.waste + ledger.idle_bytes
            return MemoryStats(ledger.in_use, pooled, ledger.peak, allocations, free, total)
