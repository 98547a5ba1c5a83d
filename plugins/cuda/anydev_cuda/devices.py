"""Finding and opening GPUs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from anydev.plugin import DeviceInfo, Format, Limits, Region, TargetError, hookimpl
from anydev_cuda import starting
from anydev_cuda.driver import (
    Device,
    attribute,
    call,
    compute_capability,
    cu,
    cuda_version,
    most_shared,
)

_CODE_FEATURES = frozenset({"fp64", "fp16", "texture"})


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    starting.start()
    return [_describe(ordinal) for ordinal in range(call(cu.cuDeviceGetCount, error=TargetError))]


@hookimpl
def anydev_missing_gpus(devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    if devices or not starting.has_gpu():
        return []
    formats = tuple(map(Format, ("cubin", "ptx-2", "ptx", "fatbin")))
    features = frozenset({"gpu", "nvidia"})
    return [DeviceInfo(name="NVIDIA GPU", handle=None, features=features, formats=formats)]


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
    more: dict[str, set[str]] = {"cubin": set(), "ptx-2": {"images"}, "ptx": set()}
    return tuple(Format(name, f"sm_{sm}", _CODE_FEATURES | more[name]) for name in more)


def _describe(ordinal: int) -> DeviceInfo:
    handle = call(cu.cuDeviceGet, ordinal, error=TargetError)
    sm = compute_capability(handle)
    name = call(cu.cuDeviceGetName, 256, handle, error=TargetError)
    discrete = () if attribute(handle, "INTEGRATED") else ("discrete",)
    return DeviceInfo(
        name=name.partition(b"\0")[0].decode(errors="replace"),
        handle=ordinal,
        features=_CODE_FEATURES | {"gpu", "nvidia", "images", f"sm_{sm}", *discrete},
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

    def sides(kind: str, *names: str) -> Any:
        """Every image is both a texture and a surface, so the lesser limits hold."""
        uses = ("TEXTURE", "SURFACE")
        return tuple(
            min(attribute(handle, f"MAXIMUM_{use}{kind}_{name}") for use in uses) for name in names
        )

    return Limits(
        max_threads=attribute(handle, "MAX_THREADS_PER_BLOCK"),
        max_block=axes("MAX_BLOCK_DIM"),
        max_grid=axes("MAX_GRID_DIM"),
        max_shared=most_shared(handle),
        max_static_shared=attribute(handle, "MAX_SHARED_MEMORY_PER_BLOCK"),
        max_allocation=call(cu.cuDeviceTotalMem, handle, error=TargetError),
        max_texture=sides("2D", "WIDTH", "HEIGHT"),
        warp_size=attribute(handle, "WARP_SIZE"),
        compute_units=attribute(handle, "MULTIPROCESSOR_COUNT"),
        tiles="gpu",
        max_image1d=sides("1D", "WIDTH"),
        max_image1d_array=sides("1D_LAYERED", "WIDTH", "LAYERS"),
        max_image2d=sides("2D", "WIDTH", "HEIGHT"),
        max_image2d_array=sides("2D_LAYERED", "WIDTH", "HEIGHT", "LAYERS"),
        max_image3d=sides("3D", "WIDTH", "HEIGHT", "DEPTH"),
    )
