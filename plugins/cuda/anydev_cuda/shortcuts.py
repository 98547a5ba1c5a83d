"""The hooks that need the optional C extension. Without it the core takes the longer way."""

from __future__ import annotations

import ctypes
from typing import Any

from anydev.plugin import LaunchError, NativeLaunch, Probe, hookimpl
from anydev_cuda._native import launch_address, transfer
from anydev_cuda.driver import Device, cu
from anydev_cuda.errors import translate
from anydev_cuda.launch import Kernel
from anydev_cuda.streams import Stream, drain


@hookimpl
def anydev_native_launch(device: Device, kernel: Kernel) -> NativeLaunch | None:
    if kernel.grid_sync:
        return None
    words = (ctypes.c_void_p * (len(device.entry_points) // 8)).from_buffer_copy(
        device.entry_points
    )
    words[-1] = int(kernel.native)
    return NativeLaunch(function=launch_address(), context=ctypes.addressof(words), owner=words)


@hookimpl
def anydev_transfer(
    device: Device, probe: Probe, memory: int, offset: int, array: Any, upload: bool, stream: Stream
) -> None:
    if stream.exposed:
        with device:
            drain(stream)  # which refuses a stream that is being captured
    if status := transfer(device.entry_points, memory + offset, array, upload, stream.handle):
        raise translate(cu.CUresult(status), "a copy", LaunchError)
