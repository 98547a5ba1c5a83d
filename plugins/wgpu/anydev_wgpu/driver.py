"""An open device, and the calls into wgpu that all the hooks share."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from anydev.plugin import DeviceLostError, Error, HostBytes, OutOfMemoryError
from anydev_wgpu import discovery, features, native
from anydev_wgpu.errors import is_loss, translate
from anydev_wgpu.pipelines import Pipeline
from anydev_wgpu.staging import CHUNK_BYTES, Outbox, Readback
from anydev_wgpu.worker import Job, Worker

_T = TypeVar("_T")

_STORAGE = "STORAGE|COPY_SRC|COPY_DST"
_SUBMITS_IN_FLIGHT = 256
_RECENT_BINDINGS = 16
_POLL_SECONDS = 500e-6  # past this, waking the worker adds little to a wait
_EXIT_SECONDS = 5
_MAY_FAIL_BYTES = 1 << 20


class Memory:
    """An allocation. The worker drops `buffer` when the memory is freed."""

    def __init__(self, buffer: Any) -> None:
        self.buffer = buffer
        self.nbytes: int = buffer.size


Range = tuple[Memory, int, int]
"""What a binding covers: an allocation, an offset and a length."""


class Device:
    """A `GPUDevice` and its one queue. Only its work may call the methods from `allocate` on."""

    def __init__(self, index: int, worker: Worker) -> None:
        self.index = index
        self.adapter = discovery.find()[index]
        self.is_opengl: bool = self.adapter.info["backend_type"].startswith("OpenGL")
        self.limits: dict[str, int] = self.adapter.limits
        self.immediate_bytes = 0  # OpenGL has no use for immediates, which it sets one by one
        if "immediates" in features.of(self.adapter) and not self.is_opengl:
            self.immediate_bytes = self.limits["max-immediate-size"]
        self.owned: set[object] = set()  # keeps wgpu's objects from being finalized
        self.builtins: dict[str, Any] = {}
        self._worker = worker
        self._failure: Error | None = None
        self._uniform_data = b""
        # Bind groups for the worker to drop. On another thread, a finalizer could swallow Ctrl-C.
        self._retired: list[object] = []
        # Polling would take a core from a software driver.
        self._poll_seconds = 0 if self.adapter.info["adapter_type"] == "CPU" else _POLL_SECONDS
        self._exiting = False
        self._process = os.getpid()
        self.call(self._open)

    def call(self, work: Callable[[], _T]) -> _T:
        """Run `work` on the worker, after all that is queued, and wait for it."""
        return self.start(work).result()

    def start(self, work: Callable[[], _T]) -> Job[_T]:
        """Queue `work`, for a caller that will ask for its result."""
        if self._exiting and threading.current_thread().daemon:
            time.sleep(_EXIT_SECONDS)  # a driver that is busy as the process ends may crash
        return self._worker.post(work)

    def post(self, work: Callable[[], object], brief: bool = False) -> None:
        """Queue `work`. If it fails, the next `raise_failure` raises its error.

        Work is `brief` if it compiles nothing and submits once. That may run on this thread.
        """
        here = brief and self.submits_at_once
        if not (here and self._try_here(partial(self._run_unless_crowded, work))):
            self.start(partial(self._keep_failure, work))

    @property
    def submits_at_once(self) -> bool:
        """False for a software driver, whose submit may wait where Ctrl-C cannot end that."""
        return self._poll_seconds > 0

    def sync(self) -> None:
        """Wait for all that is queued."""
        if not self._try_here(partial(self.queue.finishes_within, self._poll_seconds)):
            self.call(self.drain)

    def _try_here(self, work: Callable[[], bool]) -> bool:
        return not (self.is_opengl or self._exiting) and self._worker.try_here(work)

    def _run_unless_crowded(self, work: Callable[[], object]) -> bool:
        if self._is_crowded():
            return False
        self._keep_failure(work)
        return True

    def _keep_failure(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            failure = translate(error.with_traceback(None))
            if self._failure is None or isinstance(failure, DeviceLostError):
                self._failure = failure

    def raise_failure(self) -> None:
        """Raise, once, what posted work has failed with."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def allocate(self, nbytes: int) -> Memory:
        """Make a zeroed buffer that kernels and copies can use."""
        import wgpu

        try:
            memory = Memory(self.gpu.create_buffer(size=nbytes, usage=_STORAGE))
        except wgpu.GPUError as error:
            if is_loss(error):
                raise
            # The size is within the limits, so memory has run out.
            raise OutOfMemoryError(f"wgpu cannot allocate {nbytes:,} bytes") from error
        self.owned.add(memory)
        if self.is_opengl and nbytes >= _MAY_FAIL_BYTES and not self._has_storage(memory.buffer):
            self.free(memory)
            raise OutOfMemoryError(f"OpenGL cannot allocate {nbytes:,} bytes")
        return memory

    def _has_storage(self, buffer: Any) -> bool:
        """Write and read a buffer's end. Out of memory, wgpu's OpenGL makes one that drops data."""
        mark, end = os.urandom(8), buffer.size - 8
        self.queue.write(buffer, end, mark)
        with self.readback.reading(self.readback.fetch(buffer, end, 8)) as found:
            kept = found.tobytes() == mark
        self.queue.clear(buffer, end, 8)
        return kept

    def free(self, memory: Memory) -> None:
        """Free a buffer, once the work submitted so far has ended."""
        self.owned.remove(memory)
        memory.buffer.destroy()
        memory.buffer = None

    def write(self, memory: Memory, offset: int, data: bytes | HostBytes) -> None:
        """Copy whole words from the host."""
        self._make_room()
        self.queue.write(memory.buffer, offset, data)
        self.queue.flush()

    def copy(self, dst: Memory, dst_offset: int, src: Memory, src_offset: int, nbytes: int) -> None:
        """Copy whole words from one allocation to another."""
        self._make_room()
        self.queue.copy(dst.buffer, dst_offset, src.buffer, src_offset, nbytes)

    def clear(self, memory: Memory, offset: int, nbytes: int) -> None:
        """Zero whole words."""
        self._make_room()
        self.queue.clear(memory.buffer, offset, nbytes)

    def dispatch(
        self,
        pipeline: Pipeline,
        ranges: tuple[Range, ...],
        runs: Sequence[native.Run],
        uniforms: bytes = b"",
    ) -> None:
        """Run a pipeline in one submit, with some bytes at the start of `self.uniforms`."""
        self._make_room()
        groups = pipeline.bound.get(ranges)
        if groups is None:
            if len(pipeline.bound) >= _RECENT_BINDINGS:
                self._retired.append(pipeline.bound.pop(next(iter(pipeline.bound))))
            buffers = [(memory.buffer, offset, size) for memory, offset, size in ranges]
            groups = pipeline.bound[ranges] = pipeline.bind(self.gpu, buffers)
        # A signal's handler may make this launch between another's write and its submit.
        interrupted = self._uniform_data
        try:
            self._uniform_data = uniforms
            if uniforms:
                self.queue.write(self.uniforms.buffer, 0, uniforms)
            self.queue.dispatch(pipeline.native, groups, runs)
        finally:
            self._uniform_data = interrupted
            if interrupted:
                self.queue.write(self.uniforms.buffer, 0, interrupted)

    def drain(self) -> None:
        """Wait until the device is idle."""
        self._retired.clear()
        self.queue.wait()

    def _is_crowded(self) -> bool:
        return self.queue.submits + len(self._retired) >= _SUBMITS_IN_FLIGHT

    def _make_room(self) -> None:
        """Wait for the device if many submits are in flight, since each holds memory."""
        if self._is_crowded():
            self.drain()

    def close(self) -> None:
        """Drop the device."""
        atexit.unregister(self._before_exit)
        discovery.NEVER_FINALIZED.remove(self)
        self.drain()
        self.builtins.clear()
        self.owned.clear()
        del self.scratch, self.alarm, self.readback, self.outbox, self.uniforms
        native.release(self.gpu)
        del self.gpu, self.queue  # whose callbacks wgpu may have called until now

    def _open(self) -> None:
        self.gpu = discovery.request_device(self.adapter)
        self.queue = native.Queue(self.gpu)
        self.readback = Readback(self.gpu, self.queue)
        self.outbox = Outbox(self.gpu, self.queue)
        self.scratch = self.allocate(CHUNK_BYTES)
        self.alarm = self.allocate(256)  # where a kernel says that the driver failed it
        # One launch's uniforms. A write to it is ordered after the launches submitted before.
        self.uniforms = Memory(self.gpu.create_buffer(size=1 << 20, usage="UNIFORM|COPY_DST"))
        discovery.NEVER_FINALIZED.add(self)
        atexit.register(self._before_exit)

    def _before_exit(self) -> None:
        if os.getpid() == self._process:
            self._exiting = True
            with suppress(Error, KeyboardInterrupt):
                self.call(self.drain)
