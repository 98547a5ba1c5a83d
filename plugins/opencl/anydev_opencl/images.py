"""Images and samplers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl._cl import (
    _enqueue_copy_buffer_to_image,
    _enqueue_copy_image,
    _enqueue_copy_image_to_buffer,
)

from anydev.plugin import HostBytes, ImageRegion, Region, Sampler, hookimpl
from anydev_opencl import driver
from anydev_opencl.devices import Device
from anydev_opencl.errors import check, translate_errors
from anydev_opencl.handles import Handle
from anydev_opencl.memory import checked_flags, commit

_CHANNEL_TYPES = {
    "float32": cl.channel_type.FLOAT,
    "float16": cl.channel_type.HALF_FLOAT,
    "int8": cl.channel_type.SIGNED_INT8,
    "int16": cl.channel_type.SIGNED_INT16,
    "int32": cl.channel_type.SIGNED_INT32,
    "uint8": cl.channel_type.UNSIGNED_INT8,
    "uint16": cl.channel_type.UNSIGNED_INT16,
    "uint32": cl.channel_type.UNSIGNED_INT32,
}


@hookimpl
@translate_errors("allocate an image")
def anydev_image_alloc(device: Device, width: int, height: int, dtype: np.dtype[Any]) -> Handle:
    layout = cl.ImageFormat(cl.channel_order.RGBA, _CHANNEL_TYPES[dtype.name])
    flags = checked_flags(device, width * height * 4 * dtype.itemsize)
    image = cl.create_image(device.context.native, flags, layout, (width, height))
    return commit(device, image)


@hookimpl
def anydev_image_free(image: Handle) -> None:
    image.close()


@hookimpl
@translate_errors("copy an image")
def anydev_image_copy(
    dst: ImageRegion | Region | HostBytes, src: ImageRegion | Region | HostBytes, stream: Handle
) -> None:
    queue = stream.native
    match dst, src:
        case ImageRegion(), ImageRegion():
            _enqueue_copy_image(
                queue,
                src.handle.native,
                dst.handle.native,
                _origin(src),
                _origin(dst),
                _extent(src),
            )
        case ImageRegion(), Region():
            _enqueue_copy_buffer_to_image(
                queue, src.handle.native, dst.handle.native, src.offset, _origin(dst), _extent(dst)
            )
        case Region(), ImageRegion():
            _enqueue_copy_image_to_buffer(
                queue, src.handle.native, dst.handle.native, _origin(src), _extent(src), dst.offset
            )
        case ImageRegion(), np.ndarray():
            _transfer(driver.write_image, dst, src, stream)
        case np.ndarray(), ImageRegion():
            _transfer(driver.read_image, src, dst, stream)


def _transfer(command: Any, pixels: ImageRegion, host: HostBytes, stream: Handle) -> None:
    where = (driver.Triple(*_origin(pixels)), driver.Triple(*_extent(pixels)), 0, 0)
    status = command(
        stream.address, pixels.handle.address, False, *where, host.ctypes.data, *driver.NO_EVENTS
    )
    check(status, "copy an image")


def _origin(pixels: ImageRegion) -> tuple[int, int, int]:
    return pixels.x, pixels.y, 0


def _extent(pixels: ImageRegion) -> tuple[int, int, int]:
    return pixels.width, pixels.height, 1


def sampler_for(device: Device, wanted: Sampler) -> Any:
    """Return the device's `pyopencl.Sampler` with these settings, making it on first use."""
    if wanted not in device.samplers:
        addressing = getattr(cl.addressing_mode, wanted.addressing.upper())
        mode = getattr(cl.filter_mode, wanted.filter.upper())
        made = Handle(cl.Sampler(device.context.native, wanted.normalized, addressing, mode))
        device.samplers.setdefault(wanted, made)  # another thread may have made one meanwhile
    return device.samplers[wanted].native
