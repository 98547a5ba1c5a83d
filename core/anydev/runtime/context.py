"""One opening of a device, from its first use to `release`."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from anydev.errors import Error
from anydev.plugin.commands import Region
from anydev.plugin.services import wait_until
from anydev.registry import observers
from anydev.runtime.guard import Guard
from anydev.runtime.lifetime import Queue, Resource
from anydev.runtime.pools.accounts import Accounts, Block
from anydev.runtime.pools.images import ImagePool
from anydev.runtime.pools.linear import MarkingPool, Pool
from anydev.runtime.probe import DeviceProbe
from anydev.runtime.tracker import Tracker
from anydev.system import process
from anydev.targets.adapter import Adapter
from anydev.targets.syntax import Target

open_contexts: set[Context] = set()


class Context:
    """The guard, tracker and pools of an open device: everything that `Device.release` drops.

    Attributes:
        requests: The allocation requests that were checked before. Closing the device clears them.
        sanitizes: The backend tracks which bytes are written, so it needs `anydev_mark_memory`.
        addressed: What must stay, since C code or another library's graph may hold its address.
        helpers: The core's own kernels and staging buffers on this device, made on first use.
        default_queue: The stream that `stream=None` means.
    """

    def __init__(self, adapter: Adapter, requests: dict[Any, Any], pool_limit: int | None) -> None:
        self.adapter = adapter
        self.plugin = adapter.plugin
        self.info = adapter.info
        self.requests = requests
        self.sanitizes = adapter.mode == "sanitize"
        self.addressed: set[object] = set()
        self.helpers: dict[str, Any] = {}
        self.guard = Guard(adapter, requests.clear)
        self.hooks = self.guard.hooks
        self.tracker = Tracker(self.guard)
        self._make_pools(pool_limit)
        self._probe = DeviceProbe(self.guard)
        self.guard.open(self._probe)
        try:
            self.default_owner = self.tracker.open_queue()
        except BaseException:
            self.guard.clean_up("release")
            raise
        self.default_queue = self.default_owner.queue
        open_contexts.add(self)
        process.lend_signals(self.info.signals, self)
        self.guard.refresh()

    def _make_pools(self, limit: int | None) -> None:
        self.accounts = Accounts(self.tracker, limit)
        pool = MarkingPool if self.sanitizes else Pool
        self.linear_pools = {scope: pool(self.accounts, scope) for scope in self.info.scopes}
        self.image_pool = ImagePool(self.accounts)
        self.pinned_pool = Pool(self.accounts, None)

    @property
    def target(self) -> Target:
        """The target that picks this device again."""
        return self.adapter.target

    def mark_shared(self, resource: Resource) -> None:
        """Tell a sanitizing backend that other code is about to get some memory's address."""
        if isinstance(resource, Block) and isinstance(resource.pool, MarkingPool):
            self.hooks.mark_memory(Region(resource.handle, 0, resource.nbytes), "shared")

    def collect_if_needed(self) -> None:
        """After a wait, collect if there may be anything to collect."""
        tracker = self.tracker
        if tracker.dropped or tracker.collector.waiting or self.accounts.limit is not None:
            tracker.collect()

    def wait(self, queue: Queue) -> None:
        """Wait for a stream, and then collect."""
        queue.sync()
        self.collect_if_needed()

    def destroy_all(self) -> bool:
        """Once the guard is closed, destroy all that is not exported. Tell whether that was all.

        If it was, the backend's device is released too.
        """
        wait_until(self.guard.is_idle)
        with self.tracker.lock:
            if self not in open_contexts:  # another thread came first, or this is a forked child
                return True
            self.tracker.close_queues()
            with suppress(Error):
                self._probe.close()
            self.helpers.clear()
            self.addressed.clear()
            emptied = self.tracker.destroy_all()
            self._make_pools(None)
            if emptied:
                open_contexts.discard(self)
                self.guard.clean_up("release")
                process.reclaim_signals(self)
            return emptied


def _refresh_all() -> None:
    for context in list(open_contexts):
        context.guard.refresh()


observers.on_change.append(_refresh_all)
