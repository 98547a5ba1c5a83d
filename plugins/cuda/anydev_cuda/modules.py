"""Loading cubins, fatbins and PTX."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from anydev.plugin import Code, Format, Loaded, ModuleError, Region, Variable, hookimpl
from anydev_cuda import linker
from anydev_cuda.driver import Device, cu
from anydev_cuda.formats import fatbin
from anydev_cuda.formats.cubin import Cubin


@hookimpl
def anydev_load_module(device: Device, code: Code) -> Loaded:
    if code.format in linker.PTX_FORMATS:
        cubin = Cubin(linker.assemble(device, code))
    elif code.format == "fatbin":
        cubin = _unpack(device, code.data)
    else:
        cubin = Cubin(code.data)
        if not cubin.architecture.runs_on(device.sm):
            raise _wrong_gpu(f"the cubin is for {cubin.architecture}", device)
    image = cubin.data
    if code.format == "cubin" and cubin.relocatable:
        image = linker.link(device, "CUBIN", image, cubin.architecture)
    device.prints |= b"vprintf" in image
    if code.kernels is None:
        if code.format in linker.PTX_FORMATS:
            from anydev_cuda.formats import ptx

            kernels, variables = ptx.describe(code.data.decode("ascii", "replace"))
        else:
            kernels, variables = cubin.describe()
        code = replace(code, kernels=kernels, variables=variables)
    binary = replace(code, format="cubin", data=image, arch=f"sm_{device.sm}", source=None)
    return Loaded(
        handle=_load(device, image),
        kernels=code.kernels,
        variables=code.variables,
        binary=None if image is code.data else binary,
        prints=device.prints,
        stateless=not cubin.relocatable and cubin.is_stateless(),
    )


def _unpack(device: Device, data: bytes) -> Cubin:
    """Return the cubin to load for a fatbin."""
    members = fatbin.members(data)
    fitting = fatbin.for_gpu(members, device.sm)
    if not fitting:
        held = ", ".join(f"{member.kind} for {member.architecture}" for member in members)
        raise _wrong_gpu(f"the fatbin holds {held or 'nothing'}", device)
    if fitting[0].kind == "cubin":
        cubin = Cubin(fitting[0].unpack())
        if not cubin.relocatable and cubin.architecture.runs_on(device.sm):
            return cubin
    return Cubin(linker.link(device, "FATBINARY", data, fitting[0].architecture))


def _load(device: Device, image: bytes) -> Any:
    try:
        return device.call(cu.cuModuleLoadData, image, error=ModuleError)
    except ModuleError as error:
        raise ModuleError(
            f"the CUDA driver refused the module ({error}). Build it again for sm_{device.sm}, "
            "with a toolkit whose major version is not newer than the driver's."
        ) from error.__cause__


def _wrong_gpu(what: str, device: Device) -> ModuleError:
    return ModuleError(
        f"{what}, and this GPU is sm_{device.sm}. Build it again with nvcc -arch=sm_{device.sm}, "
        "or load PTX for an older GPU with no `a` or `f` suffix, which every newer one runs."
    )


@hookimpl
def anydev_unload_module(device: Device, module: Any) -> None:
    device.call(cu.cuModuleUnload, module, error=ModuleError)


@hookimpl
def anydev_get_global(device: Device, module: Any, variable: Variable) -> Region:
    symbol = (variable.symbol or variable.name).encode()
    address, nbytes = device.call(cu.cuModuleGetGlobal, module, symbol, error=ModuleError)
    return Region(int(address), 0, nbytes)


@hookimpl
def anydev_bundle_check(code: Code, format: Format) -> None:
    from anydev_cuda.bundling import check

    check(code, format)
