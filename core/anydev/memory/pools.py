"""A device's pools together: their accounts, their limits and running out of memory."""

from __future__ import annotations

import gc
import sys
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from anydev.collector import oldest
from anydev.errors import OutOfMemoryError, UnsupportedError
from anydev.memory.history import History
from anydev.memory.image_pool import ImagePool
from anydev.memory.pool import BasePool, Block, Pool
from anydev.report import Report

if TYPE_CHECKING:
    from anydev.context import Context

_MOST_BUSY = 16


@dataclass(frozen=True)
class MemoryStats(Report):
    """A device's memory, in bytes. Pinned host memory counts only in `driver_allocations`.

    Attributes:
        in_use: What live buffers and textures asked for.
        pooled: What anydev holds beyond that, ready for reuse.
        peak: The most that `in_use` has been since the device was opened or released.
        driver_allocations: How many times the driver has been asked for memory since then.
        free: What the driver has left, or None if it cannot tell.
        total: The device's memory, or None if the driver cannot tell.
    """

    in_use: int
    pooled: int
    peak: int
    driver_allocations: int
    free: int | None
    total: int | None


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
        return self.in_use + self.waste + self.idle_bytes


def size_text(nbytes: int) -> str:
    """Write a size for people, keeping the exact figure."""
    for unit, name in ((1 << 30, "GiB"), (1 << 20, "MiB")):
        if unit <= nbytes < 1 << 80:
            return f"{nbytes} bytes ({nbytes / unit:.1f} {name})"
    return f"{nbytes} bytes"


class Pools:
    """All the pools of one context."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.forget()

    def forget(self) -> None:
        """Start afresh, the blocks having been destroyed."""
        self._device, self._host = Ledger(), Ledger()
        self.linear = {scope: Pool(self, self._device, scope) for scope in self.context.info.scopes}
        self.images = ImagePool(self, self._device)
        self.pinned = Pool(self, self._host, None)
        self._all: list[BasePool] = [*self.linear.values(), self.images, self.pinned]

    def collect(self) -> None:
        """Take back what was dropped, and keep to the user's limit."""
        for pool in self._all:
            if pool.returned:
                pool.collect()
        limit = self.context.device._pool_limit
        if limit is not None:
            self.evict(self._device, self._device.idle_bytes - limit)
            self.evict(self._host, self._host.idle_bytes - limit)

    def evict(self, ledger: Ledger, nbytes: int, patience: int = _MOST_BUSY) -> bool:
        """Free the oldest idle blocks that no work uses. Tell whether `nbytes` are gone.

        It gives up after `patience` busy blocks, which go last so that the next call sees others.
        """
        for _ in range(len(ledger.idle)):
            if nbytes <= 0 or patience <= 0 or (block := oldest(ledger.idle)) is None:
                break
            if block.finished() and block.pool.unshelve(block):
                self.context.destroy(block)
                nbytes -= block.capacity
            elif block in ledger.idle:
                ledger.idle.move_to_end(block)
                patience -= 1
        return nbytes <= 0

    def trim(self) -> None:
        """Free every idle block, waiting for any that work still uses."""
        self.context.check()
        self.context.settle()
        with self.context.lock:
            idle = [*self._device.idle, *self._host.idle]
        for block in idle:
            with suppress(UnsupportedError):  # another library is capturing one of its streams
                block.wait()
        with self.context.lock:
            self.context.check()
            self.context.collect()
            for ledger in (self._device, self._host):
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
            f"{self.context.device.target} is out of memory: {size_text(nbytes)} asked, "
            f"{size_text(stats.in_use)} in use, {free} free ({reason}). Free some buffers, or "
            "work in smaller pieces."
        )

    def stats(self) -> MemoryStats:
        """Report the accounts."""
        free, total = self.context.hooks.memory_info()
        with self.context.lock:
            self.context.collect()
            ledger = self._device
            allocations = ledger.driver_allocations + self._host.driver_allocations
            pooled = ledger.waste + ledger.idle_bytes
            return MemoryStats(ledger.in_use, pooled, ledger.peak, allocations, free, total)
