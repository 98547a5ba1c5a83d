"""Borrowing another library's memory through DLPack."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anydev import registry, routing
from anydev.errors import ExchangeError
from anydev.memory import allocation, dlpack
from anydev.memory.buffer import Buffer

if TYPE_CHECKING:
    from anydev.hardware import Device
    from anydev.stream import Stream
    from anydev.target import Target

# Pinned host memory is still the CPU's, and managed memory is its CUDA device's.
_SAME_AS = {3: 1, 11: 1, 13: 2}


def _place(array: Any) -> tuple[int, int]:
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise ExchangeError(f"a {type(array).__name__} does not offer DLPack")
    kind, index = map(int, array.__dlpack_device__())
    kind = _SAME_AS.get(kind, kind)
    return dlpack.CPU if kind == dlpack.CPU[0] else (kind, index)


def _find(place: tuple[int, int]) -> Device:
    # Backends already in use come first, so that no driver starts needlessly.
    for api in sorted(registry.installed(), key=lambda api: not registry.is_loaded(api)):
        for dev in routing.devices(api):
            if dev._info.dlpack == place:
                return dev
    raise ExchangeError(
        f"no installed backend has the DLPack device {place}. `anydev devices` says why."
    )


def from_dlpack(array: Any, device: Device | Target | str | None = None) -> Buffer:
    """Return a buffer that shares another library's array, ordered after the work queued on it.

    `device` chooses among devices that see the same memory, such as `host` and `host-debug`.
    """
    if isinstance(array, Buffer) and device in (None, array.device):
        return array.view()
    chosen = _find(_place(array)) if device is None else routing.device(device)
    buffer = borrow(array, chosen.default_stream)
    claim = buffer._live().claim
    if (chosen._info.dlpack or dlpack.CPU)[0] in dlpack.DEFAULT_STREAMS:
        claim.stamp(chosen.default_stream._queue)
        claim.publish()
    return buffer


def borrow(array: Any, stream: Stream) -> Buffer:
    """Import an array for work on a stream."""
    context, place = stream._context, _place(array)
    context.refuse_capture("importing an array")
    if place != context.info.dlpack:
        raise ExchangeError(
            f"the array is on DLPack device {place}, which {context.device.target} cannot reach. "
            "Copy it there first."
        )
    default = dlpack.DEFAULT_STREAMS.get(place[0])
    request = {} if default is None else {"stream": int(stream._queue.handle) or default}
    try:
        try:
            capsule = array.__dlpack__(max_version=dlpack.VERSION, **request)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(**request)
    except (BufferError, RuntimeError) as error:
        raise ExchangeError(f"the {type(array).__name__} cannot be shared: {error}") from error
    managed = dlpack.contents(capsule)
    if managed.major != dlpack.VERSION[0]:
        raise ExchangeError(f"the array speaks DLPack {managed.major}, and anydev only DLPack 1")
    tensor = managed.tensor
    dtype, axes = dlpack.dtype_of(tensor), range(tensor.ndim)
    shape = tuple(tensor.shape[axis] for axis in axes)
    strides = tuple(tensor.strides[i] * dtype.itemsize for i in axes) if tensor.strides else None
    address, readonly = (tensor.data or 0) + tensor.byte_offset, managed.flags & dlpack.READ_ONLY
    # Until here a failure leaves the capsule unconsumed, and its own destructor cleans up.
    buffer = allocation.wrap(context, address, shape, dtype, None, strides, bool(readonly))
    buffer._live().claim.owner = dlpack.Consumed(capsule, managed)
    return buffer
