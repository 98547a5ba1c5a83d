"""The compiler hooks for CUDA C++. NVRTC itself loads only when something must be compiled."""

from __future__ import annotations

import functools
import os
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

from anydev.plugin import Code, Compiler, Format, Source, hookimpl

_PACKAGE = Path(__file__).parent


@hookimpl
def anydev_compilers() -> list[Compiler]:
    return [Compiler(language="cuda", format=name, version=_version) for name in ("cubin", "ptx")]


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_cuda.nvrtc import compile_source

    return compile_source(source, format)


@functools.cache
def _version() -> str:
    """Identify NVRTC, its headers and our own readers from files, which is quicker than asking."""
    parts = []
    for folder in _toolkits():
        for pattern in ("lib*/libnvrtc*.so*", "bin/**/nvrtc*.dll", "include/cuda_fp16.hpp"):
            parts += [
                f"{it.name}:{it.stat().st_size}" for it in folder.glob(pattern) if it.exists()
            ]
    # Whether it is there decides how bfloat16 parameters are described.
    parts.append(f"ml_dtypes:{find_spec('ml_dtypes') is not None}")
    ours = [_PACKAGE / name for name in ("nvrtc.py", "headers.py", "standard.h")]
    ours += _PACKAGE.glob("formats/*.py")
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in sorted(ours)))
    return " ".join([f"{checksum:08x}", *sorted(parts)])


def _toolkits() -> list[Path]:
    """List the folders that NVRTC may come from. Its wheel wins over any installed toolkit."""
    wheels = [path for entry in sys.path if (path := Path(entry, "nvidia", "cu13")).is_dir()]
    if any((path / "include" / "nvrtc.h").exists() for path in wheels):
        return wheels
    roots = (os.environ.get(name) for name in ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"))
    return [*wheels, *map(Path, filter(None, roots)), Path("/usr/local/cuda")]
