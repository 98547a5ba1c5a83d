"""Setting a kernel's arguments and queueing it."""

from __future__ import annotations

import threading
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    Argument,
    ImageRegion,
    KernelInfo,
    Launch,
    LocalMemory,
    NativeLaunch,
    Region,
    Sampler,
    hookimpl,
)
from anydev_opencl import loader
from anydev_opencl.devices import Device
from anydev_opencl.errors import refusal, translated
from anydev_opencl.handles import Handle
from anydev_opencl.images import sampler_for
from anydev_opencl.memory import buffer_at

try:
    from anydev_opencl._native import make_plan
except ImportError:
    _HAS_NATIVE = False
else:
    _HAS_NATIVE = True

_LOCAL = 0
"""What `_native.c` takes as the size of a `local` pointer's argument."""


class Kernel(Handle):
    """A kernel. OpenCL keeps its arguments in it, so one thread at a time may launch it."""

    __slots__ = ("info", "lock", "program", "twins")

    def __init__(self, program: Handle, info: KernelInfo) -> None:
        super().__init__(cl.Kernel(program.native, info.symbol or info.name))
        self.program = program
        self.info = info
        self.lock = threading.Lock()
        self.twins: list[Kernel] = []  # for native launchers, each of which has its own lock

    def close(self) -> None:
        for twin in self.twins:
            twin.close()
        super().close()


@hookimpl
def anydev_launch(device: Device, launch: Launch, stream: Handle) -> None:
    kernel = launch.kernel.native
    block = launch.block[: launch.dims]
    size = tuple(blocks * threads for blocks, threads in zip(launch.grid, block, strict=False))
    try:
        # A kernel does not retain its sub-buffers until it is queued.
        values = [_value(device, arg) for arg in launch.args]
        with launch.kernel.lock:
            for index, value in enumerate(values):
                kernel.set_arg(index, value)
            cl.enqueue_nd_range_kernel(stream.native, kernel, size, block)
    except cl.Error as error:
        action = f"launch {launch.info.name} on {size} work-items in blocks of {block}"
        raise refusal(error.code, action) from error


def _value(device: Device, arg: Argument) -> Any:
    if isinstance(arg, Region):
        return buffer_at(arg)
    if isinstance(arg, LocalMemory):
        return cl.LocalMemory(arg.nbytes)
    if isinstance(arg, ImageRegion):
        return arg.handle.native
    if isinstance(arg, Sampler):
        return sampler_for(device, arg)
    return arg


@hookimpl
@translated("make a kernel")
def anydev_native_launch(kernel: Kernel) -> NativeLaunch | None:
    if not _HAS_NATIVE or kernel.info.parameters is None:
        return None
    sizes = []
    for parameter in kernel.info.parameters:
        if parameter.space == "local":
            sizes.append(_LOCAL)
        elif parameter.space in ("global", "constant", "image"):
            sizes.append(loader.HANDLE_SIZE)
        elif parameter.space == "private" and parameter.dtype is not None:
            if parameter.dtype.itemsize == _LOCAL:  # an empty struct
                return None
            sizes.append(parameter.dtype.itemsize)
        else:
            return None
    twin = Kernel(kernel.program, kernel.info)
    kernel.twins.append(twin)
    calls = loader.address("clSetKernelArg"), loader.address("clEnqueueNDRangeKernel")
    owner, function, context = make_plan(*calls, twin.address, tuple(sizes))
    return NativeLaunch(function=function, context=context, owner=owner)
