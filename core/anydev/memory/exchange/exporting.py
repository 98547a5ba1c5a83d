"""Lends device memory to another library."""

from __future__ import annotations

from typing import Any

import numpy as np

from anydev.errors import ExchangeError
from anydev.memory import allocation, copying, transfers
from anydev.memory.exchange import dlpack
from anydev.memory.layout import Layout
from anydev.memory.view import View
from anydev.plugin.commands import ArrayLayout
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Resource
from anydev.runtime.submission import Work
from anydev.runtime.tracker import Export

_NO_SYNC = -1


def dlpack_device(layout: Layout) -> tuple[int, int]:
    """Return the DLPack device of an array that can be shared."""
    place = layout.context.info.dlpack
    if place is None or layout.pitch:
        what = (
            "a texture" if place else f"the memory of the {layout.context.adapter.backend} backend"
        )
        raise ExchangeError(f"DLPack cannot share {what}. Copy it with .numpy() or .to().")
    return place


def _lend(view: View) -> tuple[Export, Resource, int]:
    layout, context = view.layout, view.layout.context
    context.guard.refuse_capture("sharing a buffer")
    resource = view.lease.prepare_for(context.default_queue)
    resource.shared = True
    address = view.start() if layout.nbytes else 0
    return Export(context.tracker, view.lease, None), resource, address


def _copied(view: View) -> View:
    layout = view.layout
    copy = allocation.allocate(layout.context, layout.shape, layout.dtype, layout.scope)
    with Work(layout.context, layout.context.default_queue) as work:
        copying.within(work, copy, view)
    return copy


def _order(context: Context, resource: Resource, stream: Any) -> None:
    """Make the consumer's stream, or else the caller, wait for the work on a resource."""
    default = dlpack.DEFAULT_STREAMS.get((context.info.dlpack or dlpack.CPU)[0])
    if default == 0 and stream in (1, 2):
        raise ExchangeError(f"DLPack has no stream {stream} on ROCm, where the default one is 0")
    if stream == _NO_SYNC or not resource.uses():
        return
    if default is None:
        return resource.wait()
    consumer = context.tracker.open_queue(stream or default)
    for queue, epoch in resource.uses():
        consumer.queue.follow(queue.fence(epoch))
    consumer.queue.used = 0  # so that we never touch the consumer's stream again


def capsule(
    view: View,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Implement `__dlpack__`.

    NumPy makes the capsule, for an array that only points at the memory, and we then correct its
    device and type. So the deleter is NumPy's, which is safe on any thread and at exit.
    """
    layout = view.layout
    code = dlpack.type_code(layout.dtype)
    carrier = np.dtype("c16" if layout.dtype.itemsize == 16 else f"u{layout.dtype.itemsize}")
    place = None if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    if place == dlpack.CPU != layout.context.info.dlpack and copy is not False:
        array = transfers.to_array(view).view(carrier)
    elif place not in (None, own := dlpack_device(layout)):
        raise ExchangeError(f"the buffer is on DLPack device {own}, not {place}")
    else:
        place, view = own, _copied(view) if copy else view
        export, resource, address = _lend(view)
        _order(layout.context, resource, stream)
        export.__array_interface__ = {
            "version": 3,
            "data": (address or np.empty(1).ctypes.data, view.layout.readonly),
            "shape": layout.shape,
            "strides": view.layout.strides,
            "typestr": carrier.str,
        }
        array = np.asarray(export)
    try:
        made = array.__dlpack__(max_version=max_version)
    except BufferError as error:
        raise ExchangeError(f"DLPack cannot share this buffer: {error}") from error
    tensor = dlpack.contents(made).tensor
    tensor.device_type, tensor.device_id = place
    tensor.code = code
    if not layout.nbytes and place != dlpack.CPU:
        tensor.data = None
    return made


def has_interfaces(layout: Layout) -> bool:
    """Tell whether the backend may offer an array interface for an array."""
    context = layout.context
    return context.info.pointers and not layout.pitch and context.plugin.has("export_array")


def interface(view: View, protocol: str) -> tuple[dict[str, Any], Export] | None:
    """Return an array interface and what must outlive its use; None if the backend lacks it."""
    layout, context = view.layout, view.layout.context

    def ask(address: int) -> dict[str, Any] | None:
        array = ArrayLayout(
            address=address,
            shape=layout.shape,
            strides=layout.strides,
            dtype=layout.dtype,
            readonly=layout.readonly,
        )
        answer = context.hooks.export_array(protocol, array, context.default_queue.handle)
        return None if answer is None else dict(answer)

    # Libraries probe with `hasattr`, so nothing is lent or waited for until the answer is yes.
    if ask(view.start()) is None:
        return None
    export, resource, address = _lend(view)
    resource.wait()  # PyTorch, for one, ignores the stream that the interface names
    return None if (found := ask(address)) is None else (found, export)
