"""Loading OpenCL C, `opencl-c-2`, SPIR-V and binaries."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    Code,
    CompileError,
    DeviceInfo,
    KernelInfo,
    Loaded,
    ModuleError,
    Printed,
    Region,
    Source,
    UnsupportedError,
    Variable,
    check_folded,
    describe_spirv,
    hookimpl,
    try_in_child,
)
from anydev_opencl import binaries, health, pocl, signatures
from anydev_opencl.compiler import binary_of, build_binary, build_source
from anydev_opencl.devices import Device
from anydev_opencl.discovery import device_in_trial
from anydev_opencl.errors import translate_errors
from anydev_opencl.handles import Handle
from anydev_opencl.memory import holding


class Module(Handle):
    """A built program, the kernels handed out from it, and the names of those that may print.

    Attributes:
        printed: Its variables and hidden parameters, if it was built from `opencl-c-2`.
    """

    __slots__ = ("kernels", "may_print", "printed")

    def __init__(self, program: Any, binary: bytes, printed: Printed | None = None) -> None:
        super().__init__(program)
        self.printed = printed
        self.may_print = _printing_kernels(binary)
        self.kernels: list[Handle] = []


@hookimpl
@translate_errors("load a module")
def anydev_load_module(device: Device, code: Code) -> Loaded:
    if "pocl" in device.info.features and (fault := pocl.known_errors(device.info.handle)):
        raise UnsupportedError(fault)
    if code.format == "opencl-c-2":
        return _build_printed(device, Printed(code))
    if code.format == "opencl-binary" and code.data.startswith(binaries.MAGIC):
        binary, declared, private = binaries.unwrap(code.data, device.info)
        printed, binary = Printed.unwrap(binary, code)
        _check_pocl_cache(device.info, binary)
        program = build_binary(device.context.native, code.format, binary)
        if printed:
            return _load_printed(device, printed, program, binary)
        kernels = code.kernels or tuple(
            replace(info, extra={"private_bytes": private.get(info.name, 0)})
            for info in _kernels(program, declared)
        )
        return _loaded(Module(program, binary), kernels)

    if code.format == "opencl-c":
        assert code.source is not None
        described = code.kernels
        if "pocl" in device.info.features:
            pocl.check_variables(device.info.handle, described or ())
        program, log = _compile(device, code.source)
    else:
        _check_pocl_cache(device.info, code.data)
        described, log = _check_foreign_binary(device, code), ""
        program = build_binary(device.context.native, code.format, code.data)
    found = _all_kernels(program, expect_none=code.format == "opencl-c" and described == ())
    declared = {each.function_name: signatures.declarations(each) for each in found}
    if described and "specialized" in described[0].extra:
        check_folded(described, partial(_parameter_name, declared))
        kernels = described
    else:
        kernels = _kernels(program, declared, described or ())
    private = {info.name: info.extra.get("private_bytes", 0) for info in kernels}
    built = replace(
        code, format="opencl-binary", data=b"", kernels=kernels, log=log, source=None, path=None
    )
    info = device.info

    def finish(_: int | None = None) -> Code:
        return replace(built, data=binaries.wrap(binary_of(program), info, declared, private))

    lazy = code.format == "opencl-c" and _binary_is_slow(info, declared)
    whole = replace(built, finish=finish) if lazy else finish()
    return replace(_loaded(Module(program, whole.data), kernels), binary=whole)


def _parameter_name(declared: binaries.Declarations, kernel: str, position: int) -> str:
    found = declared.get(kernel, ())
    return found[position].name if position < len(found) else ""


def _binary_is_slow(info: DeviceInfo, kernels: Sized) -> bool:
    """Tell whether to put off asking for a program's binary.

    To give one, PoCL compiles every kernel, while it caches for itself those that have run. With
    one kernel, the binary is worth that: it loads three times as fast as the source.
    """
    return "pocl" in info.features and len(kernels) > 1


def _build_printed(device: Device, printed: Printed) -> Loaded:
    with printed.compiling() as source:
        program, _ = _compile(device, source)
    info, built = device.info, printed.as_binary("opencl-binary")

    def finish(_: int | None = None) -> Code:
        return replace(built, data=binaries.wrap(printed.wrap(binary_of(program)), info, {}, {}))

    whole = replace(built, finish=finish) if _binary_is_slow(info, printed.kernels) else finish()
    return replace(_load_printed(device, printed, program, whole.data), binary=whole)


def _load_printed(device: Device, printed: Printed, program: Any, binary: bytes) -> Loaded:
    printed.allocate(device.info.limits, partial(holding, device), Handle.close)
    module = Module(program, binary, printed)
    return replace(printed.loaded(module), prints=bool(module.may_print))


def _loaded(module: Module, kernels: tuple[KernelInfo, ...]) -> Loaded:
    stateless = all(info.extra.get("stateless") for info in kernels)  # as the describer found
    return Loaded(
        handle=module, kernels=kernels, prints=bool(module.may_print), stateless=stateless
    )


def _printing_kernels(binary: bytes) -> frozenset[str]:
    """Name the kernels that may call `printf`, if the binary is NVIDIA's, which is PTX.

    The CPU drivers print on threads that no hook reaches, so their kernels do not matter here.
    """
    if b"vprintf" not in binary or b".address_size" not in binary:
        return frozenset()
    entries = re.split(r"\.entry\s+", binary.decode(errors="replace"))[1:]
    return frozenset(entry.partition("(")[0].strip() for entry in entries if "call" in entry)


def _check_pocl_cache(info: DeviceInfo, binary: bytes) -> None:
    if "pocl" in info.features and (problem := pocl.cache_problem(binary)):
        raise ModuleError(problem)


def _compile(device: Device, source: Source) -> tuple[Any, str]:
    """Build a source. If the driver cannot build even an empty kernel, report that instead."""
    info = device.info
    may_abort = health.may_lack_a_linker(info) or ("pocl" in info.features and pocl.cache_problem())
    if may_abort and (fault := health.anydev_diagnose(info)):
        raise CompileError(fault, "")
    try:
        return build_source(device.context.native, source)
    except CompileError as error:
        if fault := health.anydev_diagnose(info):
            raise CompileError(fault, error.log) from error
        raise


def _check_foreign_binary(device: Device, code: Code) -> tuple[KernelInfo, ...] | None:
    """Make sure that a binary from elsewhere cannot crash the driver, and describe it if we can."""
    described = code.kernels
    if code.format == "spirv":
        described = described or describe_spirv(code.data)
    else:
        binaries.check_unwrapped(code.data)
    handle = device.info.handle
    try_in_child(_loader, (handle.platform.name, handle.name, code.format), code.data)
    return described


def _loader(platform: str, name: str, format_name: str) -> Callable[[bytes], object]:
    context = cl.Context([device_in_trial(platform, name)])
    return lambda data: _all_kernels(build_binary(context, format_name, data))


def _all_kernels(program: Any, expect_none: bool = False) -> list[Any]:
    try:
        names = program.get_info(cl.program_info.KERNEL_NAMES).split(";")
    except cl.Error as error:
        # Intel's CPU runtime builds a program with no kernels, and then says that it has not.
        if expect_none and error.code == cl.status_code.INVALID_PROGRAM_EXECUTABLE:
            return []
        raise
    return [cl.Kernel(program, name) for name in names if name]


def _kernels(
    program: Any, declared: binaries.Declarations, described: Sequence[KernelInfo] = ()
) -> tuple[KernelInfo, ...]:
    """Describe a program's kernels, from `described` where that agrees with the driver.

    The driver's own macros can make it see another kernel than the describer did.
    """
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
def anydev_get_global(module: Module, variable: Variable) -> Region:
    if module.printed is None:
        raise UnsupportedError(f"OpenCL gives the host no way to reach {variable.name}")
    return module.printed.variable(variable)


@hookimpl
def anydev_unload_module(module: Module) -> None:
    buffers = [each.handle for each in module.printed.buffers] if module.printed else []
    for handle in (*module.kernels, *buffers, module):
        handle.close()
