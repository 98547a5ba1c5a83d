"""The API for authors of backends, compilers and observers. A plugin imports nothing else."""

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
from anydev.plugin.opencl import driver_input, intel_cpu_runtime
from anydev.plugin.services import cached, wait_blocking, wait_until
from anydev.plugin.spirv import describe_spirv
from anydev.plugin.trial import try_in_child
from anydev.plugin.work import (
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

__all__ = [
    "API_VERSION", "Argument", "ArgumentError", "ArrayLayout", "Code", "CompileError", "Compiler",
    "Copy", "Description", "DeviceInfo", "DeviceLostError", "Error", "Fill", "Format", "HostBytes",
    "ImageRegion", "KernelInfo", "Launch", "LaunchError", "Limits", "Loaded", "LocalMemory",
    "ModuleError", "NativeLaunch", "Occupancy", "OutOfMemoryError", "Parameter", "Pitched", "Probe",
    "Region", "Resources", "Sampler", "Source", "TargetError", "UnsupportedError", "Variable",
    "cached", "describe_spirv", "driver_input", "hookimpl", "intel_cpu_runtime", "try_in_child",
    "wait_blocking", "wait_until",
]  # fmt: skip
