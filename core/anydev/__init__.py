"""One runtime for compute kernels on the CPU, CUDA, OpenCL, SYCL and WebGPU."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from anydev.errors import (
    ArgumentError,
    CompileError,
    DeviceLostError,
    Error,
    LaunchError,
    ModuleError,
    OutOfMemoryError,
    ReleasedError,
    TargetError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from anydev import cache, plugin
    from anydev.hardware import Device
    from anydev.launch.arguments import Local, Param
    from anydev.launch.bound import BoundLaunch
    from anydev.launch.graph import Graph
    from anydev.launch.kernel import Kernel
    from anydev.memory.buffer import Buffer
    from anydev.memory.copies import copy
    from anydev.memory.importing import from_dlpack
    from anydev.memory.mirror import Mirror
    from anydev.modules import Module
    from anydev.plugin import Sampler
    from anydev.registry import register, unregister
    from anydev.routing import device, devices
    from anydev.stream import Event, Stream
    from anydev.target import Target
    from anydev.tracing import trace

__version__ = "0.1.0"

# These names, `anydev.plugin` and `anydev.testing` are the API. Other submodules are internal.
__all__ = [
    "ArgumentError", "BoundLaunch", "Buffer", "CompileError", "Device", "DeviceLostError", "Error",
    "Event", "Graph", "Kernel", "LaunchError", "Local", "Mirror", "Module", "ModuleError",
    "OutOfMemoryError", "Param", "ReleasedError", "Sampler", "Stream", "Target", "TargetError",
    "UnsupportedError", "cache", "copy", "device", "devices", "from_dlpack", "plugin", "register",
    "trace", "unregister",
]  # fmt: skip

# Each name is imported on first use, so that `import anydev` costs next to nothing.
_HOMES = {
    "BoundLaunch": "launch.bound",
    "Buffer": "memory.buffer",
    "Device": "hardware",
    "Event": "stream",
    "Graph": "launch.graph",
    "Kernel": "launch.kernel",
    "Local": "launch.arguments",
    "Mirror": "memory.mirror",
    "Module": "modules",
    "Param": "launch.arguments",
    "Sampler": "plugin",
    "Stream": "stream",
    "Target": "target",
    "copy": "memory.copies",
    "device": "routing",
    "devices": "routing",
    "from_dlpack": "memory.importing",
    "register": "registry",
    "trace": "tracing",
    "unregister": "registry",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'anydev' has no attribute {name!r}")
        module = import_module(f"anydev.{_HOMES.get(name, name)}")
        globals()[name] = found = getattr(module, name) if name in _HOMES else module
        return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
