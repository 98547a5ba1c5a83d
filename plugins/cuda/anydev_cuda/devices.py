"""Finding and opening GPUs."""

from __future__ import annotations

import ctypes
import importlib
import os
import threading
from typing import Any

from anydev.plugin import DeviceInfo, Format, Limits, Region, TargetError, hookimpl
from anydev_cuda import errors
from anydev_cuda.driver import (
    Device,
    attribute,
    call,
    compute_capability,
    cu,
    cuda_version,
    library,
)

_OLDEST_DRIVER = 13000
_CODE_FEATURES = frozenset({"fp64", "fp16", "texture"})
_INSTALL = "Install NVIDIA's driver, release 580 or later"


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    _start_driver()
    return [_describe(ordinal) for ordinal in range(call(cu.cuDeviceGetCount, error=TargetError))]


@hookimpl
def anydev_open(info: DeviceInfo) -> Device:
    return Device(info.handle)


@hookimpl
def anydev_release(device: Device) -> None:
    # The driver counts references, so the context lives on for any other library that uses it.
    call(cu.cuDevicePrimaryCtxRelease, device.handle)


@hookimpl
def anydev_native(device: Device, kind: str, item: Any) -> Any:
    if kind == "device":
        return device.context
    if kind == "stream":
        item.exposed = True
    return item.address if isinstance(item, Region) else item.native


@hookimpl
def anydev_bundle_formats(flags: frozenset[str]) -> list[Format]:
    numbers = [int(flag[3:]) for flag in flags if flag[:3] == "sm_" and flag[3:].isdecimal()]
    if not numbers:
        raise TargetError(
            "a CUDA target in a bundle must name the oldest GPU that it is for, as in cuda-sm_80"
        )
    return list(_compiled_formats(max(numbers)))


def _compiled_formats(sm: int) -> tuple[Format, ...]:
    return tuple(Format(name, f"sm_{sm}", _CODE_FEATURES) for name in ("cubin", "ptx"))


def _start_driver() -> None:
    try:
        driver = library()
    except OSError as error:
        raise TargetError(
            f"no NVIDIA driver was found. {_INSTALL}; in a container, also pass the GPU in "
            "(docker run --gpus all)."
        ) from error
    version = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(version)) == 0 and version.value < _OLDEST_DRIVER:
        raise TargetError(
            f"the NVIDIA driver supports CUDA {version.value // 1000}.{version.value % 1000 // 10}"
            f", and this backend needs 13.0. {_INSTALL}, or use the opencl backend."
        )
    # Both steps are slow, and cuInit needs no GIL, so the two run side by side.
    starter = threading.Thread(target=driver.cuInit, args=(0,), name="anydev-cuda-init")
    starter.start()
    try:
        importlib.import_module("cuda.bindings.driver")
    except ImportError as error:
        raise TargetError(
            f"cuda-bindings cannot be imported ({error}). Run: pip install 'cuda-bindings==13.*'"
        ) from error
    finally:
        starter.join()
    try:
        call(cu.cuInit, 0, error=TargetError)
    except TargetError as error:
        status = getattr(error.__cause__, "code", None)
        raise TargetError(f"{error}: {_advice(status)}") from error.__cause__


def _advice(status: int | None) -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if status == errors.NOT_INITIALIZED:
        return (
            "CUDA cannot start in a process forked from one that had used it. Start workers with "
            "multiprocessing's 'spawn' method."
        )
    if visible is not None and status in (errors.NO_DEVICE, errors.INVALID_DEVICE):
        return f"CUDA_VISIBLE_DEVICES={visible!r} selects no GPU. Correct it or unset it."
    if status == errors.NO_DEVICE:
        return "the NVIDIA driver sees no GPU. Check that nvidia-smi lists one."
    return "the NVIDIA driver did not start. Check that nvidia-smi works; after an upgrade, reboot."


def _describe(ordinal: int) -> DeviceInfo:
    handle = call(cu.cuDeviceGet, ordinal, error=TargetError)
    sm = compute_capability(handle)
    name = call(cu.cuDeviceGetName, 256, handle, error=TargetError)
    return DeviceInfo(
        name=name.partition(b"\0")[0].decode(errors="replace"),
        handle=ordinal,
        features=_CODE_FEATURES | {"gpu", "nvidia", f"sm_{sm}"},
        formats=(*_compiled_formats(sm), Format("fatbin")),
        limits=_limits(handle),
        rank=90,
        driver=f"CUDA {cuda_version()}{_driver_release()}",
        pointers=True,
        staged_transfers=True,
        dlpack=(2, ordinal),
    )


def _driver_release() -> str:
    """Read the driver's release, which identifies its PTX compiler and which no API call gives."""
    try:
        with open("/proc/driver/nvidia/version") as file:
            words = file.readline().split()
    except OSError:
        return ""
    return next((f" ({word})" for word in words if word[0].isdigit() and "." in word), "")


def _limits(handle: Any) -> Limits:
    def axes(prefix: str) -> tuple[int, int, int]:
        x, y, z = (attribute(handle, f"{prefix}_{axis}") for axis in "XYZ")
        return x, y, z

    def image_side(side: str) -> int:
        return min(attribute(handle, f"MAXIMUM_{use}2D_{side}") for use in ("TEXTURE", "SURFACE"))

    return Limits(
        max_threads=attribute(handle, "MAX_THREADS_PER_BLOCK"),
        max_block=axes("MAX_BLOCK_DIM"),
        max_grid=axes("MAX_GRID_DIM"),
        max_shared=attribute(handle, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        max_allocation=call(cu.cuDeviceTotalMem, handle, error=TargetError),
        max_texture=(image_side("WIDTH"), image_side("HEIGHT")),
        warp_size=attribute(handle, "WARP_SIZE"),
        compute_units=attribute(handle, "MULTIPROCESSOR_COUNT"),
    )
