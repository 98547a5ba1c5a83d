"""Borrows another library's memory through DLPack."""

from __future__ import annotations

from typing import Any

from anydev.errors import ExchangeError
from anydev.memory import allocation
from anydev.memory.exchange import dlpack
from anydev.memory.view import View
from anydev.registry import discovery
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Queue
from anydev.targets import routing
from anydev.targets.adapter import Adapter

# Pinned host memory is still the CPU's, and managed memory is its CUDA device's.
_SAME_AS = {3: 1, 11: 1, 13: 2}


def _place(array: Any) -> tuple[int, int]:
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise ExchangeError(f"a {type(array).__name__} does not offer DLPack")
    kind, index = map(int, array.__dlpack_device__())
    kind = _SAME_AS.get(kind, kind)
    return dlpack.CPU if kind == dlpack.CPU[0] else (kind, index)


def adapter_of(array: Any) -> Adapter:
    """Find the device that holds an array."""
    place = _place(array)
    # Backends already in use come first, so that no driver starts needlessly.
    for api in sorted(discovery.installed(), key=lambda api: not discovery.is_loaded(api)):
        for adapter in routing.matching(api):
            if adapter.info.dlpack == place:
                return adapter
    raise ExchangeError(
        f"no installed backend has the DLPack device {place}. `anydev devices` says why."
    )


def adopt(array: Any, context: Context) -> View:
    """Import an array for work on any stream."""
    view = borrow(array, context, context.default_queue)
    if (context.info.dlpack or dlpack.CPU)[0] in dlpack.DEFAULT_STREAMS:
        view.lease.resource.mark_used(context.default_queue)
        view.lease.resource.order_all_streams_after()
    return view


def borrow(array: Any, context: Context, queue: Queue) -> View:
    """Import an array for work on one stream."""
    place = _place(array)
    context.guard.refuse_capture("importing an array")
    if place != context.info.dlpack:
        raise ExchangeError(
            f"the array is on DLPack device {place}, which {context.target} cannot reach. "
            "Copy it there first."
        )
    default = dlpack.DEFAULT_STREAMS.get(place[0])
    request = {} if default is None else {"stream": int(queue.handle) or default}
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
    view = allocation.wrap(context, address, shape, dtype, None, strides, bool(readonly))
    view.lease.resource.owner = dlpack.Consumed(capsule, managed)
    return view
