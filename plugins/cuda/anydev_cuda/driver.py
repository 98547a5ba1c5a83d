"""Loading the driver, and calling it in a device's context."""

from __future__ import annotations

import ctypes
import functools
import importlib
import struct
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from anydev.plugin import Error, LaunchError, import_extension
from anydev_cuda.errors import translate

_ENTRY_POINTS = (
    "cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuStreamSynchronize",
    "cuCtxGetCurrent", "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2",
    "cuThreadExchangeStreamCaptureMode", "cuMemcpyDtoDAsync_v2", "cuMemsetD8Async",
    "cuMemsetD16Async", "cuMemsetD32Async", "cuMemsetD2D32Async", "cuEventRecord",
    "cuStreamIsCapturing", "cuStreamGetId",
)  # fmt: skip


def _binding(name: str) -> Any:
    value = getattr(importlib.import_module("cuda.bindings.driver"), name)
    setattr(cu, name, value)
    return value


cu: Any = ModuleType("cu")
"""`cuda.bindings.driver`, imported on first use: it takes as long as NumPy does."""
cu.__getattr__ = _binding


@functools.cache
def library() -> ctypes.CDLL:
    """The driver's shared library. Raises `OSError` where there is none."""
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def call(function: Callable[..., Any], *args: Any, error: type[Error] = LaunchError) -> Any:
    """Call the driver and return its output, or a tuple if there are several.

    A failure raises `error`, unless it is out-of-memory or the loss of the device.
    """
    result = function(*args)
    if result[0]:
        raise translate(result[0], function.__name__, error)
    return result[1] if len(result) == 2 else result[1:]


class Scope:
    """Makes a context current. The C extension's replaces it, as Ctrl-C cannot interrupt that."""

    context: Any
    _thread = threading.local()

    def __enter__(self) -> None:
        call(cu.cuCtxPushCurrent, self.context)
        relaxed = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        mode = call(cu.cuThreadExchangeStreamCaptureMode, relaxed)
        vars(self._thread).setdefault("modes", []).append(mode)

    def __exit__(self, *exception: object) -> None:
        cu.cuThreadExchangeStreamCaptureMode(self._thread.modes.pop())
        cu.cuCtxPopCurrent()


# This call also lets the package's other modules import an extension that zig built.
if not TYPE_CHECKING and import_extension("anydev_cuda._native"):
    from anydev_cuda._native import Scope


class Device(Scope):
    """An open GPU. It uses the primary context, which PyTorch and CuPy share.

    Inside `with device:` that context is the thread's current one, and the thread's capture mode is
    relaxed. In any other mode, to allocate, free or query would ruin another library's capture.

    `prints` tells whether it has loaded code that calls `printf`, and `entry_points` is the
    `struct driver` of `_native.c`.
    """

    def __init__(self, ordinal: int) -> None:
        self.handle = call(cu.cuDeviceGet, ordinal)
        self.context = call(cu.cuDevicePrimaryCtxRetain, self.handle)
        self.sm = compute_capability(self.handle)
        self.prints = False
        words = [ctypes.cast(library()[name], ctypes.c_void_p).value for name in _ENTRY_POINTS]
        self.entry_points = struct.pack(f"{len(words) + 2}P", *words, int(self.context), 0)

    def _cannot_enter(self, status: int) -> NoReturn:
        raise translate(cu.CUresult(status), "cuCtxPushCurrent", LaunchError)

    def call(
        self, function: Callable[..., Any], *args: Any, error: type[Error] = LaunchError
    ) -> Any:
        """Make one `call` in this device's context."""
        with self:
            return call(function, *args, error=error)


def attribute(handle: Any, name: str) -> int:
    """Read `CU_DEVICE_ATTRIBUTE_<name>` of a `CUdevice`."""
    which = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call(cu.cuDeviceGetAttribute, which, handle))


def most_shared(handle: Any) -> int:
    """Return the most shared memory that a block can have. Before Volta there is no opting in."""
    opted_in = attribute(handle, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
    return opted_in or attribute(handle, "MAX_SHARED_MEMORY_PER_BLOCK")


def compute_capability(handle: Any) -> int:
    """Return a `CUdevice`'s NN of `sm_NN`."""
    major, minor = (attribute(handle, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    return major * 10 + minor


def cuda_version() -> str:
    """Return the newest CUDA release that the driver supports, such as `13.0`."""
    version = call(cu.cuDriverGetVersion)
    return f"{version // 1000}.{version % 1000 // 10}"
