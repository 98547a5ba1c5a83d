"""Images: rows of pixels in ordinary memory, behind the header that kernels read."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import HostBytes, ImageBox, ImageInfo, ImageRegion, Region, Sampler, hookimpl
from anydev_host import memory
from anydev_host.devices import Device
from anydev_host.streams import Stream

_HEADER_ROOM = 256
_OVERREAD = 16
"""Kernels may read this many bytes from the start of any pixel."""


@dataclass(frozen=True, slots=True)
class Image:
    header: int
    info: ImageInfo

    def __int__(self) -> int:
        return self.header

    @property
    def pixels(self) -> int:
        return self.header + _HEADER_ROOM


@hookimpl
def anydev_image_create(info: ImageInfo) -> Image:
    size = _HEADER_ROOM + info.nbytes + _OVERREAD
    address = memory.anydev_malloc(size + -size % 256)
    header = info.header(address + _HEADER_ROOM)
    ctypes.memmove(address, header, len(header))
    return Image(address, info)


@hookimpl
def anydev_image_object(image: Image, sampler: Sampler | None) -> int:
    return image.info.handle(image.header // 256, sampler)


@hookimpl
def anydev_image_destroy(image: Image) -> None:
    memory.free(image.header)


@hookimpl
def anydev_image_copy_box(
    device: Device,
    dst: ImageRegion | Region | HostBytes,
    src: ImageRegion | Region | HostBytes,
    stream: Stream,
) -> None:
    area = dst if isinstance(dst, ImageRegion) else src
    assert isinstance(area, ImageRegion)
    pixel = area.handle.info.pixel_bytes
    row, depth = area.width * pixel, area.depth if isinstance(area, ImageBox) else 1

    def place(side: ImageRegion | Region | HostBytes) -> tuple[int, int, int]:
        if not isinstance(side, ImageRegion):
            return memory.address_of(side), row, row * area.height
        info, z = side.handle.info, side.z if isinstance(side, ImageBox) else 0
        pitch = info.width * pixel
        start = (z * info.height + side.y) * pitch + side.x * pixel
        return side.handle.pixels + start, pitch, pitch * info.height

    memory.copy_box(device, stream, *place(dst), *place(src), row, area.height, depth)


@hookimpl
def anydev_image_alloc(width: int, height: int, dtype: np.dtype[Any]) -> Image:
    return anydev_image_create(ImageInfo(width=width, height=height, dtype=dtype))


anydev_image_free = anydev_image_destroy
anydev_image_copy = anydev_image_copy_box
