"""Finds clang, LLVM and libdevice without loading them, and gives the compiler's version."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import zlib
from pathlib import Path

from anydev.plugin import UnsupportedError, Zig

PACKAGE = Path(__file__).parent.parent
_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
_SOURCES = (".py", ".ll", ".cl", ".wgsl", ".h", ".cuh", ".hpp")
_ONLY_FOR_KERNELS = ("cuda", "opencl", "library", "cpu", "ptx", "wgsl")


def _folders(package: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def require_llvm() -> None:
    """Raise if llvmlite is absent, as pip leaves it where it has no wheel."""
    if not _folders("llvmlite"):
        raise UnsupportedError(
            "compiling OpenCL C for this device needs llvmlite. Run: pip install 'llvmlite>=0.50'. "
            "It has no wheel for Intel Macs, nor for Windows on Arm before Python 3.14. There, use "
            "the opencl backend, or load a bundle that was built on another machine."
        )


@functools.cache
def libdevice() -> Path | None:
    """NVIDIA's math library, from its wheel or else from a CUDA toolkit."""
    # CUDA 12's wheels make `nvidia` a regular package, so an import would see only one folder.
    wheels = [path for entry in sys.path if os.path.isdir(path := os.path.join(entry, "nvidia"))]
    roots = [root for folder in wheels for root in sorted(Path(folder).absolute().glob("cu*"))]
    variables = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
    roots += [Path(os.environ[name]) for name in variables if os.environ.get(name)]
    roots += [Path("/usr/local/cuda"), Path("/opt/cuda"), Path("/usr/lib/cuda")]
    return next((root / _LIBDEVICE for root in roots if (root / _LIBDEVICE).is_file()), None)


def _checksum(folder: str, skipped: tuple[str, ...] = (), checksum: int = 0) -> int:
    """Add all source files under a folder to a checksum. Every cached compile waits for this."""
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        if name.endswith(_SOURCES) or ("." not in name and os.path.isfile(path)):
            with open(path, "rb", buffering=0) as file:
                checksum = zlib.crc32(file.read(), checksum)
        elif name not in ("__pycache__", *skipped) and os.path.isdir(path):
            checksum = _checksum(path, skipped, checksum)
    return checksum


@functools.cache
def functions_version() -> str:
    """Like `version`, but quicker: it leaves out what only kernels need."""
    return f"clc {_checksum(str(PACKAGE), _ONLY_FOR_KERNELS):08x}, {Zig().version()}"


@functools.cache
def version() -> str:
    """Text that changes with this package (but for CUDA C++), clang or LLVM.

    It depends on contents and sizes, never on times, so that a prebuilt cache serves every
    installation of the same packages.
    """
    llvm = [path for folder in _folders("llvmlite") for path in folder.glob("binding/*llvmlite*")]
    sizes = "-".join(str(path.stat().st_size) for path in sorted(llvm))
    checksum = _checksum(str(PACKAGE), ("cuda",))
    return f"clc {checksum:08x}, {Zig().version()}, llvmlite {sizes}"


@functools.cache
def cuda_version() -> str:
    """Text that changes with `version`, or with what only CUDA C++ needs. That is many files."""
    from anydev.plugin import CUDA_CPP_HEADERS

    own = _checksum(str(PACKAGE / "frontends" / "cuda"))
    return f"{version()}, CUDA C++ {_checksum(str(CUDA_CPP_HEADERS.parent), (), own):08x}"


@functools.cache
def ptx_version() -> str:
    """Text that changes with `version` or with libdevice."""
    path = libdevice()
    return f"{version()}, libdevice {path.stat().st_size if path else 'absent'}"
