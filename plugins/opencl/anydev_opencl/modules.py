"""Loading modules, and what their kernels use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    Code,
    Format,
    KernelInfo,
    Loaded,
    ModuleError,
    Resources,
    describe_spirv,
    hookimpl,
    try_in_child,
)
from anydev_opencl import binaries, signatures
from anydev_opencl.compiler import binary_of, build_binary, build_source
from anydev_opencl.devices import Device
from anydev_opencl.errors import status_name, translated
from anydev_opencl.handles import Handle
from anydev_opencl.launch import Kernel
from anydev_opencl.platforms import find_devices, is_nvidia


class Module(Handle):
    """A built program, and the kernels handed out from it."""

    __slots__ = ("kernels",)

    def __init__(self, program: Any) -> None:
        super().__init__(program)
        self.kernels: list[Kernel] = []


@hookimpl
@translated("load a module")
def anydev_load_module(device: Device, code: Code) -> Loaded:
    if code.format == "opencl-binary" and code.data.startswith(binaries.MAGIC):
        binary, declared = binaries.unseal(code.data, device.info)
        program = build_binary(device.context.native, code.format, binary)
        return Loaded(handle=Module(program), kernels=code.kernels or _kernels(program, declared))

    if code.format == "opencl-c":
        assert code.source is not None
        described = code.kernels
        program, log = build_source(device.context.native, code.source)
    else:
        described, log = _vet(device, code), ""
        program = build_binary(device.context.native, code.format, code.data)
    declared = {each.function_name: signatures.declarations(each) for each in _every(program)}
    kernels = _kernels(program, declared, described or ())
    data = binaries.seal(binary_of(program), device.info, declared)
    built = replace(
        code, format="opencl-binary", data=data, kernels=kernels, log=log, source=None, path=None
    )
    return Loaded(handle=Module(program), kernels=kernels, binary=built)


def _vet(device: Device, code: Code) -> tuple[KernelInfo, ...] | None:
    """Make sure that a binary from elsewhere cannot crash the driver, and describe it if we can."""
    described = code.kernels
    if code.format == "spirv":
        described = described or describe_spirv(code.data)
    else:
        binaries.check_bare(code.data)
    handle = device.info.handle
    try_in_child(_loader, (handle.platform.name, handle.name, code.format), code.data)
    return described


def _loader(platform: str, name: str, format_name: str) -> Callable[[bytes], object]:
    device = next(d for d in find_devices() if (d.platform.name, d.name) == (platform, name))
    context = cl.Context([device])
    return lambda data: _every(build_binary(context, format_name, data))


def _every(program: Any) -> list[Any]:
    names = program.get_info(cl.program_info.KERNEL_NAMES).split(";")
    return [cl.Kernel(program, name) for name in names if name]


def _kernels(
    program: Any, declared: binaries.Declarations, described: Sequence[KernelInfo] = ()
) -> tuple[KernelInfo, ...]:
    """Prefer the fuller description, unless the driver's own macros made it see another kernel."""
    (device,) = program.get_info(cl.program_info.DEVICES)
    kernels = {
        info.name: info
        for info in described
        if info.name in declared and len(info.parameters or ()) == len(declared[info.name])
    }
    for name in declared.keys() - kernels.keys():
        kernels[name] = signatures.describe(cl.Kernel(program, name), device, declared[name])
    return tuple(kernels[name] for name in declared)


@hookimpl
def anydev_unload_module(module: Module) -> None:
    for handle in (*module.kernels, module):
        handle.close()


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
@translated("report on a kernel")
def anydev_resources(device: Device, kernel: Kernel) -> Resources:
    fresh = cl.Kernel(kernel.program.native, kernel.native.function_name)
    ask, on = cl.kernel_work_group_info, device.info.handle
    # Two answers are the same for every kernel. NVIDIA's driver runs any block whose registers fit.
    pocl, nvidia = "pocl" in device.info.features, is_nvidia(device.info.features)
    static = signatures.static_local_bytes(fresh, on)
    return Resources(
        # Recent PoCL may say 0 wrongly, so that is left to the kernel's description.
        shared_bytes=(_padded_on_nvidia(static, kernel.info) if nvidia else static) or None,
        local_bytes=None if pocl else fresh.get_work_group_info(ask.PRIVATE_MEM_SIZE, on),
        max_threads=None if nvidia else fresh.get_work_group_info(ask.WORK_GROUP_SIZE, on),
    )


def _padded_on_nvidia(static: int, info: KernelInfo) -> int:
    """NVIDIA's driver keeps at least a byte of local memory, and `local` pointers come after it."""
    pointers = [each for each in info.parameters or () if each.space == "local"]
    if not pointers:
        return static
    alignment = max(each.alignment or 16 for each in pointers)
    return -(-max(static, 1) // alignment) * alignment


@hookimpl
def anydev_bundle_formats(flags: frozenset[str]) -> list[Format]:
    # A binary suits only the driver that made it, so a bundle carries the text.
    return [Format("opencl-c", features=flags)]
