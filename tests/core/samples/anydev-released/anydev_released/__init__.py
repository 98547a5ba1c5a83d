"""The released backend.

These are the seven required hooks, over this process's memory and one CPU thread. The core has
checked every size, bound and type before it calls a hook, and has a default for each optional one.
"""

import ctypes
import platform
import sys

import numpy as np

from anydev.plugin import (
    DeviceInfo,
    Format,
    Limits,
    Loaded,
    OutOfMemoryError,
    Region,
    UnsupportedError,
    hookimpl,
)

anydev_api_version = 1

_POINTER, _WORD = ctypes.c_void_p, ctypes.c_uint64
_RUN_GROUPS = ctypes.CFUNCTYPE(ctypes.c_int32, _POINTER, _POINTER, _WORD, _WORD, _POINTER, _POINTER)
_SCRATCH_BYTES = ctypes.CFUNCTYPE(_WORD, _POINTER)

_allocations = {}  # from each address that the core holds to the array that owns it


@hookimpl
def anydev_devices():
    """Start the driver here, never on import. With no device, raise TargetError and say why."""
    cpu = {"x86_64": "x86-64", "arm64": "aarch64"}.get(platform.machine(), platform.machine())
    system = "macos" if sys.platform == "darwin" else sys.platform
    features = frozenset({"cpu", "fp64"})
    return [
        DeviceInfo(
            name="released (one CPU thread)",
            features=features,
            # anydev's compiler writes this format, so loading it is enough to run OpenCL C.
            formats=(Format("cpu-object", f"{cpu}-{system}", features),),
            limits=Limits(max_grid=(2**31 - 1, 2**16 - 1, 2**16 - 1), max_allocation=2**33),
            pointers=True,
            fork_safe=True,
        )
    ]


def _aligned(nbytes):
    array = np.empty(nbytes + 256, np.uint8)
    return array[-array.ctypes.data % 256 :]


@hookimpl
def anydev_malloc(nbytes):
    try:
        array = _aligned(nbytes)
    except MemoryError as error:
        raise OutOfMemoryError(f"the system refused {nbytes} bytes") from error
    _allocations[array.ctypes.data] = array
    return array.ctypes.data


@hookimpl
def anydev_free(memory):
    del _allocations[memory]


def _address(side):
    return side.address if isinstance(side, Region) else side.ctypes.data


@hookimpl
def anydev_copy(dst, src):
    ctypes.memmove(_address(dst), _address(src), dst.nbytes)


@hookimpl
def anydev_sync():
    """Every hook here ends its work before it returns, so there is nothing to wait for."""


@hookimpl
def anydev_load_module(code):
    import llvmlite.binding as llvm

    if code.kernels is None:
        raise UnsupportedError("this backend loads only sources and bundles, not bare objects")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.data))
    engine.finalize_object()
    kernels = {}
    for info in code.kernels:
        run = _RUN_GROUPS(engine.get_function_address(info.symbol))
        scratch_bytes = _SCRATCH_BYTES(engine.get_function_address(f"{info.symbol}_scratch"))
        kernels[info.name] = (run, scratch_bytes, engine)  # the engine owns the machine code
    return Loaded(handle=kernels)


@hookimpl
def anydev_launch(launch):
    run, scratch_bytes, _ = launch.kernel
    shape = (_WORD * 8)(*launch.grid, *launch.block, launch.dims, launch.shared)
    items = [ctypes.create_string_buffer(item) for item in launch.packed()]
    args = (_POINTER * len(items))(*map(ctypes.addressof, items))
    scratch = _aligned(scratch_bytes(shape))
    x, y, z = launch.grid
    run(args, shape, 0, x * y * z, scratch.ctypes.data, None)
