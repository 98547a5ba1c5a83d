"""One runtime for compute kernels on the CPU, CUDA, OpenCL, SYCL and WebGPU."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from anydev import names as _names  # noqa: F401  (it lets older pickles load)
from anydev.system import dynamo as _dynamo

if TYPE_CHECKING:
    from anydev import cache, plugin
    from anydev._version import __version__ as __version__
    from anydev.api.buffer import Buffer, copy
    from anydev.api.device import Device
    from anydev.api.finding import device, devices, from_dlpack
    from anydev.api.graph import BoundLaunch, Graph
    from anydev.api.kernel import Kernel
    from anydev.api.mirror import Mirror
    from anydev.api.module import Module
    from anydev.api.plugins import register, unregister
    from anydev.api.stream import Event, Stream
    from anydev.api.tuning import tune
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
    from anydev.launch.arguments import Local, Param
    from anydev.plugin import Sampler
    from anydev.targets.syntax import Target
    from anydev.tracing import trace

# These names, `anydev.plugin` and `anydev.testing` are the API. Other submodules are internal.
__all__ = [
    "ArgumentError", "BoundLaunch", "Buffer", "CompileError", "Device", "DeviceLostError", "Error",
    "Event", "Graph", "Kernel", "LaunchError", "Local", "Mirror", "Module", "ModuleError",
    "OutOfMemoryError", "Param", "ReleasedError", "Sampler", "Stream", "Target", "TargetError",
    "UnsupportedError", "cache", "copy", "device", "devices", "from_dlpack", "plugin", "register",
    "trace", "tune", "unregister",
]  # fmt: skip

# Each name is imported on first use, so that `import anydev` costs next to nothing.
_HOMES = {
    "_version": ("__version__",),
    "api.buffer": ("Buffer", "copy"),
    "api.device": ("Device",),
    "api.finding": ("device", "devices", "from_dlpack"),
    "api.graph": ("BoundLaunch", "Graph"),
    "api.kernel": ("Kernel",),
    "api.mirror": ("Mirror",),
    "api.module": ("Module",),
    "api.plugins": ("register", "unregister"),
    "api.stream": ("Event", "Stream"),
    "api.tuning": ("tune",),
    "errors": tuple(name for name in __all__ if name.endswith("Error")),
    "launch.arguments": ("Local", "Param"),
    "plugin": ("Sampler",),
    "targets.syntax": ("Target",),
    "tracing": ("trace",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in (*__dir__(), "errors"):
            raise AttributeError(f"module 'anydev' has no attribute {name!r}")
        home = next((home for home, names in _HOMES.items() if name in names), None)
        module = import_module(f"anydev.{home or name}")
        globals()[name] = found = getattr(module, name) if home else module
        return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_dynamo.watch()  # last, so that it finds the functions above
