"""Lists wgpu's adapters, and opens them."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

from anydev.plugin import (
    DeviceInfo,
    Format,
    LaunchError,
    Limits,
    TargetError,
    hookimpl,
    unlisted_gpus,
)
from anydev_wgpu import discovery, features
from anydev_wgpu.compiled import format
from anydev_wgpu.driver import Device
from anydev_wgpu.worker import Worker

_APIS = {
    "Metal": ("metal",),
    "Vulkan": ("vulkan",),
    "D3D12": ("d3d12compute",),
    "OpenGL": ("opengl", "openglcompute"),
    "OpenGLES": ("opengl", "openglcompute"),
}
_VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x8086: "intel", 0x106B: "apple"}
anydev_flags = frozenset(features.FLAGS)
_NO_ADAPTER = (
    "wgpu found no Vulkan, Metal, Direct3D 12 or OpenGL driver. Install your GPU's driver or, for "
    "Mesa's software ones on Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1 libegl1 "
    "libegl-mesa0 libgl1-mesa-dri libgles2"
)
_GPU_DRIVERS = {
    "amd": "apt install mesa-vulkan-drivers libvulkan1",
    "intel": "apt install mesa-vulkan-drivers libvulkan1",
    "nvidia": "apt install nvidia-vulkan-icd libvulkan1; on Ubuntu, its package is libnvidia-gl-*",
}


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    """List each adapter that runs compute shaders: GPUs first, and OpenGL after the other APIs."""
    try:
        found = discovery.find()
    except (ImportError, OSError, RuntimeError) as error:
        raise TargetError(f"wgpu does not load ({error}). Run: pip install -U wgpu") from error
    usable = [_describe(index, each) for index, each in enumerate(found) if _can_compute(each)]
    if not usable:
        raise TargetError(_NO_ADAPTER)
    return sorted(usable, key=lambda info: ("cpu" in info.features, "opengl" in info.apis))


@hookimpl
def anydev_missing_gpus(devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    """Describe the GPUs that have no Vulkan driver."""
    cause = "no Vulkan driver lists it. Install or update its driver"
    advice = {vendor: f"{cause}: {command}" for vendor, command in _GPU_DRIVERS.items()}
    on_vulkan = [info for info in devices if "vulkan" in info.apis]
    return unlisted_gpus(on_vulkan, advice, _formats(frozenset()), ("vulkan", "webgpu"))


@hookimpl
def anydev_open(info: DeviceInfo) -> Device:
    """Open an adapter."""
    try:
        return Device(info.handle, _worker(info.handle))
    except LaunchError as error:
        raise TargetError(f"cannot open {info.name} ({info.driver}): {error}") from error


@hookimpl
def anydev_release(device: Device) -> None:
    """Drop the wgpu device."""
    device.call(device.close)


@hookimpl
def anydev_native(device: Device, kind: str, item: Any) -> Any:
    """Return wgpu's `GPUDevice`, `GPUQueue`, `GPUBuffer` or `GPUComputePipeline`."""
    if kind == "memory":
        return item.handle.buffer
    if kind == "kernel":  # its newest pipeline, if it has one yet
        return next((each.native for each in reversed([*item.pipelines.values()])), None)
    return device.gpu.queue if kind == "stream" else device.gpu


@hookimpl
def anydev_bundle_formats(flags: frozenset[str]) -> tuple[Format, ...]:
    """Name the formats. Compiled code may use only the features that the target names."""
    return _formats(flags | {"int64"} if "fp64" in flags else flags)


def _formats(flags: frozenset[str]) -> tuple[Format, ...]:
    # SPIR-V for Vulkan and for OpenCL share nothing but their encoding; `arch` tells them apart.
    return Format("wgsl"), Format("spirv", "vulkan"), Format("glsl"), format.for_flags(flags)


@functools.cache
def _worker(index: int) -> Worker:
    """Return an adapter's thread. Its devices share one, since they share its OpenGL context."""
    return Worker()


def _can_compute(adapter: Any) -> bool:
    """Tell whether an adapter runs compute shaders.

    wgpu asks for OpenGL 3.3 and writes shaders in the version that it gets. NVIDIA's driver gives
    just that, with the limits of a later one.
    """
    api = adapter.info["backend_type"]
    version = re.match(r"(\d+)\.(\d+)", adapter.info["description"])
    if api == "OpenGL" and version and (int(version[1]), int(version[2])) < (4, 3):
        return False
    return api in _APIS and adapter.limits["max-compute-invocations-per-workgroup"] > 0


def _describe(index: int, adapter: Any) -> DeviceInfo:
    info, limits = adapter.info, adapter.limits
    flags = features.flags(adapter)
    flags.add("cpu" if info["adapter_type"] == "CPU" else "gpu")
    if info["adapter_type"] == "DiscreteGPU":
        flags.add("discrete")
    flags |= {name for vendor, name in _VENDORS.items() if vendor == info["vendor_id"]}
    x, y, z = (limits[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
    groups = limits["max-compute-workgroups-per-dimension"]
    return DeviceInfo(
        name=info["device"],
        handle=index,
        features=frozenset(flags),
        formats=_formats(frozenset({*flags, "partial"})),
        limits=Limits(
            max_threads=limits["max-compute-invocations-per-workgroup"],
            max_block=(x, y, z),
            max_grid=(groups, groups, groups),
            max_shared=limits["max-compute-workgroup-storage-size"],
            max_allocation=limits["max-buffer-size"] // 256 * 256,
            offset_alignment=limits["min-storage-buffer-offset-alignment"],
        ),
        apis=(*_APIS[info["backend_type"]], "webgpu"),
        rank=30,
        driver=f"{info['backend_type']} {info['description']}",
    )
