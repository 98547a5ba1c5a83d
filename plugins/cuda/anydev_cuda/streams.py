"""Streams, events and waiting.

Another library may be capturing a graph on a stream that it knows. To query that stream, or an
event recorded there, would ruin the capture, so every wait looks for one first.
"""

from __future__ import annotations

import ctypes
import numbers
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from anydev.plugin import (
    ArgumentError,
    LaunchError,
    OutOfMemoryError,
    UnsupportedError,
    hookimpl,
    wait_until,
)
from anydev_cuda import errors
from anydev_cuda.driver import Device, call, cu

_LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2
_LOWEST_ADDRESS = 0x10000
_QUICK_POLLS = 1000
_CAPTURING = (
    "another library is capturing a CUDA graph on this stream, so nothing can wait for its work. "
    "Wait before the capture begins, or after it ends."
)


class Stream:
    """A `CUstream`. `int()` of it is the handle, as DLPack and the C launcher take it.

    Attributes:
        exposed: Another library knows it, and so may capture it.
        owner: A borrowed stream's object. Holding it keeps its library from destroying the stream.
    """

    __slots__ = ("destroyed", "exposed", "handle", "native", "owner")

    def __init__(self, handle: int, owner: Any = None) -> None:
        self.handle = handle
        self.native = cu.CUstream(handle)
        self.owner = owner
        self.exposed = owner is not None
        self.destroyed = False

    def __int__(self) -> int:
        return self.handle


@dataclass(slots=True)
class DeferredEvent:
    """An event on a stream that was being captured. It is recorded once the capture has ended.

    Attributes:
        stream: The stream to record it on.
        timed: As `anydev_event_record` was told.
        in_capture: For a user's event, a second one inside the capture, for streams to wait on.
        native: The `CUevent`, once it is recorded.
    """

    stream: Stream
    timed: bool
    in_capture: Any
    native: Any = None

    def __int__(self) -> int:
        return 0  # so that the C launcher never records it again


def is_captured(stream: Stream) -> bool:
    """Tell, in the current context, whether work queued on a stream would reach a capture."""
    if not stream.exposed:
        return False
    status, state = cu.cuStreamIsCapturing(stream.native)
    # The legacy stream waits for every blocking one, so their captures are its own too.
    return bool(status == errors.CAPTURE_IMPLICIT if status else state)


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
            return handle  # from the core, which uses it on that one thread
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
    stream.destroyed = True
    if stream.owner is None:
        device.call(cu.cuStreamDestroy, stream.native)
    stream.owner = None


@hookimpl
def anydev_stream_captured(device: Device, stream: Stream) -> bool:
    with device:
        return is_captured(stream)


@hookimpl
def anydev_stream_id(device: Device, stream: Stream) -> int:
    with device:
        return 0 if is_captured(stream) else int(call(cu.cuStreamGetId, stream.native))


@hookimpl
def anydev_sync(device: Device, stream: Stream) -> None:
    with device:
        if device.prints and not is_captured(stream):
            _wait_for_new_event(stream, flush=True)
        elif stream.exposed or cu.cuStreamQuery(stream.native)[0]:  # it is often idle
            drain(stream)


def drain(stream: Stream) -> None:
    """Wait, in the current context, for the work now queued, in a way that Ctrl-C interrupts."""
    if is_captured(stream):
        raise UnsupportedError(_CAPTURING)
    for _ in range(_QUICK_POLLS):
        if _is_done(cu.cuStreamQuery, stream.native):
            return
    # A stream that other threads keep feeding may never be idle, so mark its present end.
    _wait_for_new_event(stream)


@hookimpl
def anydev_sync_foreign(device: Device) -> None:
    with device:
        # A free waits for every stream. cuCtxSynchronize and cuCtxRecordEvent would ruin a capture,
        # and no call tells whether there is one.
        try:
            call(cu.cuMemFree, call(cu.cuMemAlloc, 1))
        except OutOfMemoryError:
            call(cu.cuMemFreeHost, call(cu.cuMemHostAlloc, 1, 0))


def _wait(event: Any, flush: bool) -> None:
    wait_until(lambda: _is_done(cu.cuEventQuery, event))
    if flush:
        # The driver fetches what kernels printed in a blocking wait, and never in a query.
        call(cu.cuEventSynchronize, event)
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def _wait_for_new_event(stream: Stream, flush: bool = False) -> None:
    event = _record(stream, timed=False)
    try:
        _wait(event, flush)
    finally:
        cu.cuEventDestroy(event)


def _is_done(query: Callable[[Any], Any], handle: Any) -> bool:
    (status,) = query(handle)
    if status and status != errors.NOT_READY:
        raise errors.translate(status, query.__name__, LaunchError)
    return not status


def _record(stream: Stream, timed: bool) -> Any:
    flags = 0 if timed else int(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
    event = call(cu.cuEventCreate, flags)
    try:
        call(cu.cuEventRecord, event, stream.native)
    except BaseException:
        cu.cuEventDestroy(event)
        raise
    return event


@hookimpl
def anydev_event_record(device: Device, stream: Stream, timed: bool) -> Any:
    with device:
        if is_captured(stream):
            joins = timed and stream.handle != _LEGACY_STREAM
            return DeferredEvent(stream, timed, _record(stream, timed) if joins else None)
        event = _record(stream, timed)
        # Another thread may have begun a capture meanwhile.
        return DeferredEvent(stream, timed, event) if is_captured(stream) else event


def _native_event(event: Any) -> Any:
    """Return an event's `CUevent`, or None while its stream is being captured."""
    if not isinstance(event, DeferredEvent):
        return event
    if event.native is None:
        stream = event.stream
        if stream.destroyed:  # so it was idle, and an event never recorded counts as done
            event.native = call(cu.cuEventCreate, 0)
        elif not is_captured(stream):
            event.native = _record(stream, event.timed)
    return event.native


@hookimpl
def anydev_event_done(device: Device, event: Any) -> bool:
    with device:
        native = _native_event(event)
        return native is not None and _is_done(cu.cuEventQuery, native)


@hookimpl
def anydev_event_sync(device: Device, event: Any) -> None:
    with device:
        if (native := _native_event(event)) is None:
            raise UnsupportedError(_CAPTURING)
        _wait(native, device.prints)


@hookimpl
def anydev_event_wait(device: Device, stream: Stream, event: Any) -> None:
    with device:
        if (native := _native_event(event)) is None:
            if event.stream.handle == stream.handle:
                return
            if event.in_capture is None or not event.timed:
                raise UnsupportedError(_CAPTURING)
            call(cu.cuStreamWaitEvent, stream.native, event.in_capture, 0)
        elif is_captured(stream):  # a capture may not depend on work outside it
            _wait(native, False)
        else:
            call(cu.cuStreamWaitEvent, stream.native, native, 0)


@hookimpl
def anydev_event_elapsed(device: Device, start: Any, end: Any) -> float:
    with device:
        return float(call(cu.cuEventElapsedTime, _native_event(start), _native_event(end))) / 1000


@hookimpl
def anydev_event_destroy(device: Device, event: Any) -> None:
    natives = (event.in_capture, event.native) if isinstance(event, DeferredEvent) else (event,)
    with device:
        for native in natives:
            if native is not None:
                call(cu.cuEventDestroy, native)
