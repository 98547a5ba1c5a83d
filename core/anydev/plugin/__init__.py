"""The API for authors of backends, compilers and observers. A plugin imports nothing else."""

# ruff: noqa: F403
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each module and the public names in it. A module is imported when one of its names is first used,
# so that a compiler's worker process starts without NumPy.
_EXPORTS = {
    "..errors": "ArgumentError CompileError DeviceLostError Error LaunchError ModuleError "
    "OutOfMemoryError TargetError UnsupportedError",
    ".code": "Code Compiler Description KernelInfo Loaded Occupancy Parameter Resources Source "
    "Specialization Variable",
    ".commands": "Argument ArrayLayout Copy Fill HostBytes ImageRegion Launch LocalMemory "
    "NativeLaunch Pitched Region Sampler",
    ".devices": "DeviceInfo Format Limits Probe",
    ".hookspecs": "API_VERSION hookimpl",
    ".images": "ImageBox ImageInfo",
    ".khronos.opencl": "driver_input intel_cpu_runtime",
    ".khronos.spirv": "describe_spirv",
    ".processes": "run_compiler",
    ".services": "cached wait_blocking wait_until",
    ".trial": "try_in_child",
    ".worker": "compiler_worker",
}

if TYPE_CHECKING:
    from anydev.errors import *
    from anydev.plugin.accesses import *
    from anydev.plugin.code import *
    from anydev.plugin.commands import *
    from anydev.plugin.cuda_cpp import *
    from anydev.plugin.cuda_cpp.debug_types import *
    from anydev.plugin.cuda_cpp.host_code import *
    from anydev.plugin.cuda_cpp.mangling import *
    from anydev.plugin.cuda_cpp.naming import *
    from anydev.plugin.devices import *
    from anydev.plugin.extensions import *
    from anydev.plugin.hookspecs import *
    from anydev.plugin.images import *
    from anydev.plugin.inlining import *
    from anydev.plugin.khronos.drm import *
    from anydev.plugin.khronos.faults import *
    from anydev.plugin.khronos.features import *
    from anydev.plugin.khronos.opencl import *
    from anydev.plugin.khronos.printed import *
    from anydev.plugin.khronos.spirv import *
    from anydev.plugin.processes import *
    from anydev.plugin.services import *
    from anydev.plugin.trial import *
    from anydev.plugin.units import *
    from anydev.plugin.worker import *
    from anydev.plugin.zig import *
    from anydev.system.machine import *
else:
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
    __all__ = sorted(_HOMES)
    # These are for the shipped plugins alone, so they are not in `__all__`.
    _HOMES |= {"python_command": ".processes", "this_machine": "..system.machine", "Zig": ".zig"}
    _HOMES |= {"import_extension": ".extensions", "unlisted_gpus": ".khronos.drm"}
    _HOMES |= {"hides_gpus": ".khronos.drm", "FaultRecords": ".khronos.faults"}
    _HOMES |= {"check_folded": ".khronos.opencl"}
    _HOMES |= dict.fromkeys(("printed_bundle_formats", "printed_format"), ".khronos.features")
    _HOMES |= dict.fromkeys(("Accesses", "SeesBlock", "Sum"), ".accesses")
    _HOMES |= dict.fromkeys(("Hidden", "Printed"), ".khronos.printed")
    _HOMES |= {"CUDA_CPP_HEADERS": ".cuda_cpp", "device_code": ".cuda_cpp.host_code"}
    _HOMES |= dict.fromkeys(("DebugEntry", "DebugTypes"), ".cuda_cpp.debug_types")
    _HOMES |= dict.fromkeys(("name_kernels", "name_variables"), ".cuda_cpp.naming")
    _HOMES |= dict.fromkeys(("argument_bytes", "with_requested_names"), ".cuda_cpp.naming")
    _HOMES |= {"demangle": ".cuda_cpp.mangling", "with_headers": ".inlining"}
    _HOMES |= dict.fromkeys(("SYNTAX_ONLY", "is_syntax_only", "translation_units"), ".units")

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'anydev.plugin' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(_HOMES[name], __name__), name)
        return found

    def __dir__() -> list[str]:
        return [*__all__]
