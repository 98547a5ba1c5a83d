"""Finding every OpenCL device."""

from __future__ import annotations

import ctypes
import os
from typing import Any

import pyopencl as cl

from anydev.plugin import intel_cpu_runtime
from anydev_opencl import environment, pocl

# The start of a vendor's name, and its flag.
_VENDORS = {
    "nvidia": "nvidia",
    "advanced micro devices": "amd",
    "amd": "amd",
    "intel": "intel",
    "apple": "apple",
    "arm": "arm",
    "qualcomm": "qualcomm",
}


def vendor_flags(device: Any) -> set[str]:
    """Name who makes the device. On a CPU that is the driver's maker, as all drivers share it."""
    flags = {"pocl"} if pocl.is_pocl(device.platform) else set()
    maker = (device.platform.vendor if is_cpu(device) else device.vendor).lower()
    return flags | {flag for name, flag in _VENDORS.items() if maker.startswith(name)}


def is_cpu(device: Any) -> bool:
    return bool(device.type & cl.device_type.CPU)


def is_nvidia(features: frozenset[str]) -> bool:
    """Tell from a device's flags whether it has NVIDIA's own driver, and so its quirks."""
    return "nvidia" in features and "pocl" not in features


def find_devices() -> list[Any]:
    """List each device once: GPUs first, then by platform, then in the driver's own order."""
    with intel_cpu_runtime() as runtime, pocl.larger_thread_stacks():
        devices = _devices_of(_platforms())
    environment.restore()
    if runtime and not any(is_cpu(each) and "intel" in vendor_flags(each) for each in devices):
        devices += _devices_of(_platforms_in(runtime))
    # Intel's CPU runtime goes last, so that installing it changes no other device's index.
    return sorted(
        devices,
        key=lambda device: (
            not device.type & cl.device_type.GPU,
            is_cpu(device) and "intel" in vendor_flags(device),
            device.platform.name,
            device.platform.version,
        ),
    )


def device_in_trial(platform: str, name: str) -> Any:
    """Find again, in the process of `try_in_child`, a device that its parent listed."""
    # PoCL unpacks a binary into its cache, where a damaged one would be found again.
    os.environ["POCL_CACHE_DIR"] = os.getcwd()
    return next(d for d in find_devices() if (d.platform.name, d.name) == (platform, name))


def why_no_pocl() -> str | None:
    """Say why PoCL is installed and yet lists no device, if its cache folder is the cause."""
    for platform in filter(pocl.is_pocl, _platforms()):
        if not _devices_of([platform]) and (problem := pocl.cache_problem()):
            return problem
    return None


def _platforms() -> list[Any]:
    try:
        # anydev-icd's platform has anydev's own devices.
        return [each for each in cl.get_platforms() if _name_of(each) != "anydev"]
    except cl.Error:
        return []  # which is how a loader says that it found no driver


def _name_of(platform: Any) -> str:
    try:
        return str(platform.name)
    except cl.Error:
        return ""  # one broken driver must not hide the others


def _platforms_in(path: str) -> list[Any]:
    """List a driver's platforms directly, for a loader that started without it or is too old."""
    try:
        driver = ctypes.CDLL(path)
    except OSError:
        return []
    # Under version 2 of cl_khr_icd, only a loader can make a driver's objects usable.
    if driver.clGetExtensionFunctionAddress(b"clIcdSetPlatformDispatchDataKHR"):
        return []
    platform = ctypes.c_void_p()
    if driver.clGetPlatformIDs(1, ctypes.byref(platform), None):
        return []
    return [cl.Platform.from_int_ptr(platform.value)]


def _devices_of(platforms: list[Any]) -> list[Any]:
    # A driver that is registered twice, or installed in two places, is listed twice.
    found: dict[tuple[str, str, tuple[str, ...]], list[Any]] = {}
    for platform in platforms:
        try:
            devices = [device for device in platform.get_devices() if device.available]
            names = tuple(device.name for device in devices)
            found.setdefault((platform.name, platform.version, names), devices)
        except cl.Error:
            continue  # a driver whose hardware is absent must not hide the others
    return [device for devices in found.values() for device in devices]
