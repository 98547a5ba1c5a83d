"""Modules of device code: SPIR-V through dpctl, and OpenCL C through the driver beneath SYCL.

dpctl can build OpenCL C too, but it drops the log and the binary and never frees the program.
"""

from __future__ import annotations

import ctypes
import os
from abc import ABC, abstractmethod
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass

from anydev.plugin import (
    CompileError,
    Hidden,
    KernelInfo,
    ModuleError,
    Printed,
    Source,
    driver_input,
)
from anydev_sycl import bridge, driver
from anydev_sycl.beneath import DEVICE_GETTER, native, opencl, query
from anydev_sycl.devices import Device

_BUILD_LOG, _BINARY_SIZES, _BINARIES, _KERNEL_NAMES = 0x1183, 0x1165, 0x1166, 0x1168
_LOCAL_MEM_SIZE, _ARGUMENT_NAME = 0x11B2, 0x119A


@dataclass(frozen=True)
class Kernel:
    """A `sycl::kernel`, with how many parameters it has and, if known, its static local bytes.

    Attributes:
        hidden: The parameters that follow those, if it was built from `opencl-c-2`.
    """

    ref: int
    info: KernelInfo
    count: int
    shared_bytes: int | None
    hidden: Hidden | None


class Program(ABC):
    """Device code, and the kernels handed out from it.

    Attributes:
        printed: Its variables and hidden parameters, if it was built from `opencl-c-2`.
    """

    def __init__(self) -> None:
        self._kernels: list[int] = []
        self.printed: Printed | None = None

    def kernel(self, info: KernelInfo, hidden: Hidden | None) -> Kernel:
        ref, shared_bytes = self._make((info.symbol or info.name).encode())
        if not ref:
            raise ModuleError(f"the SYCL runtime finds no kernel named {info.name} in this module")
        self._kernels.append(ref)
        count = driver.kernel_count(ref) - (len(hidden.values) if hidden else 0)
        if info.parameters is not None and len(info.parameters) != count:
            raise ModuleError(
                f"the signature of {info.name} has {len(info.parameters)} parameters, but the "
                f"driver built it with {count}"
            )
        return Kernel(ref, info, count, shared_bytes, hidden)

    def close(self) -> None:
        for ref in self._kernels:
            driver.kernel_delete(ref)

    @abstractmethod
    def _make(self, name: bytes) -> tuple[int | None, int | None]:
        """Return a new `sycl::kernel`, or None, and its static local bytes."""


class SpirvProgram(Program):
    """A `sycl::kernel_bundle` built from SPIR-V."""

    def __init__(self, device: Device, data: bytes) -> None:
        super().__init__()
        refs = device.context.addressof_ref(), device.info.handle.addressof_ref()
        self._bundle = driver.bundle_from_spirv(*refs, data, len(data), b"")
        if not self._bundle:
            raise ModuleError(
                f"the driver of {device.info.name} refused this SPIR-V module. It may need a "
                "newer version of SPIR-V or an extension that the driver lacks."
            )

    def _make(self, name: bytes) -> tuple[int | None, None]:
        return driver.bundle_kernel(self._bundle, name), None

    def close(self) -> None:
        super().close()
        driver.bundle_delete(self._bundle)


class OpenCLProgram(Program):
    """A `cl_program` in the context beneath SYCL's, from source or from an earlier `binary()`."""

    def __init__(self, device: Device, content: Source | bytes) -> None:
        super().__init__()
        self._context = device.context
        self._device = native(device.info.handle, DEVICE_GETTER)
        context = native(device.context, "_ZNK4sycl3_V17context9getNativeEv")
        try:
            if isinstance(content, Source):
                self._compile(context, content)
            else:
                self._reload(context, content)
        finally:
            opencl().clReleaseContext(context)

    def _compile(self, context: c_void_p, source: Source) -> None:
        cl = opencl()
        with driver_input(source) as given:
            text = given.text.encode()
            made = cl.clCreateProgramWithSource(
                context, 1, byref(c_char_p(text)), byref(c_size_t(len(text))), None
            )
            status = self._build(made, os.fsencode(given.option_line))
        self.log = given.readable(
            query(cl.clGetProgramBuildInfo, self._program, self._device, _BUILD_LOG)
        )
        if status:
            self.close()
            raise CompileError(f"the driver beneath SYCL could not compile {source.name}", self.log)

    def _reload(self, context: c_void_p, binary: bytes) -> None:
        content = byref(c_size_t(len(binary))), byref(c_char_p(binary))
        made = opencl().clCreateProgramWithBinary(
            context, 1, byref(self._device), *content, None, None
        )
        if status := self._build(made, b""):
            self.close()
            raise ModuleError(f"the driver beneath SYCL refused this binary with status {status}")

    def _build(self, program: int | None, options: bytes) -> int:
        self._program = c_void_p(program)
        return int(
            opencl().clBuildProgram(self._program, 1, byref(self._device), options, None, None)
        )

    def names(self) -> list[str]:
        listed = query(opencl().clGetProgramInfo, self._program, _KERNEL_NAMES)
        return [name for name in listed.rstrip(b"\0").decode().split(";") if name]

    def parameter_name(self, kernel: str, position: int) -> str:
        """Return what the driver calls a kernel's parameter, or "" if it has no such."""
        cl = opencl()
        made = c_void_p(cl.clCreateKernel(self._program, kernel.encode(), byref(c_int())))
        name = query(cl.clGetKernelArgInfo, made, position, _ARGUMENT_NAME)
        cl.clReleaseKernel(made)
        return name.rstrip(b"\0").decode()

    def binary(self) -> bytes:
        """Return the driver's binary. Of the devices in the context, only ours has one."""
        ask = opencl().clGetProgramInfo
        sizes = memoryview(query(ask, self._program, _BINARY_SIZES)).cast("Q")
        buffers = [ctypes.create_string_buffer(size) for size in sizes]
        addresses = (c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        ask(self._program, _BINARIES, c_size_t(ctypes.sizeof(addresses)), addresses, None)
        return max(buffers, key=len).raw

    def _make(self, name: bytes) -> tuple[int | None, int | None]:
        cl = opencl()
        kernel = c_void_p(cl.clCreateKernel(self._program, name, byref(c_int())))
        if not kernel:
            return None, None
        local = query(cl.clGetKernelWorkGroupInfo, kernel, self._device, _LOCAL_MEM_SIZE)
        ref = bridge.library().bridge_adopt(self._context.addressof_ref(), self._program, kernel)
        cl.clReleaseKernel(kernel)
        return ref, int.from_bytes(local, "little")

    def close(self) -> None:
        super().close()
        opencl().clReleaseProgram(self._program)
