"""An open device, and the calls into wgpu that all the hooks share."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from anydev.plugin import DeviceLostError, Error, OutOfMemoryError
from anydev_wgpu import discovery, features, native
from anydev_wgpu.errors import is_loss, translate
from anydev_wgpu.pipelines import Pipeline
from anydev_wgpu.worker import Job, Worker

_T = TypeVar("_T")

SCRATCH_BYTES = 8 << 20
_STORAGE = "STORAGE|COPY_SRC|COPY_DST"
_SUBMITS_IN_FLIGHT = 256
_RECENT_BINDINGS = 16
_EXIT_SECONDS = 5
_MAY_FAIL_BYTES = 1 << 20


class Memory:
    """An allocation. Only the worker touches `buffer`, and it drops it when the memory is freed."""

    def __init__(self, buffer: Any) -> None:
        self.buffer = buffer
        self.nbytes: int = buffer.size


Range = tuple[Memory, int, int]
"""What a binding covers: an allocation, an offset and a length."""


class Device:
    """A `GPUDevice` and its one queue. Only the worker may call the methods from `allocate` on."""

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
        self._submits = 0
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

    def post(self, work: Callable[[], object]) -> None:
        """Queue `work`. If it fails, the next `raise_failure` raises its error."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                failure = translate(error.with_traceback(None))
                if self._failure is None or isinstance(failure, DeviceLostError):
                    self._failure = failure

        self.start(guarded)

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
        self.gpu.queue.write_buffer(buffer, end, mark)
        with self.commands() as encoder:
            encoder.copy_buffer_to_buffer(buffer, end, self.readback, 0, 8)
            encoder.clear_buffer(buffer, end, 8)
        self.readback.map_sync("READ", 0, 8)
        try:
            return bytes(self.readback.read_mapped()) == mark
        finally:
            self.readback.unmap()

    def free(self, memory: Memory) -> None:
        """Free a buffer, once the work submitted so far has ended."""
        self.owned.remove(memory)
        memory.buffer.destroy()
        memory.buffer = None

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """Yield a command encoder, and submit what it recorded."""
        encoder = self.gpu.create_command_encoder()
        yield encoder
        self.gpu.queue.submit([encoder.finish()])
        self._submits += 1
        if self._submits >= _SUBMITS_IN_FLIGHT:
            self.drain()

    def write(self, memory: Memory, offset: int, data: Any) -> None:
        """Copy whole words from the host."""
        with self.commands():
            self.gpu.queue.write_buffer(memory.buffer, offset, data)

    def dispatch(
        self,
        pipeline: Pipeline,
        ranges: tuple[Range, ...],
        grid: tuple[int, int, int],
        uniforms: bytes,
        immediates: bytes = b"",
    ) -> None:
        """Run a pipeline once, after putting some bytes at the start of `self.uniforms`."""
        groups = pipeline.bound.get(ranges)
        if groups is None:
            if len(pipeline.bound) >= _RECENT_BINDINGS:
                del pipeline.bound[next(iter(pipeline.bound))]
            buffers = [(memory.buffer, offset, size) for memory, offset, size in ranges]
            groups = pipeline.bound[ranges] = pipeline.bind(self.gpu, buffers)
        if uniforms:
            self.gpu.queue.write_buffer(self.uniforms.buffer, 0, uniforms)
        with self.commands() as encoder:
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(pipeline.native)
            for index, group in enumerate(groups):
                compute.set_bind_group(index, group)
            if immediates:
                compute.set_immediates(0, immediates, 0, len(immediates))
            compute.dispatch_workgroups(*grid)
            compute.end()

    def drain(self) -> None:
        """Wait until the device is idle."""
        if self._submits:
            self._submits = 0
            try:
                self.gpu.queue.on_submitted_work_done_sync()
            except Exception:
                self.gpu.create_buffer(size=4, usage="COPY_DST")  # only this reports a loss as one
                raise

    def close(self) -> None:
        """Drop the device."""
        atexit.unregister(self._before_exit)
        discovery.NEVER_FINALIZED.remove(self)
        self.drain()
        self.builtins.clear()
        self.owned.clear()
        del self.scratch, self.readback, self.uniforms
        native.release(self.gpu)
        del self.gpu

    def _open(self) -> None:
        self.gpu = discovery.request_device(self.adapter)
        self.readback = self.gpu.create_buffer(size=SCRATCH_BYTES, usage="MAP_READ|COPY_DST")
        self.scratch = self.allocate(SCRATCH_BYTES)
        # One launch's uniforms. A write to it is ordered after the launches submitted before.
        self.uniforms = Memory(self.gpu.create_buffer(size=1 << 20, usage="UNIFORM|COPY_DST"))
        discovery.NEVER_FINALIZED.add(self)
        atexit.register(self._before_exit)

    def _before_exit(self) -> None:
        if os.getpid() == self._process:
            self._exiting = True
            with suppress(Error, KeyboardInterrupt):
                self.call(self.drain)
