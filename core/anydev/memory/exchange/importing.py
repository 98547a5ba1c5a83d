"""Borrows another library's memory through DLPack."""

from __future__ import annotations

from typing import Any

from anydev.errors import ExchangeError
from anydev.memory import allocation
from anydev.memory.exchange import dlpack, libraries
from anydev.memory.view import View
from anydev.registry import discovery
from anydev.runtime.context import Context
from anydev.runtime.lifetime import GuestQueue, Lease, Queue
from anydev.targets import routing
from anydev.targets.adapter import Adapter

# Pinned host memory is still the CPU's, and managed memory is its CUDA device's.
_SAME_AS = {3: 1, 11: 1, 13: 2}
_REFUSALS = (BufferError, RuntimeError, ValueError)


def _unshareable(array: Any, reason: object) -> ExchangeError:
    return ExchangeError(f"the {type(array).__name__} cannot be shared: {reason}")


def _place(array: Any) -> tuple[int, int]:
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise ExchangeError(f"a {type(array).__name__} does not offer DLPack")
    try:
        kind, index = map(int, array.__dlpack_device__())
    except _REFUSALS as error:
        raise _unshareable(array, error) from error
    kind = _SAME_AS.get(kind, kind)
    return dlpack.CPU if kind == dlpack.CPU[0] else (kind, index)


def _place_if_any(array: Any) -> tuple[int, int] | None:
    try:
        return _place(array) if hasattr(array, "__dlpack__") else None
    except ExchangeError:
        return None


def is_at(array: Any, place: tuple[int, int] | None) -> bool:
    """Tell whether something is an array on a DLPack device."""
    return place is not None and _place_if_any(array) == place


def is_on_gpu(array: Any) -> bool:
    """Tell whether something is an array outside the host's memory."""
    return _place_if_any(array) not in (None, dlpack.CPU)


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
    view = _import(array, context, context.default_queue)
    if (context.info.dlpack or dlpack.CPU)[0] in dlpack.DEFAULT_STREAMS:
        view.lease.resource.mark_used(context.default_queue)
        view.lease.resource.order_all_streams_after()
    return view


def borrow(array: Any, context: Context, queue: Queue) -> View:
    """Import an array for work on one stream, whether or not it requires a gradient."""
    detach = libraries.of(array).detach
    view = _import(array if detach is None else detach(array), context, queue)
    if isinstance(queue, GuestQueue):
        # Its library reuses memory in the order of this very stream, so the work need not hold it.
        return View(view.layout, Lease(view.lease.resource, []))
    return view


def _import(array: Any, context: Context, queue: Queue) -> View:
    place = _place(array)
    context.guard.refuse_capture("importing an array")
    if place != context.info.dlpack:
        raise ExchangeError(
            f"the array is on DLPack device {place}, which {context.target} cannot reach. "
            "Copy it there first."
        )
    library, request = libraries.of(array), {}
    for has_flaw, remedy in library.flaws.items():
        if has_flaw(array):
            raise _unshareable(array, remedy)
    if (default := dlpack.DEFAULT_STREAMS.get(place[0])) is not None:
        stream = int(queue.handle) or default
        in_order = library.current_stream and (library.current_stream(*place) or default) == stream
        request["stream"] = dlpack.NO_SYNC if in_order else stream
    try:
        try:
            capsule = array.__dlpack__(max_version=dlpack.VERSION, **request)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(**request)
    except _REFUSALS as error:
        raise _unshareable(array, error) from error
    managed = dlpack.contents(capsule)
    if managed.major != dlpack.VERSION[0]:
        raise ExchangeError(f"the array speaks DLPack {managed.major}, and anydev only DLPack 1")
    tensor = managed.tensor
    dtype, axes = dlpack.dtype_of(tensor.code, tensor.bits, tensor.lanes), range(tensor.ndim)
    shape = tuple(tensor.shape[axis] for axis in axes)
    strides = tuple(tensor.strides[i] * dtype.itemsize for i in axes) if tensor.strides else None
    if not tensor.data and 0 not in shape:
        raise _unshareable(array, "it has no memory of its own")
    address, readonly = (tensor.data or 0) + tensor.byte_offset, managed.flags & dlpack.READ_ONLY
    # Until here a failure leaves the capsule unconsumed, and its own destructor cleans up.
    view = allocation.wrap(context, address, shape, dtype, None, strides, bool(readonly))
    view.lease.resource.owner = dlpack.Consumed(capsule, managed)
    return view
