"""Loading OpenCL C, SPIR-V, binaries and libraries."""

from __future__ import annotations

import hashlib
import os
from dataclasses import replace
from typing import Any

from anydev.plugin import (
    Code,
    KernelInfo,
    Loaded,
    ModuleError,
    describe_spirv,
    hookimpl,
    try_in_child,
)
from anydev_sycl.compiler import translate
from anydev_sycl.devices import Device, anydev_devices, anydev_open
from anydev_sycl.libraries import Library
from anydev_sycl.programs import OpenCLProgram, Program, SpirvProgram

_MAGIC = b"ANYDEVSY\x00\x01"


@hookimpl
def anydev_load_module(device: Device, code: Code) -> Loaded:
    if code.format == "shared-library":
        library = Library(code.data, code.path)
        return Loaded(handle=library, kernels=tuple(KernelInfo(name=n) for n in library.functions))
    if code.format == "spirv":
        return _load_spirv(device, code)
    if code.format == "sycl-binary":
        binary = code.data[len(_seal(device, b"")) :]
        if not code.data.startswith(_seal(device, binary)):
            raise ModuleError(
                f"this is not a whole SYCL binary for {device.info.name} with the driver "
                f"{device.info.driver}. Compile its source again."
            )
        program = OpenCLProgram(device, binary)
        return Loaded(handle=program, kernels=_kernels(program, code))
    if "via_opencl" in device.info.features:
        return _load_source(device, code)
    return _load_translated(device, code)


def _seal(device: Device, binary: bytes) -> bytes:
    """What precedes a binary. The driver would crash on a damaged one, or on another device's."""
    made_by = f"{device.info.name}\0{device.info.driver}\0".encode()
    return _MAGIC + hashlib.sha256(made_by + binary).digest()


def _load_source(device: Device, code: Code) -> Loaded:
    assert code.source is not None
    program = OpenCLProgram(device, code.source)
    binary, kernels = program.binary(), _kernels(program, code)
    data = _seal(device, binary) + binary
    built = Code(format="sycl-binary", data=data, kernels=kernels, log=program.log)
    return Loaded(handle=program, kernels=kernels, binary=built)


def _kernels(program: OpenCLProgram, code: Code) -> tuple[KernelInfo, ...]:
    described = {info.name: info for info in code.kernels or ()}
    return tuple(described.get(name) or KernelInfo(name=name) for name in program.names())


def _load_translated(device: Device, code: Code) -> Loaded:
    assert code.source is not None
    data, log = translate(code.source, device.info.name)
    kernels = code.kernels or describe_spirv(data)
    built = Code(format="spirv", data=data, kernels=kernels, log=log, extra={"tried": True})
    return Loaded(handle=SpirvProgram(device, data), kernels=kernels, binary=built)


def _load_spirv(device: Device, code: Code) -> Loaded:
    kernels = code.kernels or describe_spirv(code.data)
    if not code.extra.get("tried"):
        try_in_child(_spirv_loader, (device.info.name, device.info.driver), code.data)
    # Handing it back lets the cache remember that the trial has been made.
    tried = replace(code, kernels=kernels, extra={"tried": True}, path=None)
    return Loaded(handle=SpirvProgram(device, code.data), kernels=kernels, binary=tried)


def _spirv_loader(*identity: str) -> Any:
    # SYCL can run on a PoCL that has unified memory, whose cache must not keep a damaged module.
    os.environ["POCL_CACHE_DIR"] = os.getcwd()
    device = anydev_open(next(d for d in anydev_devices() if (d.name, d.driver) == identity))
    return lambda data: SpirvProgram(device, data)


@hookimpl
def anydev_unload_module(module: Program | Library) -> None:
    module.close()
