"""Describing and opening devices."""

from __future__ import annotations

import ctypes
import os
import signal
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    DeviceInfo,
    FaultRecords,
    Format,
    Limits,
    Sampler,
    TargetError,
    UnsupportedError,
    hookimpl,
    printed_bundle_formats,
    printed_format,
    unlisted_gpus,
)
from anydev_opencl import driver
from anydev_opencl.discovery import find_devices, is_cpu, is_nvidia, vendor_flags, why_no_pocl
from anydev_opencl.errors import status_name
from anydev_opencl.faults import fault_records
from anydev_opencl.handles import Handle, buffer_at

_GPU_DRIVERS = {
    "amd": "apt install rocm-opencl-runtime, from AMD's ROCm repository",
    "intel": "apt install intel-opencl-icd",
    "nvidia": "apt install nvidia-opencl-icd; on Ubuntu, its package is libnvidia-compute-*. "
    "In a container, put the line libnvidia-opencl.so.1 in /etc/OpenCL/vendors/nvidia.icd",
}
_LOOP_LIMIT = (
    "Mesa's software driver ends a kernel's loops after 65,535 turns in all, which gives wrong "
    "results. Use the target 'host', or another driver."
)


@dataclass(frozen=True, eq=False)
class Device:
    """An open device.

    Attributes:
        info: As `anydev_devices` gave it. Its `handle` is the `pyopencl.Device`.
        context: A context of this device alone.
        internal_queue: A queue for the backend's own short commands, which never wait for a user's.
        faults: Where kernels in `opencl-c-2` report a failed `assert`.
        samplers: The samplers made so far, by their settings.
        pinned: The buffer and the mapping behind each pinned array, by the array's address.
        image_objects: The image and the sampler of each texture and surface object.
        stand_ins: An image of each kind, for the hidden parameters that a launch does not use.
    """

    info: DeviceInfo
    context: Handle
    internal_queue: Handle
    faults: FaultRecords
    samplers: dict[Sampler, Handle] = field(default_factory=dict)
    pinned: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    image_objects: dict[int, tuple[Any, Sampler | None]] = field(default_factory=dict)
    stand_ins: dict[str, Any] = field(default_factory=dict)


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    devices, problem = find_devices(), why_no_pocl()
    if not devices:
        advice = (
            "Install your GPU's OpenCL driver, or one for the CPU: pip install intel-opencl-rt "
            "on x86-64 Linux or Windows, or apt install pocl-opencl-icd on Debian or Ubuntu"
        )
        raise TargetError(f"no OpenCL driver reports a device. {problem or advice}")
    if problem:
        with suppress(RuntimeWarning):  # even under `-W error`, the other drivers must be listed
            warnings.warn(f"PoCL lists no device. {problem}", RuntimeWarning, stacklevel=1)
    return [_describe(device) for device in devices]


@hookimpl
def anydev_missing_gpus(devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    cause = "no OpenCL driver lists it. Install or update its driver"
    if folder := os.environ.get("OCL_ICD_VENDORS"):
        cause = f"no OpenCL driver in OCL_ICD_VENDORS={folder} lists it. Unset that, or install one"
    advice = {vendor: f"{cause}: {command}" for vendor, command in _GPU_DRIVERS.items()}
    return unlisted_gpus(devices, advice, (Format("opencl-c"), Format("opencl-c-2")))


@hookimpl
def anydev_open(info: DeviceInfo) -> Device:
    try:
        context = cl.Context([info.handle])
        internal_queue = cl.CommandQueue(context)
    except cl.Error as error:
        raise TargetError(
            f"the OpenCL driver could not open {info.name}: {status_name(error.code)}"
        ) from error
    handle = Handle(context)
    return Device(info, handle, Handle(internal_queue), fault_records(handle))


@hookimpl
def anydev_release(device: Device) -> None:
    made = *device.samplers.values(), *device.stand_ins.values(), *device.faults.close()
    for handle in (*made, device.internal_queue, device.context):
        handle.close()


@hookimpl
def anydev_native(device: Device, kind: str, item: Any) -> Any:
    if kind == "device":
        return device.context.native
    if kind != "memory":
        return item.native
    alignment = device.info.limits.offset_alignment
    if item.offset % alignment:
        raise UnsupportedError(
            f"this view starts {item.offset} bytes into its buffer, and an OpenCL sub-buffer must "
            f"start at a multiple of {alignment}. Copy it into a buffer of its own."
        )
    return buffer_at(item)


@hookimpl
def anydev_bundle_formats(flags: frozenset[str]) -> list[Format]:
    # A binary suits only the driver that made it, so a bundle carries the text.
    features = flags | {"texture"} if "images" in flags else flags
    return [
        Format("opencl-c", features=features),
        *printed_bundle_formats(_with_addresses(features)),
    ]


def _with_addresses(features: frozenset[str]) -> frozenset[str]:
    """Note that a CPU's buffers never move. OpenCL lets a GPU's move between launches."""
    return features | {"addresses"} if "cpu" in features else features


def _describe(device: Any) -> DeviceInfo:
    extensions = device.extensions.split()
    is_gpu = device.type & cl.device_type.GPU
    has = {
        "gpu": is_gpu,
        "discrete": is_gpu and not _optional(device, "host_unified_memory", True),
        "cpu": is_cpu(device),
        "accelerator": device.type & cl.device_type.ACCELERATOR,
        "fp64": "cl_khr_fp64" in extensions,
        "fp16": "cl_khr_fp16" in extensions,
        "texture": device.image_support,
        # Arrays and 1-D images came with OpenCL 1.2, as did this query.
        "images": device.image_support and _optional(device, "image_max_array_size", 0),
    }
    features = frozenset(vendor_flags(device) | {flag for flag, present in has.items() if present})
    loads = {"opencl-c": device.compiler_available, "opencl-binary": True}
    loads["spirv"] = "SPIR-V" in _optional(device, "il_version", "")
    formats = [Format(name, features=features) for name, ok in loads.items() if ok]
    if device.compiler_available:
        formats.append(printed_format(_with_addresses(features), partial(_query, device)))
    return DeviceInfo(
        name=device.name.strip(),
        handle=device,
        features=features,
        formats=tuple(formats),
        limits=_limits(device, features),
        rank=50,
        driver=f"{device.platform.name} {device.driver_version}",
        staged_transfers=is_nvidia(features),
        # PoCL steps over a kernel's integer division by zero in its handler.
        signals=(signal.SIGFPE,) if {"pocl", "cpu"} <= features else (),
        warning=_LOOP_LIMIT if device.name.startswith("llvmpipe") else "",
    )


def _limits(device: Any, features: frozenset[str]) -> Limits:
    x, y, z = (*device.max_work_item_sizes, 1, 1)[:3]
    images = (device.image2d_max_width, device.image2d_max_height)
    nvidia = "nvidia" in features
    most = device.max_work_group_size
    if "cl_amd_device_attribute_query" in device.extensions.split():
        # AMD's drivers report 256, and run larger blocks of a kernel that requires them.
        most = max(most, _optional(device, "max_work_group_size_amd", 0))
    return Limits(
        max_threads=most,
        max_block=(x, y, z),
        # OpenCL has no query for it. NVIDIA's driver has the limits of CUDA.
        max_grid=(2**31 - 1, 65535, 65535) if nvidia else Limits().max_grid,
        max_shared=device.local_mem_size,
        max_allocation=device.max_mem_alloc_size // 256 * 256,
        max_texture=images if "texture" in features else (0, 0),
        offset_alignment=device.mem_base_addr_align // 8,
        preferred_threads=min(256, device.max_work_group_size),
        warp_size=_optional(device, "warp_size_nv", None) if nvidia else None,
        tiles="cpu-across" if "cpu" in features else "gpu" if "gpu" in features else None,
        compute_units=device.max_compute_units,
        # OpenCL has no query for it either. Intel's CPU runtime wraps a greater id as an `int`.
        max_global_id=2**63 - 1 if "pocl" in features and device.address_bits == 64 else 2**31 - 1,
        **(_image_limits(device) if "images" in features else {}),
    )


def _image_limits(device: Any) -> dict[str, Any]:
    width, height = device.image2d_max_width, device.image2d_max_height
    layers = device.image_max_array_size
    solid = device.image3d_max_width, device.image3d_max_height, device.image3d_max_depth
    return {
        "max_image1d": (width,),
        "max_image1d_array": (width, layers),
        "max_image2d": (width, height),
        "max_image2d_array": (width, height, layers),
        "max_image3d": solid,
    }


def _query(device: Any, name: int) -> bytes:
    size = ctypes.c_size_t()
    driver.device_info(device.int_ptr, name, 0, None, ctypes.byref(size))
    answer = ctypes.create_string_buffer(size.value)
    driver.device_info(device.int_ptr, name, size.value, answer, None)
    return answer.raw


def _optional(device: Any, name: str, default: Any) -> Any:
    """Read a property that older drivers lack."""
    try:
        return getattr(device, name)
    except (cl.Error, AttributeError):
        return default
