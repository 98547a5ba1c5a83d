"""The API for authors of backends, compilers and observers. A plugin imports nothing else."""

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
    TargetError,
    UnsupportedError,
)
from anydev.plugin.code import (
    Code,
    Compiler,
    Description,
    KernelInfo,
    Loaded,
    Occupancy,
    Parameter,
    Resources,
    Source,
    Variable,
)
from anydev.plugin.devices import DeviceInfo, Format, Limits, Probe
from anydev.plugin.hookspecs import API_VERSION, hookimpl
from anydev.plugin.services import cached, wait_blocking, wait_until

if TYPE_CHECKING:
    from anydev.plugin.commands import (
        Argument,
        ArrayLayout,
        Copy,
        Fill,
        HostBytes,
        ImageRegion,
        Launch,
        LocalMemory,
        NativeLaunch,
        Pitched,
        Region,
        Sampler,
    )
    from anydev.plugin.opencl import driver_input, intel_cpu_runtime
    from anydev.plugin.processes import run_compiler
    from anydev.plugin.spirv import describe_spirv
    from anydev.plugin.trial import try_in_child
    from anydev.plugin.worker import compiler_worker

__all__ = [
    "API_VERSION", "Argument", "ArgumentError", "ArrayLayout", "Code", "CompileError", "Compiler",
    "Copy", "Description", "DeviceInfo", "DeviceLostError", "Error", "Fill", "Format", "HostBytes",
    "ImageRegion", "KernelInfo", "Launch", "LaunchError", "Limits", "Loaded", "LocalMemory",
    "ModuleError", "NativeLaunch", "Occupancy", "OutOfMemoryError", "Parameter", "Pitched", "Probe",
    "Region", "Resources", "Sampler", "Source", "TargetError", "UnsupportedError", "Variable",
    "cached", "compiler_worker", "describe_spirv", "driver_input", "hookimpl", "intel_cpu_runtime",
    "run_compiler", "try_in_child", "wait_blocking", "wait_until",
]  # fmt: skip

# The rest is imported on first use, so that a compiler's worker process starts without NumPy.
# A name that is not listed is in `commands`.
_HOMES = {
    "compiler_worker": "worker",
    "describe_spirv": "spirv",
    "driver_input": "opencl",
    "intel_cpu_runtime": "opencl",
    "run_compiler": "processes",
    "try_in_child": "trial",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'anydev.plugin' has no attribute {name!r}")
        module = import_module(f"anydev.plugin.{_HOMES.get(name, 'commands')}")
        globals()[name] = found = getattr(module, name)
        return found


def __dir__() -> list[str]:
    return [*__all__]
