"""Lending a buffer's memory to another library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from anydev.errors import ExchangeError
from anydev.lifetime import Claim, Export
from anydev.memory import dlpack
from anydev.plugin.commands import ArrayLayout

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.memory.buffer import Buffer

_NO_SYNC = -1


def dlpack_device(buffer: Buffer) -> tuple[int, int]:
    """Return the DLPack device of a buffer that can be shared."""
    place = buffer._layout.context.info.dlpack
    if place is None or buffer._layout.pitch:
        what = "a texture" if place else f"the memory of the {buffer.device.backend} backend"
        raise ExchangeError(f"DLPack cannot share {what}. Copy it with .numpy() or .to().")
    return place


def _lend(buffer: Buffer) -> tuple[Export, Claim, int]:
    layout, lease = buffer._layout, buffer._live()
    layout.context.refuse_capture("sharing a buffer")
    claim = lease.enter(layout.context.default_stream._queue)
    claim.shared = True
    address = claim.handle + layout.offset if layout.nbytes else 0
    return Export(layout.context, lease, None), claim, address


def _order(context: Context, claim: Claim, stream: Any) -> None:
    """Make the consumer's stream, or else the caller, wait for the work on a claim."""
    default = dlpack.DEFAULT_STREAMS.get((context.info.dlpack or dlpack.CPU)[0])
    if default == 0 and stream in (1, 2):
        raise ExchangeError(f"DLPack has no stream {stream} on ROCm, where the default one is 0")
    if stream == _NO_SYNC or not claim.uses():
        return
    if default is None:
        return claim.wait()
    consumer = context.device.stream(native=stream or default)
    for queue, epoch in claim.uses():
        consumer._queue.follow(queue.fence(epoch))
    consumer._queue.used = 0  # so that we never touch the consumer's stream again


def capsule(
    buffer: Buffer,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Implement `__dlpack__`.

    NumPy makes the capsule, for an array that only points at the memory, and we then correct its
    device and type. So the deleter is NumPy's, which is safe on any thread and at exit.
    """
    code = dlpack.type_code(buffer.dtype)
    carrier = np.dtype("c16" if buffer.dtype.itemsize == 16 else f"u{buffer.dtype.itemsize}")
    place = None if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    if place == dlpack.CPU != buffer._layout.context.info.dlpack and copy is not False:
        array = buffer.numpy().view(carrier)
    elif place not in (None, own := dlpack_device(buffer)):
        raise ExchangeError(f"the buffer is on DLPack device {own}, not {place}")
    else:
        place, buffer = own, buffer.to(buffer.device) if copy else buffer
        export, claim, address = _lend(buffer)
        _order(buffer._layout.context, claim, stream)
        export.__array_interface__ = {
            "version": 3,
            "data": (address or np.empty(1).ctypes.data, buffer._layout.readonly),
            "shape": buffer.shape,
            "strides": buffer.strides,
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
    if not buffer.nbytes and place != dlpack.CPU:
        tensor.data = None
    return made


def interface(buffer: Buffer, protocol: str) -> dict[str, Any]:
    """Implement an array interface, or raise `AttributeError` where the backend lacks it."""
    layout, context = buffer._layout, buffer._layout.context

    def ask(address: int) -> dict[str, Any] | None:
        array = ArrayLayout(
            address=address,
            shape=layout.shape,
            strides=layout.strides,
            dtype=layout.dtype,
            readonly=layout.readonly,
        )
        stream = context.default_stream._queue.handle
        answer = context.hooks.export_array(protocol, array, stream)
        return None if answer is None else dict(answer)

    offers = context.info.pointers and not layout.pitch and context.plugin.has("export_array")
    # Libraries probe with `hasattr`, so nothing is lent or waited for until the answer is yes.
    if offers and ask((buffer._live().handle or 0) + layout.offset) is not None:
        export, claim, address = _lend(buffer)
        claim.wait()  # PyTorch, for one, ignores the stream that the interface names
        if (found := ask(address)) is not None:
            buffer._export = export  # consumers hold the buffer itself
            return found
    raise AttributeError(f"a {layout.scope} buffer on {buffer.device.target} has no {protocol}")
