"""Calls wgpu-native itself, where wgpu-py has no call or too slow a one.

This is the only file that knows wgpu-py's insides, which its pinned version keeps as they are.
"""

# ruff: noqa: SLF001
from __future__ import annotations

import functools
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from anydev.plugin import HostBytes

Run = tuple[tuple[int, int, int], bytes]
"""One dispatch: its grid, and its immediates if it has any."""

_MAP_READ, _MAP_WRITE = 1, 2


@functools.cache
def _api() -> Any:
    from wgpu.backends.wgpu_native import _api

    return _api


def trusted_module(gpu: Any, text: str, bounds_checks: bool) -> Any:
    """Make a `GPUShaderModule` of WGSL, without the counter that wgpu adds to each loop."""
    api = _api()
    ffi, lib, data = api.ffi, api.lib, text.encode()
    code = ffi.from_buffer(data)
    source = ffi.new("WGPUShaderSourceWGSL *", {"code": (code, len(data))})
    source.chain.sType = lib.WGPUSType_ShaderSourceWGSL
    descriptor = ffi.new("WGPUShaderModuleDescriptor *")
    descriptor.nextInChain = ffi.addressof(source, "chain")
    checks = 1 if bounds_checks else 0  # WGPUShaderRuntimeChecks_BoundsChecks, or _None
    module = api.libf.wgpuDeviceCreateShaderModuleTrusted(gpu._internal, descriptor, checks)
    return api.GPUShaderModule("", module, gpu)


def release(gpu: Any) -> None:
    """End a `GPUDevice` now.

    It refers to itself, so it would keep its memory and its threads until the collector ran, on
    any thread. Its `destroy` leaves the memory too.
    """
    gpu._release()


class _Callback:
    """A C callback that keeps the arguments of its latest call.

    It runs no bytecode, since cffi would swallow a `KeyboardInterrupt` that was raised in it.
    """

    def __init__(self, takes_it: Any) -> None:
        ffi, lib = _api().ffi, _api().lib
        self.latest = BaseException()  # whose `__init__`, written in C, sets `args`
        fields = dict(ffi.typeof(takes_it).args[-1].fields)
        self._pointer = fields["userdata1"].type
        self._function = ffi.callback(fields["callback"].type, self.latest.__init__)  # type: ignore[misc]
        self._fixed = ffi.NULL, lib.WGPUCallbackMode_AllowProcessEvents, self._function
        self._cast, self._requests = ffi.cast, 0

    def request(self) -> tuple[Any, ...]:
        """Make the record that a function takes, with a token that tells this call from others."""
        self._requests += 1
        return *self._fixed, self._cast(self._pointer, self._requests)

    def status(self, request: tuple[Any, ...]) -> int | None:
        """Return the status that a request has been answered with, if it has."""
        args = self.latest.args
        return args[0] if args and args[2] == request[-1] else None


class Queue:
    """Submits commands to a `GPUDevice`, one at a time, and waits for them.

    wgpu-py's own calls take twice as long, and wait through a second thread. The first of each also
    takes tens of milliseconds, to parse C types, so nothing here names a type.

    An encoder reports all its errors as it finishes. A failed submit would end the process.

    Attributes:
        submits: How many there have been since the device was last seen idle.
    """

    def __init__(self, gpu: Any) -> None:
        api = _api()
        self._ffi, self._lib, self._null = api.ffi, api.lib, api.ffi.NULL
        self._checked = api.libf  # the same functions, which raise wgpu's errors
        self._gpu, self._device, self._queue = gpu, gpu._internal, gpu.queue._internal
        self._work_done = _Callback(api.lib.wgpuQueueOnSubmittedWorkDone)
        self._map_done = _Callback(api.lib.wgpuBufferMapAsync)
        self.submits = 0

    def write(self, buffer: Any, offset: int, data: bytes | HostBytes) -> None:
        """Copy whole words to a buffer, ahead of the next submit."""
        source = self._ffi.from_buffer(data)
        self._checked.wgpuQueueWriteBuffer(self._queue, buffer._internal, offset, source, len(data))

    def flush(self) -> None:
        """Submit the writes alone."""
        self._submit(lambda encoder: None)

    def copy(self, dst: Any, dst_offset: int, src: Any, src_offset: int, nbytes: int) -> int:
        """Copy whole words between two buffers, and return the submit's number."""
        sides = src._internal, src_offset, dst._internal, dst_offset
        return self._submit(self._lib.wgpuCommandEncoderCopyBufferToBuffer, *sides, nbytes)

    def clear(self, buffer: Any, offset: int, nbytes: int) -> None:
        """Zero whole words."""
        self._submit(self._lib.wgpuCommandEncoderClearBuffer, buffer._internal, offset, nbytes)

    def dispatch(self, pipeline: Any, groups: Sequence[Any], runs: Sequence[Run]) -> None:
        """Run a `GPUComputePipeline` some times. A GPU idles for longer between two submits."""
        self._submit(self._record_dispatch, pipeline, groups, runs)

    def finishes_within(self, seconds: float) -> bool:
        """Poll for a short while, and tell whether all that was submitted has ended."""
        if self._is_destroyed():
            return False
        # A poll that does not wait returns true even while work is running.
        request, end = self._work_done.request(), time.perf_counter() + seconds
        poll, status = self._lib.wgpuDevicePoll, self._work_done.status
        self._lib.wgpuQueueOnSubmittedWorkDone(self._queue, request)
        while True:
            poll(self._device, False, self._null)
            if status(request) == self._lib.WGPUQueueWorkDoneStatus_Success:
                self.submits = 0
                return True
            if time.perf_counter() >= end:
                return False

    def wait(self) -> None:
        """Wait until all that was submitted has ended."""
        submits, self.submits = self.submits, 0
        if not self._is_destroyed():
            self._checked.wgpuDevicePoll(self._device, True, self._null)
        elif submits:
            self._gpu.create_buffer(size=4, usage="COPY_DST")  # only this reports the loss as one

    @contextmanager
    def mapped(self, buffer: Any, nbytes: int, write: bool, after: int) -> Iterator[HostBytes]:
        """Wait for a buffer's last submit, if `after` is not 0, and show its first bytes."""
        lib, handle, request = self._checked, buffer._internal, self._map_done.request()
        lib.wgpuBufferMapAsync(handle, _MAP_WRITE if write else _MAP_READ, 0, nbytes, request)
        lib.wgpuDevicePoll(self._device, bool(after), [after] if after else self._null)
        while (status := self._map_done.status(request)) is None:
            lib.wgpuDevicePoll(self._device, True, self._null)
        if status != self._lib.WGPUMapAsyncStatus_Success:
            raise RuntimeError(f"a staging buffer could not be mapped (status {status})")
        try:
            address = lib.wgpuBufferGetMappedRange(handle, 0, nbytes)
            yield np.frombuffer(self._ffi.buffer(address, nbytes), np.uint8)
        finally:
            lib.wgpuBufferUnmap(handle)

    def _is_destroyed(self) -> bool:
        return self._gpu._poller is None

    def _submit(self, record: Any, *args: object) -> int:
        lib = self._lib
        encoder = self._checked.wgpuDeviceCreateCommandEncoder(self._device, self._null)
        try:
            record(encoder, *args)
            commands = self._checked.wgpuCommandEncoderFinish(encoder, self._null)
        finally:
            lib.wgpuCommandEncoderRelease(encoder)
        self.submits += 1
        try:
            return lib.wgpuQueueSubmitForIndex(self._queue, 1, [commands])  # type: ignore[no-any-return]
        finally:
            lib.wgpuCommandBufferRelease(commands)

    def _record_dispatch(
        self, encoder: Any, pipeline: Any, groups: Sequence[Any], runs: Sequence[Run]
    ) -> None:
        lib, null = self._lib, self._null
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder, null)
        try:
            lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
            for index, group in enumerate(groups):
                lib.wgpuComputePassEncoderSetBindGroup(compute, index, group._internal, 0, null)
            for grid, immediates in runs:
                if immediates:
                    lib.wgpuComputePassEncoderSetImmediates(compute, 0, immediates, len(immediates))
                lib.wgpuComputePassEncoderDispatchWorkgroups(compute, *grid)
            lib.wgpuComputePassEncoderEnd(compute)
        finally:
            lib.wgpuComputePassEncoderRelease(compute)
