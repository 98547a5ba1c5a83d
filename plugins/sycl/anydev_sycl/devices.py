"""Finding and opening devices."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dpctl

from anydev.plugin import (
    DeviceInfo,
    FaultRecords,
    Format,
    HostBytes,
    Limits,
    OutOfMemoryError,
    TargetError,
    hookimpl,
    intel_cpu_runtime,
    printed_bundle_formats,
    printed_format,
    unlisted_gpus,
)
from anydev_sycl import beneath, bridge, driver
from anydev_sycl.errors import check_queued
from anydev_sycl.faults import copy_and_clear
from anydev_sycl.libraries import Function

_VENDORS = {"intel": "intel", "nvidia": "nvidia", "amd": "amd", "advanced micro": "amd"}
_ALIGNMENT = 256

_idle_queues: dict[Any, list[int]] = {}
"""The idle queues of each `dpctl.SyclDevice`. They outlive `release`, as its context does."""


@dataclass(eq=False)
class Device:
    """An open device.

    Attributes:
        info: As `anydev_devices` gave it. Its `handle` is the `dpctl.SyclDevice`.
        context: The platform's default context, so that other libraries can use our memory.
        internal_queue: A queue to allocate through, and for the backend's own short copies.
        exported_queue: The `dpctl.SyclQueue` named in exported arrays, where their consumers work.
        faults: Where kernels in `opencl-c-2` report a failed `assert`.
    """

    info: DeviceInfo
    context: Any
    internal_queue: int = 0
    exported_queue: Any = None
    faults: FaultRecords = field(init=False)

    def __post_init__(self) -> None:
        self.faults = FaultRecords(self.holding, copy_and_clear)

    def allocate(self, nbytes: int, scope: str) -> int:
        address = driver.allocators[scope](_ALIGNMENT, nbytes, self.internal_queue)
        if not address:
            raise OutOfMemoryError(f"SYCL could not allocate {nbytes} bytes in the scope {scope!r}")
        return int(address)

    def free(self, address: int) -> None:
        driver.free(address, self.internal_queue)

    def holding(self, content: HostBytes) -> int:
        """Make device memory that holds some bytes."""
        address = self.allocate(content.nbytes, "global")
        if event := driver.memcpy(
            self.internal_queue, address, content.ctypes.data, content.nbytes
        ):
            driver.event_wait(event)
        else:
            self.free(address)
        check_queued(event, "a copy")
        return address

    def take_queue(self) -> int:
        """Return an idle in-order queue that has profiling."""
        with suppress(KeyError, IndexError):
            return _idle_queues[self.info.handle].pop()
        refs = self.context.addressof_ref(), self.info.handle.addressof_ref()
        queue = driver.queue_create(
            *refs, bridge.address("bridge_handler"), driver.IN_ORDER | driver.PROFILING
        )
        if not queue:
            raise TargetError(f"the SYCL runtime could not make a queue on {self.info.name}")
        return int(queue)

    def return_queue(self, queue: int) -> None:
        """Keep an idle queue for reuse: the runtime never frees all of one that has run work."""
        bridge.library().bridge_work_threw(queue)  # clears errors that are not its next user's
        _idle_queues.setdefault(self.info.handle, []).append(queue)


@hookimpl
def anydev_devices() -> list[DeviceInfo]:
    with intel_cpu_runtime() as runtime:
        listed = dpctl.get_devices()
    # SYCL lists every OpenCL driver, but those without unified memory, such as PoCL, are no use.
    devices = [_describe(each) for each in listed if each.has_aspect_usm_device_allocations]
    if not devices:
        raise TargetError(
            "SYCL reports no device with unified shared memory. "
            + (
                "Intel's CPU runtime is installed, so either ONEAPI_DEVICE_SELECTOR hides it or "
                f"dpctl looked for devices before anydev did. Then set OCL_ICD_FILENAMES={runtime}"
                if runtime
                else "Install your GPU's driver, or one for the CPU: pip install intel-opencl-rt"
            )
        )
    # The sort is stable. A GPU appears once for each API, and OpenCL's takes portable kernels.
    return sorted(devices, key=lambda d: ("gpu" not in d.features, "via_opencl" not in d.features))


@hookimpl
def anydev_missing_gpus(devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    if "ONEAPI_DEVICE_SELECTOR" in os.environ:
        return []
    # dpctl's wheel drives no other vendor's GPU.
    advice = "SYCL does not list it. Install or update its driver: apt install intel-opencl-icd"
    return unlisted_gpus(devices, {"intel": advice}, (Format("opencl-c"), Format("opencl-c-2")))


@hookimpl
def anydev_open(info: DeviceInfo) -> Device:
    device = Device(info, info.handle.sycl_platform.default_context)
    device.internal_queue = device.take_queue()
    return device


@hookimpl
def anydev_release(device: Device) -> None:
    for address in device.faults.close():
        device.free(address)
    device.return_queue(device.internal_queue)


@hookimpl
def anydev_native(device: Device, kind: str, item: Any) -> Any:
    if kind == "device":
        return device.info.handle
    if kind == "memory":
        return item.address
    if kind == "stream":
        return item.native
    if isinstance(item, Function):
        return item.plan.function
    from dpctl.program import _program

    name = ctypes.c_char_p(item.info.name.encode())
    return driver.wrap(_program, "SyclKernel_Make", ctypes.c_void_p(item.ref), name)


@hookimpl
def anydev_bundle_formats(flags: frozenset[str]) -> list[Format]:
    formats = [Format(name, features=flags) for name in ("opencl-c", "spirv", "shared-library")]
    return [*formats, *printed_bundle_formats(flags | {"addresses"})]


def _describe(device: Any) -> DeviceInfo:
    api = device.backend.name
    has = {
        "gpu": device.is_gpu,
        "cpu": device.is_cpu,
        "accelerator": device.is_accelerator,
        "fp64": device.has_aspect_fp64,
        "fp16": device.has_aspect_fp16,
    }
    vendors = {flag for name, flag in _VENDORS.items() if device.vendor.lower().startswith(name)}
    features = frozenset({f"via_{api}", *vendors, *(flag for flag in has if has[flag])})
    formats = {
        "opencl": ("opencl-c", "sycl-binary", "spirv"),
        "level_zero": ("opencl-c", "spirv", "sycl-binary"),
    }.get(api, ())
    loads = [*map(Format, (*formats, "shared-library"))]
    if formats:
        # The translator to SPIR-V is given no extensions, so Level Zero is said to have none.
        query = partial(beneath.device_info, device) if api == "opencl" else None
        loads.append(printed_format(features | {"addresses"}, query))
    scopes = {
        "global": True,
        "shared": device.has_aspect_usm_shared_allocations,
        "host": device.has_aspect_usm_host_allocations,
    }
    z, y, x = device.max_work_item_sizes3d
    return DeviceInfo(
        name=device.name.strip(),
        handle=device,
        features=features,
        formats=tuple(loads),
        limits=Limits(
            max_threads=device.max_work_group_size,
            max_block=(x, y, z),
            max_shared=device.local_mem_size,
            max_allocation=device.max_mem_alloc_size // 256 * 256,
            preferred_threads=min(256, device.max_work_group_size),
            tiles="cpu-across" if "cpu" in features else "gpu" if "gpu" in features else None,
            compute_units=device.max_compute_units,
            max_global_id=2**31 - 1,  # Intel's CPU runtime wraps a greater one as an `int`
        ),
        rank=40,
        driver=f"{api} {device.driver_version}",
        scopes=tuple(scope for scope in scopes if scopes[scope]),
        pointers=True,
    )
