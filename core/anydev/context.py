"""One opening of a device, from first use to `release`: its hooks, streams and resources."""

from __future__ import annotations

import atexit
import os
import threading
import time
import warnings
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from anydev import observers, process, stream
from anydev.binding import Binding, Hooks
from anydev.collector import Collector
from anydev.errors import DeviceLostError, Error, ReleasedError, UnsupportedError
from anydev.lifetime import Claim, Export, Lease, Loan, Queue
from anydev.memory.pools import Pools
from anydev.plugin.services import wait_until
from anydev.probe import DeviceProbe

if TYPE_CHECKING:
    from anydev.hardware import Device
    from anydev.launch.graph import Graph
    from anydev.memory.mirror import Mirror

_EXIT_SECONDS = 10.0
_open: set[Context] = set()


class Context:
    """Everything that `Device.release` drops.

    Attributes:
        obstacle: None while all is well. Otherwise every call runs it first, with its item of
            `calls` if it has one, and it raises.
        ended: It was released or lost, or belongs to a parent process.
        calls: One item for each hook call in progress.
        gate: For the native launcher: whether it must leave launches to Python, and how many of
            its calls are in progress.
        dropped: Claims that nobody holds any more.
        captures: The graph that each capturing thread records into.
        addressed: Modules that stay loaded since C code may hold their functions' addresses.
        helpers: The core's own kernels and staging buffers on this device, made on first use.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.plugin = device._plugin
        self.info = device._info
        if self.info.warning:
            warnings.warn(f"{device.target}: {self.info.warning}", RuntimeWarning, stacklevel=4)
        self.obstacle: Callable[[object], None] | None = None
        self.ended = False
        self.calls: set[object] = set()
        self.gate = array("q", [0, 0])
        self.dropped: list[Claim] = []
        self.captures: dict[int, Graph] = {}
        self.addressed: set[object] = set()
        self.helpers: dict[str, Any] = {}
        self.exports: WeakSet[Export] = WeakSet()
        self.mirrors: WeakSet[Mirror] = WeakSet()
        self.queues: dict[Queue, None] = {}
        self.several_streams = False
        self.lock = threading.RLock()
        self._live: dict[Claim, None] = {}
        self.collector = Collector(self)
        self._collecting = False
        self._probe = DeviceProbe(self)
        self.binding = Binding(self.plugin, self._probe)
        self.hooks: Hooks = Hooks(self)
        self.pools = Pools(self)
        try:
            self.default_stream = stream.make(self)
        except BaseException:
            self._end("release")
            raise
        _open.add(self)
        process.lend(self.info.signals, self)
        # Anew each time, so that it runs before any handler that the driver's package registered.
        atexit.unregister(_at_exit)
        atexit.register(_at_exit)
        self.refresh()

    def check(self) -> None:
        """Raise if the context was released or lost, or belongs to a parent process."""
        if self.obstacle is not None:
            self.obstacle(False)

    def refresh(self) -> None:
        """Open or shut the paths that skip the guards."""
        # With no call in it, no other thread can come between the test and the store.
        self.gate[0] = 1 if self.obstacle or observers.wrapped or self.captures else 0
        if self.obstacle:
            self.device._plans.clear()

    def word(self, handle: Any) -> int:
        """Turn a memory or stream handle into what the native launcher passes."""
        return int(handle or 0) if self.plugin.has("native_launch") else 0

    def refuse_capture(self, what: str) -> None:
        """Raise if the calling thread is capturing a graph."""
        if self.captures and threading.get_ident() in self.captures:
            raise UnsupportedError(
                f"{what} cannot be captured: a graph holds only launches, fills and copies within "
                "the device. Do it before or after the `with dev.capture()` block."
            )

    # Resources

    def track(self, claim: Claim) -> None:
        """Have `release` destroy a claim, if nothing does so sooner."""
        self._live[claim] = None

    def hold(self, handle: Any, destroy: str) -> Lease:
        """Lease a handle, to be destroyed once it is unreferenced and its work has ended."""
        claim = Claim(handle, destroy)
        self.track(claim)
        return Lease(claim, self.dropped)

    def own(self, handle: Any, destroy: str) -> Lease:
        """`hold`, and destroy what was dropped, so that a loop of makes and drops stays flat."""
        lease = self.hold(handle, destroy)
        self.collect()
        return lease

    def borrow(self, handle: Any, owner: object) -> Lease:
        """Lease a caller's object, to be kept alive while queued work uses it."""
        if self.dropped:
            # Or a loop that never waits would keep all that it borrowed. The work may be queued
            # already, so nothing may stop the loan.
            with suppress(Exception):
                self.collect()
        return Loan(Claim(handle, None, owner), self.dropped)

    def destroy(self, claim: Claim) -> None:
        """End an idle claim now."""
        if self._live.pop(claim, True) is None and claim.destroy:
            if isinstance(claim.owner, Queue):
                claim.owner.close()
                self.enlist(claim.owner, False)
            self._end(claim.destroy, claim.handle)

    def _end(self, hook: str, *args: Any) -> None:
        try:
            self.binding.call(hook, *args)
        except DeviceLostError as error:
            self.lose(error)
        except Exception:
            import logging

            logging.getLogger("anydev").debug("anydev_%s failed", hook, exc_info=True)

    def enlist(self, queue: Queue, present: bool) -> None:
        """Add a stream to `queues`, or remove it."""
        with self.lock:
            if present:
                self.queues[queue] = None
            else:
                self.queues.pop(queue, None)
            self.several_streams = len(self.queues) > 1

    def collect(self, thorough: bool = False) -> None:
        """Destroy, or return to the pools, what was dropped and is no longer in use."""
        with self.lock:
            if self._collecting or self.obstacle is not None:
                return
            try:
                self._collecting = True
                self.pools.collect()
                if self.dropped or self.collector.watched:
                    self.collector.run(thorough)
                self._collecting = False  # Ctrl-C could come before a `finally` had done it
            except BaseException:
                self._collecting = False
                raise

    def tidy(self) -> None:
        """`collect` after a wait, if there may be anything to collect."""
        if self.dropped or self.collector.waiting or self.device._pool_limit is not None:
            self.collect()

    def settle(self) -> None:
        """`collect`, waiting for the work on what was dropped."""
        self.collect()
        self.collector.wait()
        self.collect(thorough=True)
        self.collect()  # a graph that has just ended gives its buffers back

    def sync(self) -> None:
        """Wait for every stream."""
        self.check()
        for queue in [*self.queues]:
            if (owner := queue.owner()) is None:
                queue.wait(queue.used)
                continue
            try:
                owner._queue.sync()
            except UnsupportedError:  # another library is capturing it
                if queue.used > queue.done:
                    raise

    # Endings

    def _block(self, error: Callable[[], Error], cause: Exception | None = None) -> None:
        def obstacle(call: object) -> None:
            raise error() from cause

        self.obstacle, self.ended = obstacle, True
        self.refresh()

    def lose(self, first: DeviceLostError) -> None:
        """Make every later call cite a fault."""
        if not self.ended:
            message = (
                f"{self.device.target} is unusable until the process restarts, after an earlier "
                f"fault: {first}"
            )
            self._block(lambda: DeviceLostError(message), first)

    def _quiet(self) -> bool:
        return not self.calls and not self.gate[1]

    def release(self) -> None:
        """Bring mirrors home, wait for all work and refuse any more. `finish` does the rest."""
        with self.lock:
            mirrors = list(self.mirrors)
        for mirror in mirrors:
            mirror.device_free()
        self.sync()
        with self.lock:
            self.check()
            message = f"this object ended when {self.device.target} was released. Make a new one."
            # In this order, Ctrl-C leaves the device usable and nothing in use destroyed.
            self.device._plans.clear()
            self.device._opened = None
            self._block(lambda: ReleasedError(message))
            self.device._lingering.append(self)

    def finish(self) -> bool:
        """After `release`, destroy all that is not exported. Tell whether that was everything."""
        wait_until(self._quiet)
        with self.lock:
            for queue in list(self.queues):
                if queue.used > queue.done:  # other threads may have queued work since the wait
                    with suppress(Error):
                        self.binding.direct("sync", queue.handle)
                queue.close()
            with suppress(Error):
                self._probe._close()
            self.helpers.clear()
            self.addressed.clear()
            self.collector.clear()
            kept = {export.lease.claim for export in list(self.exports)}
            order = ("graph_destroy", "event_destroy", "unload_module", "image_free")
            unwanted = [claim for claim in reversed(self._live) if claim not in kept]
            if any(claim.shared for claim in unwanted):
                self._end("sync_foreign")
            for claim in sorted(unwanted, key=lambda claim: claim.destroy not in order):
                self.destroy(claim)
            self.dropped.clear()
            self.pools.forget()
            if not kept and self in _open:
                _open.discard(self)
                self._end("release")
                process.reclaim(self)
            return not kept

    def _reset_locks(self) -> None:
        self.lock = threading.RLock()
        self._collecting = False
        self.helpers.pop("staging", None)
        for queue in list(self.queues):
            queue.lock = threading.RLock()


def fork_error(device: Device) -> UnsupportedError:
    """Explain why a forked child cannot use a device."""
    return UnsupportedError(
        f"{device.target} cannot be used after a fork, because its driver was started in the "
        "parent. Start processes with 'spawn': multiprocessing.get_context('spawn')."
    )


def _immortalize(thing: object) -> None:
    """Keep a thing past the interpreter's end, so that no vendor's destructor runs on it."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def _after_fork() -> None:
    for context in list(_open):
        context._reset_locks()
        context.calls.clear()
        context.gate[1] = 0
        if not context.info.fork_safe:
            _open.discard(context)
            _immortalize(context)
            context.device._lingering.clear()
            context._block(partial(fork_error, context.device))


def _at_exit() -> None:
    """Let work end and stop daemon threads: drivers crash if unloaded under either."""
    deadline = time.monotonic() + _EXIT_SECONDS
    working = [context for context in list(_open) if context.obstacle is None]
    for context in working:
        context.obstacle = partial(_park_daemon, context)
        context.refresh()
    for context in working:
        with suppress(Exception, KeyboardInterrupt):
            _drain(context, deadline)
    for context in list(_open):
        _immortalize(context)


def _drain(context: Context, deadline: float) -> None:
    def wait(done: Callable[[], bool]) -> None:
        wait_until(lambda: done() or time.monotonic() > deadline)

    wait(context._quiet)
    context._reset_locks()
    for claim in [*context._live, *context.dropped]:
        claim.close_all()
    for queue in list(context.queues):
        wait(partial(queue.finished, queue.used))


def _park_daemon(context: Context, call: object) -> None:
    if threading.current_thread().daemon:
        context.calls.discard(call)
        threading.Event().wait()


def _refresh_all() -> None:
    for context in list(_open):
        context.refresh()


observers.on_change.append(_refresh_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
