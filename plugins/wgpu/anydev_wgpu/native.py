"""Calls wgpu-native itself, where wgpu-py has no call or too slow a one.

This is the only file that knows wgpu-py's insides, which its pinned version keeps as they are.
"""

# ruff: noqa: SLF001
from __future__ import annotations

import functools
from typing import Any


@functools.cache
def _api() -> Any:
    from wgpu.backends.wgpu_native import _api

    return _api


def trusted_module(gpu: Any, text: str, bounds_checks: bool) -> Any:
    """Make a `GPUShaderModule` of WGSL, without the counter that wgpu adds to each loop."""
    api = _api()
    ffi, lib, data = api.ffi, api.lib, text.encode()
    code = ffi.from_buffer(data)
    source = ffi.new("WGPUShaderSourceWGSL *", {"code": (code, len(data))})
    source.chain.sType = lib.WGPUSType_ShaderSourceWGSL
    descriptor = ffi.new("WGPUShaderModuleDescriptor *")
    descriptor.nextInChain = ffi.addressof(source, "chain")
    checks = 1 if bounds_checks else 0  # WGPUShaderRuntimeChecks_BoundsChecks, or _None
    module = api.libf.wgpuDeviceCreateShaderModuleTrusted(gpu._internal, descriptor, checks)
    return api.GPUShaderModule("", module, gpu)


def release(gpu: Any) -> None:
    """End a `GPUDevice` now.

    It refers to itself, so it would keep its memory and its threads until the collector ran, on
    any thread. Its `destroy` leaves the memory too.
    """
    gpu._release()
