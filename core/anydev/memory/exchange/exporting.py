"""Lends device memory to another library."""

from __future__ import annotations

from typing import Any

import numpy as np

from anydev.errors import ExchangeError
from anydev.memory.exchange import dlpack
from anydev.memory.layout import Layout
from anydev.memory.view import View
from anydev.plugin.commands import ArrayLayout
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Resource
from anydev.runtime.tracker import Export


def dlpack_device(layout: Layout) -> tuple[int, int]:
    """Return the DLPack device of an array that can be shared."""
    adapter = layout.context.adapter
    if (place := adapter.info.dlpack) is None or layout.pitch:
        what = "a texture" if place else f"the memory of the {adapter.backend} backend"
        raise ExchangeError(f"DLPack cannot share {what}. Copy it with .numpy() or .to().")
    return place


def _lend(view: View) -> tuple[Export, Resource, int]:
    layout, context = view.layout, view.layout.context
    context.guard.refuse_capture("sharing a buffer")
    resource = view.lease.prepare_for(context.default_queue)
    resource.shared = True
    if context.sanitizes:
        context.mark_shared(resource)
    address = view.start() if layout.nbytes else 0
    return Export(context.tracker, view.lease, None), resource, address


def _order(context: Context, resource: Resource, stream: Any) -> None:
    """Make the consumer's stream, or else the caller, wait for the work on a resource."""
    default = dlpack.DEFAULT_STREAMS.get((context.info.dlpack or dlpack.CPU)[0])
    if default == 0 and stream in (1, 2):
        raise ExchangeError(f"DLPack has no stream {stream} on ROCm, where the default one is 0")
    if stream == dlpack.NO_SYNC or not resource.uses():
        return
    if default is None:
        return resource.wait()
    consumer = context.tracker.open_queue(stream or default)
    for queue, epoch in resource.uses():
        consumer.queue.follow(queue.fence(epoch))
    consumer.queue.used = 0  # so that we never touch the consumer's stream again


def needs_download(layout: Layout, dl_device: tuple[int, int] | None, copy: bool | None) -> bool:
    """Check a call of `__dlpack__`, and tell whether it asks for a copy on the CPU."""
    dlpack.type_code(layout.dtype)
    place = None if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    if place == dlpack.CPU != layout.context.info.dlpack and copy is not False:
        return True
    if place not in (None, own := dlpack_device(layout)):
        raise ExchangeError(f"the buffer is on DLPack device {own}, not {place}")
    return False


def share(view: View, stream: Any, max_version: tuple[int, int] | None) -> Any:
    """Return a DLPack capsule for a view's own memory."""
    layout = view.layout
    export, resource, address = _lend(view)
    _order(layout.context, resource, stream)
    export.__array_interface__ = {
        "version": 3,
        "data": (address or np.empty(1).ctypes.data, layout.readonly),
        "shape": layout.shape,
        "strides": layout.strides,
        "typestr": f"|V{layout.dtype.itemsize}",
    }
    return capsule(np.asarray(export), layout.dtype, dlpack_device(layout), max_version)


def capsule(array: Any, dtype: np.dtype[Any], place: tuple[int, int], max_version: Any) -> Any:
    """Return a DLPack capsule for a NumPy array that may only point at the memory.

    NumPy makes it, and we then correct its device and type. So the deleter is NumPy's, which is
    safe on any thread and at exit.
    """
    carrier = array.view("c16" if dtype.itemsize == 16 else f"u{dtype.itemsize}")
    try:
        made = carrier.__dlpack__(max_version=max_version)
    except BufferError as error:
        raise ExchangeError(f"DLPack cannot share this buffer: {error}") from error
    tensor = dlpack.contents(made).tensor
    tensor.device_type, tensor.device_id = place
    tensor.code = dlpack.type_code(dtype)
    if not array.size and place != dlpack.CPU:
        tensor.data = None
    return made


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
