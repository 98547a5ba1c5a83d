"""Rectangular copies. dpctl offers none, so a kernel of ours does them."""

from __future__ import annotations

import math
import struct
from pathlib import Path

import numpy as np

from anydev.plugin import (
    Argument,
    Code,
    HostBytes,
    KernelInfo,
    Launch,
    Pitched,
    Region,
    Source,
    UnsupportedError,
    hookimpl,
)
from anydev_sycl.devices import Device
from anydev_sycl.launch import anydev_launch
from anydev_sycl.memory import anydev_free, anydev_pinned_alloc
from anydev_sycl.modules import anydev_load_module
from anydev_sycl.streams import Stream, anydev_sync

_KERNEL = KernelInfo(name="copy_box")
_BLOCK = 64
_FEW_ROWS = 8  # for which a copy each is quicker than compiling the kernel

_Extent = tuple[int, int, int]


@hookimpl
def anydev_copy_rect(
    device: Device, dst: Pitched, src: Pitched, extent: _Extent, stream: Stream
) -> None:
    if extent[1] * extent[2] <= _FEW_ROWS:
        raise UnsupportedError("so few rows are copied one by one")
    if isinstance(dst.memory, Region) and isinstance(src.memory, Region):
        return _launch(device, dst, src, extent, stream)

    # Kernels cannot reach ordinary host memory, so the rows pass through memory that they can.
    staging = anydev_pinned_alloc(device, math.prod(extent))
    rows = staging.reshape(extent[::-1])
    packed = Pitched(Region(staging.ctypes.data, 0, staging.nbytes), extent[0], rows[0].nbytes)
    try:
        if isinstance(src.memory, Region):
            _launch(device, packed, src, extent, stream)
            anydev_sync(stream)
            _box(dst, extent)[...] = rows
        else:
            anydev_sync(stream)  # earlier work may be writing a pinned source
            rows[...] = _box(src, extent)
            _launch(device, dst, packed, extent, stream)
            anydev_sync(stream)
    except Exception:  # not Ctrl-C: the kernel may still be running then, so the memory must stay
        anydev_free(device, staging.ctypes.data)
        raise
    anydev_free(device, staging.ctypes.data)


def _box(side: Pitched, extent: _Extent) -> HostBytes:
    assert not isinstance(side.memory, Region)
    strides = side.slice_pitch, side.row_pitch, 1
    return np.ndarray(extent[::-1], np.uint8, side.memory, strides=strides)


def _launch(device: Device, dst: Pitched, src: Pitched, extent: _Extent, stream: Stream) -> None:
    assert isinstance(dst.memory, Region) and isinstance(src.memory, Region)
    width, height, depth = extent
    piece = 4096 if "cpu" in device.info.features else 16
    pieces = -(-width // piece) * height * depth
    args: list[Argument] = [
        dst.memory,
        *_words(dst.row_pitch, dst.slice_pitch),
        src.memory,
        *_words(src.row_pitch, src.slice_pitch),
        *_words(width, height, piece, pieces),
    ]
    grid = (-(-pieces // _BLOCK), 1, 1)
    anydev_launch(Launch(_copier(device), _KERNEL, grid, (_BLOCK, 1, 1), 1, 0, tuple(args)), stream)


def _words(*values: int) -> list[bytes]:
    return [struct.pack("=Q", value) for value in values]


def _copier(device: Device) -> object:
    with device.lock:
        if device.box_copier is None:
            source = Source(
                language="opencl-c", data=Path(__file__).with_suffix(".cl").read_bytes()
            )
            code = Code(format="opencl-c", data=source.data, source=source)
            module = anydev_load_module(device, code).handle
            device.box_copier = module, module.kernel(_KERNEL)
        return device.box_copier[1]
