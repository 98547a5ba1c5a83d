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
        binary = code.data[len(_binary_header(device, b"")) :]
        if not code.data.startswith(_binary_header(device, binary)):
            raise ModuleError(
                f"this is not a whole SYCL binary for {device.info.name} with the driver "
                f"{device.info.driver}. Compile its source again."
            )
        program = OpenCLProgram(device, binary)
        return _loaded(program, _kernels(program, code))
    assert code.source is not None
    if "via_opencl" in device.info.features:
        program = OpenCLProgram(device, code.source)
        binary, kernels = program.binary(), _kernels(program, code)
        data = _binary_header(device, binary) + binary
        built = Code(format="sycl-binary", data=data, kernels=kernels, log=program.log)
        return _loaded(program, kernels, built)
    data, log = translate(code.source, device.info.name)
    built = Code(format="spirv", data=data, kernels=code.kernels, log=log, extra={"tried": True})
    return _load_spirv(device, built)


def _loaded(program: Program, kernels: tuple[KernelInfo, ...], built: Code | None = None) -> Loaded:
    stateless = all(info.extra.get("stateless") for info in kernels)  # as the describer found
    return Loaded(handle=program, kernels=kernels, binary=built, stateless=stateless)


def _binary_header(device: Device, binary: bytes) -> bytes:
    """Return a binary's checksum header. The driver crashes on a damaged or foreign binary."""
    made_by = f"{device.info.name}\0{device.info.driver}\0".encode()
    return _MAGIC + hashlib.sha256(made_by + binary).digest()


def _kernels(program: OpenCLProgram, code: Code) -> tuple[KernelInfo, ...]:
    described = {info.name: info for info in code.kernels or ()}
    return tuple(described.get(name) or KernelInfo(name=name) for name in program.names())


def _load_spirv(device: Device, code: Code) -> Loaded:
    kernels = code.kernels or describe_spirv(code.data)
    if not code.extra.get("tried"):
        try_in_child(_spirv_loader, (device.info.name, device.info.driver), code.data)
    # Handing it back lets the cache remember that the trial has been made.
    tried = replace(code, kernels=kernels, extra={"tried": True}, path=None)
    return _loaded(SpirvProgram(device, code.data), kernels, tried)


def _spirv_loader(*identity: str) -> Any:
    # SYCL can run on a PoCL that has unified memory, whose cache must not keep a damaged module.
    os.environ["POCL_CACHE_DIR"] = os.getcwd()
    device = anydev_open(next(d for d in anydev_devices() if (d.name, d.driver) == identity))
    return lambda data: SpirvProgram(device, data)


@hookimpl
def anydev_unload_module(module: Program | Library) -> None:
    module.close()
