"""Loading OpenCL C, `opencl-c-2`, SPIR-V, binaries and libraries."""

from __future__ import annotations

import hashlib
import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from anydev.plugin import (
    Code,
    KernelInfo,
    Loaded,
    ModuleError,
    Printed,
    Region,
    UnsupportedError,
    Variable,
    check_folded,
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
    if code.format == "opencl-c-2":
        return _build_printed(device, Printed(code))
    if code.format == "sycl-binary":
        binary = code.data[len(_binary_header(device, b"")) :]
        if not code.data.startswith(_binary_header(device, binary)):
            raise ModuleError(
                f"this is not a whole SYCL binary for {device.info.name} with the driver "
                f"{device.info.driver}. Compile its source again."
            )
        printed, binary = Printed.unwrap(binary, code)
        if printed and "via_opencl" not in device.info.features:
            return _load_printed(device, printed, SpirvProgram(device, binary))
        program = OpenCLProgram(device, binary)
        if printed:
            return _load_printed(device, printed, program)
        return _loaded(program, _kernels(program, code))
    assert code.source is not None
    if "via_opencl" in device.info.features:
        program = OpenCLProgram(device, code.source)
        with ExitStack() as undo:
            undo.callback(program.close)
            check_folded(code.kernels, program.parameter_name)
            undo.pop_all()
        binary, kernels = program.binary(), _kernels(program, code)
        data = _binary_header(device, binary) + binary
        built = Code(format="sycl-binary", data=data, kernels=kernels, log=program.log)
        return _loaded(program, kernels, built)
    data, log = translate(code.source, device.info.name)
    check_folded(code.kernels, partial(_spirv_parameter_name, data))
    built = Code(format="spirv", data=data, kernels=code.kernels, log=log, extra={"tried": True})
    return _load_spirv(device, built)


def _spirv_parameter_name(data: bytes, kernel: str, position: int) -> str:
    found = next((info.parameters for info in describe_spirv(data) if info.name == kernel), None)
    return found[position].name if found and position < len(found) else ""


def _build_printed(device: Device, printed: Printed) -> Loaded:
    program: Program
    with printed.compiling() as source:
        if "via_opencl" in device.info.features:
            program = built = OpenCLProgram(device, source)
            binary = built.binary()
        else:
            binary, _ = translate(source, device.info.name)
            program = SpirvProgram(device, binary)
    data = printed.wrap(binary)
    whole = printed.as_binary("sycl-binary", _binary_header(device, data) + data)
    return replace(_load_printed(device, printed, program), binary=whole)


def _load_printed(device: Device, printed: Printed, program: Program) -> Loaded:
    with ExitStack() as undo:
        undo.callback(program.close)
        printed.allocate(device.info.limits, device.holding, device.free)
        undo.pop_all()
    program.printed = printed
    return printed.loaded(program)


def _loaded(program: Program, kernels: tuple[KernelInfo, ...], built: Code | None = None) -> Loaded:
    stateless = all(info.extra.get("stateless") for info in kernels)  # as the describer found
    return Loaded(handle=program, kernels=kernels, binary=built, stateless=stateless)


def _binary_header(device: Device, binary: bytes) -> bytes:
    """Return a binary's checksum header. The driver crashes on a damaged or foreign binary."""
    made_by = f"{device.info.name}\0{device.info.driver}\0".encode()
    return _MAGIC + hashlib.sha256(made_by + binary).digest()


def _kernels(program: OpenCLProgram, code: Code) -> tuple[KernelInfo, ...]:
    if code.kernels and "specialized" in code.kernels[0].extra:
        return code.kernels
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
def anydev_get_global(module: Program | Library, variable: Variable) -> Region:
    if not isinstance(module, Program) or module.printed is None:
        raise UnsupportedError(f"SYCL gives the host no way to reach {variable.name}")
    return module.printed.variable(variable)


@hookimpl
def anydev_unload_module(device: Device, module: Program | Library) -> None:
    module.close()
    if isinstance(module, Program) and module.printed:
        for buffer in module.printed.buffers:
            device.free(buffer.handle)
