"""Kernels: launching them, and reporting what they use."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    Argument,
    ImageRegion,
    KernelInfo,
    Launch,
    LocalMemory,
    ModuleError,
    NativeLaunch,
    Region,
    Resources,
    Sampler,
    hookimpl,
)
from anydev_opencl import driver, pocl, signatures
from anydev_opencl.devices import Device
from anydev_opencl.discovery import is_nvidia
from anydev_opencl.errors import refusal, status_name, translated
from anydev_opencl.handles import Handle, buffer_at
from anydev_opencl.images import sampler_for
from anydev_opencl.modules import Module

try:
    from anydev_opencl._native import make_plan
except ImportError:
    _HAS_NATIVE = False
else:
    _HAS_NATIVE = True

_LOCAL = ctypes.c_size_t(-1).value
"""What `_native.c` takes as the size of a `local` pointer's argument."""


class Kernel(Handle):
    """A kernel. OpenCL keeps its arguments in it, so one thread at a time may launch it."""

    __slots__ = ("info", "lock", "program", "twins")

    def __init__(self, program: Module, info: KernelInfo) -> None:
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
def anydev_get_kernel(module: Module, info: KernelInfo) -> Kernel:
    try:
        kernel = Kernel(module, info)
    except cl.Error as error:
        raise ModuleError(
            f"the OpenCL driver could not make the kernel {info.name}: {status_name(error.code)}"
        ) from error
    module.kernels.append(kernel)
    if info.parameters is not None and len(info.parameters) != kernel.native.num_args:
        raise ModuleError(
            f"the kernel {info.name} has {kernel.native.num_args} parameters, and the signature "
            f"given for it has {len(info.parameters)}"
        )
    return kernel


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
    # PoCL 3.1 aborts on an empty struct's size of 0, and every PoCL takes a byte in its place.
    return b"\0" if arg == b"" and "pocl" in device.info.features else arg


@hookimpl
@translated("make a kernel")
def anydev_native_launch(device: Device, kernel: Kernel) -> NativeLaunch | None:
    if not _HAS_NATIVE or kernel.info.parameters is None:
        return None
    # NVIDIA's driver prints within the launch, so the core must first reset the thread's mode.
    if kernel.native.function_name in kernel.program.printers:
        return None
    sizes = []
    for parameter in kernel.info.parameters:
        if parameter.space == "local":
            sizes.append(_LOCAL)
        elif parameter.space in ("global", "constant", "image"):
            sizes.append(driver.HANDLE_SIZE)
        elif parameter.space == "private" and parameter.dtype is not None:
            sizes.append(parameter.dtype.itemsize)
        else:
            return None
    if 0 in sizes and "pocl" in device.info.features:
        return None
    twin = Kernel(kernel.program, kernel.info)
    kernel.twins.append(twin)
    calls = driver.address("clSetKernelArg"), driver.address("clEnqueueNDRangeKernel")
    owner, function, context = make_plan(*calls, twin.address, tuple(sizes))
    return NativeLaunch(function=function, context=context, owner=owner)


@hookimpl
@translated("report on a kernel")
def anydev_resources(device: Device, kernel: Kernel) -> Resources:
    fresh = cl.Kernel(kernel.program.native, kernel.native.function_name)
    ask, on = cl.kernel_work_group_info, device.info.handle
    # Two answers are the same for every kernel. NVIDIA's driver runs any block whose registers fit.
    on_pocl, nvidia = "pocl" in device.info.features, is_nvidia(device.info.features)
    most = fresh.get_work_group_info(ask.WORK_GROUP_SIZE, on)
    if on_pocl and "cpu" in device.info.features:
        most = min(most, pocl.largest_block(kernel.info) or most)
    static = signatures.static_local_bytes(fresh, on)
    return Resources(
        # Recent PoCL may say 0 wrongly, so that is left to the kernel's description.
        shared_bytes=(_padded_on_nvidia(static, kernel.info) if nvidia else static) or None,
        local_bytes=None if on_pocl else fresh.get_work_group_info(ask.PRIVATE_MEM_SIZE, on),
        max_threads=None if nvidia else most,
    )


def _padded_on_nvidia(static: int, info: KernelInfo) -> int:
    """NVIDIA's driver keeps at least a byte of local memory, and `local` pointers come after it."""
    pointers = [each for each in info.parameters or () if each.space == "local"]
    if not pointers:
        return static
    alignment = max(each.alignment or 16 for each in pointers)
    return -(-max(static, 1) // alignment) * alignment
