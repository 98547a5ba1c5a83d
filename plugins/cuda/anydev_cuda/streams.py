"""Streams, events and waiting."""

from __future__ import annotations

import ctypes
import numbers
import sys
from collections.abc import Callable
from typing import Any

from anydev.plugin import ArgumentError, LaunchError, Probe, hookimpl, wait_until
from anydev_cuda import errors
from anydev_cuda.driver import Device, call, cu

_LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2
_LOWEST_ADDRESS = 0x10000
_QUICK_POLLS = 1000


class Stream:
    """A `CUstream`. `int()` of it is the handle, as DLPack and the native launcher take it."""

    __slots__ = ("handle", "lender", "native")

    def __init__(self, handle: int, lender: Any = None) -> None:
        self.handle = handle
        self.native = cu.CUstream(handle)
        # Holding a borrowed stream's object keeps its library from destroying it.
        self.lender = lender

    def __int__(self) -> int:
        return self.handle


@hookimpl
def anydev_stream_create(device: Device, native: Any) -> Stream:
    if native is None:
        flags = int(cu.CUstream_flags.CU_STREAM_NON_BLOCKING)
        return Stream(int(device.call(cu.cuStreamCreate, flags)))
    stream = Stream(foreign_handle(native), native)
    context = device.call(cu.cuStreamGetCtx, stream.native, error=ArgumentError)
    if int(context) != int(device.context):
        raise ArgumentError(
            f"{native!r} belongs to another GPU or CUDA context. Borrow a stream of this GPU's "
            "primary context, which is what PyTorch and CuPy use."
        )
    return stream


def foreign_handle(native: Any) -> int:
    """Return the `CUstream` in another library's stream object, or raise `ArgumentError`."""
    if hasattr(native, "__cuda_stream__"):
        found = native.__cuda_stream__
        handle = (found() if callable(found) else found)[1]
    elif isinstance(native, cu.CUstream):
        handle = int(native)
    else:
        handle = getattr(native, "cuda_stream", getattr(native, "ptr", native))
    if isinstance(handle, bool) or not isinstance(handle, numbers.Integral):
        raise ArgumentError(
            f"a {type(native).__name__} is not a CUDA stream. Pass a PyTorch or CuPy stream, an "
            "object with __cuda_stream__, or a CUstream handle as an int."
        )
    handle = int(handle)
    if handle == _PER_THREAD_STREAM:
        if isinstance(native, int):
            return handle  # from a DLPack consumer, for one wait on its own thread
        raise ArgumentError(
            "CUDA's per-thread default stream cannot be borrowed, since it is another stream on "
            "each thread. Create a stream and pass that."
        )
    if handle in (0, _LEGACY_STREAM):
        return _LEGACY_STREAM  # DLPack forbids 0 as ambiguous.
    if not _LOWEST_ADDRESS <= handle < 2**63:
        raise ArgumentError(f"{handle} is not a CUstream handle, nor 0 for the default stream")
    return int(handle)


@hookimpl
def anydev_stream_destroy(device: Device, stream: Stream) -> None:
    if stream.lender is None:
        device.call(cu.cuStreamDestroy, stream.native)
    stream.lender = None


@hookimpl
def anydev_sync(device: Device, probe: Probe, stream: Stream) -> None:
    if device.prints:
        with device:
            _wait_once(_record(stream, timed=False), flush=True)
    # A stream that we made needs no current context for a query, and is often idle.
    elif stream.lender is not None or cu.cuStreamQuery(stream.native)[0]:
        with device:
            drain(stream)


def drain(stream: Stream) -> None:
    """Wait, in the current context, for the work now queued. Unlike the driver, heed Ctrl-C."""
    for _ in range(_QUICK_POLLS):
        if _ended(cu.cuStreamQuery, stream.native):
            return
    # A stream that other threads keep feeding may never be idle, so mark its present end.
    _wait_once(_record(stream, timed=False))


@hookimpl
def anydev_sync_foreign(device: Device) -> None:
    with device:
        # This stands for the work of every stream, and unlike cuCtxSynchronize it can be polled.
        _wait_once(_new_event(False, lambda it: call(cu.cuCtxRecordEvent, device.context, it)))


def _wait(event: Any, flush: bool) -> None:
    wait_until(lambda: _ended(cu.cuEventQuery, event))
    if flush:
        # The driver fetches what kernels printed in a blocking wait, and never in a query.
        call(cu.cuEventSynchronize, event)
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def _wait_once(event: Any, flush: bool = False) -> None:
    try:
        _wait(event, flush)
    finally:
        cu.cuEventDestroy(event)


def _ended(query: Callable[[Any], Any], handle: Any) -> bool:
    (status,) = query(handle)
    if status and status != errors.NOT_READY:
        raise errors.translate(status, query.__name__, LaunchError)
    return not status


def _record(stream: Stream, timed: bool) -> Any:
    return _new_event(timed, lambda event: call(cu.cuEventRecord, event, stream.native))


def _new_event(timed: bool, record: Callable[[Any], object]) -> Any:
    flags = 0 if timed else int(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
    event = call(cu.cuEventCreate, flags)
    try:
        record(event)
    except BaseException:
        cu.cuEventDestroy(event)
        raise
    return event


@hookimpl
def anydev_event_record(device: Device, stream: Stream, timed: bool) -> Any:
    with device:
        return _record(stream, timed)


@hookimpl
def anydev_event_done(device: Device, event: Any) -> bool:
    with device:
        return _ended(cu.cuEventQuery, event)


@hookimpl
def anydev_event_sync(device: Device, event: Any) -> None:
    with device:
        _wait(event, device.prints)


@hookimpl
def anydev_event_wait(device: Device, stream: Stream, event: Any) -> None:
    device.call(cu.cuStreamWaitEvent, stream.native, event, 0)


@hookimpl
def anydev_event_elapsed(device: Device, start: Any, end: Any) -> float:
    return float(device.call(cu.cuEventElapsedTime, start, end)) / 1000


@hookimpl
def anydev_event_destroy(device: Device, event: Any) -> None:
    device.call(cu.cuEventDestroy, event)
