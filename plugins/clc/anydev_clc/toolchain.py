"""Where clang, LLVM and libdevice are installed, found without loading any of them."""

from __future__ import annotations

import functools
import importlib.util
import os
import zlib
from pathlib import Path

from anydev.plugin import CompileError

PACKAGE = Path(__file__).parent
_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


def _folders(package: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def zig() -> Path:
    """The executable that holds clang."""
    for folder in _folders("ziglang"):
        return folder / ("zig.exe" if os.name == "nt" else "zig")
    raise CompileError("Compiling OpenCL C needs clang: pip install 'ziglang>=0.17,<0.18'")


@functools.cache
def libdevice() -> Path | None:
    """NVIDIA's math library, from its wheel or else from a CUDA toolkit."""
    roots = [root for folder in _folders("nvidia") for root in sorted(folder.glob("cu*"))]
    variables = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
    roots += [Path(os.environ[name]) for name in variables if os.environ.get(name)]
    roots += [Path("/usr/local/cuda"), Path("/opt/cuda"), Path("/usr/lib/cuda")]
    return next((root / _LIBDEVICE for root in roots if (root / _LIBDEVICE).is_file()), None)


@functools.cache
def version() -> str:
    """Text that changes with this package, clang or LLVM.

    It depends on contents and sizes, never on times, so that a prebuilt cache serves every
    installation of the same packages.
    """
    from anydev_clc import library

    checksum = 0
    for folder in (PACKAGE, PACKAGE / "ir", PACKAGE / "cpu", PACKAGE / "ptx"):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".py", ".ll")):
                checksum = zlib.crc32((folder / name).read_bytes(), checksum)
    tools = [path for folder in _folders("ziglang") for path in folder.glob("zig*")]
    tools += [path for folder in _folders("llvmlite") for path in folder.glob("binding/*llvmlite*")]
    sizes = "-".join(str(path.stat().st_size) for path in sorted(tools))
    return f"clc {checksum:08x}, library {library.version()}, tools {sizes}"


def ptx_version() -> str:
    """`version`, and libdevice's."""
    path = libdevice()
    return f"{version()}, libdevice {path.stat().st_size if path else 'absent'}"
