"""The compiler hooks for CUDA C++. NVRTC itself loads only when something must be compiled."""

from __future__ import annotations

import functools
import zlib
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from anydev.plugin import CUDA_CPP_HEADERS, Code, Compiler, Format, Source, hookimpl

_PACKAGE = Path(__file__).parent
_COMPILING = (
    "adapting",
    "folding",
    "headers",
    "library",
    "nvrtc",
    "restricts",
    "toolkit",
    "wrapping",
)
_SHARED = CUDA_CPP_HEADERS.parent


@hookimpl
def anydev_compilers() -> list[Compiler]:
    return [
        Compiler(
            language=language, format=name, version=_version, backend=backend, specializes=True
        )
        for language, backend in (("cuda", ""), ("hip", "cuda"))
        for name in ("cubin", "ptx")
    ]


@hookimpl
def anydev_compile(source: Source, format: Format) -> Code:
    from anydev_cuda.running import worker_starting

    # A first compile spends as long on these imports as the worker for its types takes to start.
    with nullcontext() if source.specialization else worker_starting():
        from anydev_cuda import adapting, nvrtc

        nvrtc.load()
    return adapting.compile_source(source, format)


@functools.cache
def _version() -> str:
    """Identify NVRTC, its headers and our own readers from files, which is quicker than asking."""
    from anydev_cuda import toolkit

    parts = [f"{it.name}:{it.stat().st_size}" for it in toolkit.compiler_files()]
    # Whether it is there decides how bfloat16 parameters are described.
    parts.append(f"ml_dtypes:{find_spec('ml_dtypes') is not None}")
    ours = [_PACKAGE / f"{name}.py" for name in _COMPILING]
    ours += [*_PACKAGE.glob("*.h"), *_SHARED.glob("*.py")]
    ours += [path for path in _SHARED.rglob("*.*") if path.suffix in (".h", ".cuh", ".hpp")]
    ours += _PACKAGE.glob("formats/*.py")
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in sorted(ours)))
    return " ".join([f"{checksum:08x}", *sorted(parts)])
