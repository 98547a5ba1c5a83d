"""Which release of CUDA this installation compiles with, and where its files are.

`anydev-cuda` and `anydev-cuda12` hold the same code. Wheels of both releases may lie side by side,
since pip removes no dependency, and NVIDIA's own search would then always take the newer.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from anydev.plugin import CompileError


class _Release(NamedTuple):
    distribution: str
    source: str
    oldest_gpu: int
    oldest_driver: int
    folders: dict[str, str]
    """Each part's folder under `nvidia`."""


_RELEASES = {
    12: _Release(
        "anydev-cuda12",
        "./plugins/cuda12",
        50,
        525,
        {
            "nvrtc": "cuda_nvrtc",
            "nvJitLink": "nvjitlink",
            "cudart": "cuda_runtime/include",
            "cccl": "cuda_cccl/include",
            "nvcc": "cuda_nvcc/include",
        },
    ),
    13: _Release(
        "anydev-cuda",
        "./plugins/cuda",
        75,
        580,
        {
            "nvrtc": "cu13",
            "nvJitLink": "cu13",
            "cudart": "cu13/include",
            "cccl": "cu13/include/cccl",
            "nvcc": "cu13/include",
        },
    ),
}
OLDEST, NEWEST = min(_RELEASES), max(_RELEASES)

# Some builds of NVRTC cannot find their builtins unless those are loaded first.
_LIBRARIES = {
    "nvrtc": (
        ("bin/**/nvrtc-builtins64_*.dll", "bin/**/nvrtc64_*_0.dll")
        if sys.platform == "win32"
        else ("lib*/libnvrtc-builtins.so.*", "lib*/libnvrtc.so.*")
    ),
    "nvJitLink": (
        "bin/**/nvJitLink_*.dll" if sys.platform == "win32" else "lib/libnvJitLink.so.*",
    ),
}
_HEADERS = {"cudart": "cuda_fp16.hpp", "cccl": "cuda/std/version", "nvcc": "crt/mma.h"}


def _is_installed(distribution: str) -> bool:
    return any(metadata.distributions(name=distribution))


@functools.cache
def bindings_major() -> int:
    """Return the major version of cuda-bindings, without importing it, or 0 if it is absent."""
    try:
        return int(metadata.version("cuda-bindings").partition(".")[0])
    except metadata.PackageNotFoundError:
        return 0


@functools.cache
def major() -> int:
    """Return the release of the installed distribution.

    Of two, the later one counts: installing it replaced the other's cuda-bindings.
    """
    installed = [number for number, it in _RELEASES.items() if _is_installed(it.distribution)]
    if len(installed) == 1:
        return installed[0]
    return bindings_major() if bindings_major() in _RELEASES else NEWEST


def oldest_gpu(release: int | None = None) -> int:
    """Return the NN of the oldest `sm_NN` that a release compiles for, by default this one."""
    return _RELEASES[release or major()].oldest_gpu


def oldest_driver(release: int) -> int:
    """Return the first release of NVIDIA's driver that supports a release of CUDA."""
    return _RELEASES[release].oldest_driver


def install_command(release: int | None = None) -> str:
    """Say how to get a release's wheels, by default this installation's."""
    wanted = _RELEASES[release or major()]
    # The distributions own the same files, so to remove one later would break the other.
    others = [it.distribution for it in _RELEASES.values() if it is not wanted]
    steps = [f"pip uninstall -y {name}" for name in others if _is_installed(name)]
    return "In a clone of anydev, run: " + " && ".join([*steps, f"pip install {wanted.source}"])


def _wheel_folders(part: str) -> list[Path]:
    folder = _RELEASES[major()].folders[part]
    return [
        Path(path) for entry in sys.path if os.path.isdir(path := f"{entry or '.'}/nvidia/{folder}")
    ]


def _libraries(name: str, folder: Path) -> list[Path]:
    return [path for pattern in _LIBRARIES[name] for path in sorted(folder.glob(pattern))]


@functools.cache
def _wheel_libraries(name: str) -> list[Path]:
    return next(filter(None, (_libraries(name, it) for it in _wheel_folders(name))), [])


def _wheel_header(part: str) -> Path | None:
    """Return the folder of a part's headers, if its wheel is installed."""
    return next((it for it in _wheel_folders(part) if (it / _HEADERS[part]).exists()), None)


def preload(name: str) -> None:
    """Load `nvrtc` or `nvJitLink` from its wheel. cuda-bindings takes a library that is loaded."""
    for path in _wheel_libraries(name):
        ctypes.CDLL(str(path.absolute()))


@functools.cache
def loaded_nvrtc() -> tuple[str, ...]:
    """List the files of the NVRTC that this process has loaded, in the order to load them."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    path = Path(load_nvidia_dynamic_lib("nvrtc").abs_path)
    builtins = path.parent.glob(os.path.basename(_LIBRARIES["nvrtc"][0]))
    return (*map(str, sorted(builtins)), str(path))


def check_loaded(name: str, version: tuple[int, int]) -> None:
    """Refuse a library of a later release, whose code this release's drivers cannot run."""
    if version[0] <= major():
        return
    problem = f"{_RELEASES[major()].distribution} needs {name} {major()}, and"
    if not _wheel_libraries(name):
        raise CompileError(f"{problem} found only {name} {version[0]}. {install_command()}")
    raise CompileError(
        f"{problem} another library has loaded {name} {version[0]}. If nothing needs that, run: "
        "pip uninstall nvidia-cuda-nvrtc nvidia-nvjitlink. Else use anydev's build for CUDA "
        f"{NEWEST}. {install_command(NEWEST)}"
    )


@functools.cache
def include_folders() -> list[str]:
    """List the folders of the toolkit's headers. Wheels win over any installed toolkit."""
    from cuda.pathfinder import find_nvidia_header_directory

    folders = [_wheel_header(it) or find_nvidia_header_directory(it) for it in ("cudart", "cccl")]
    folders.append(_wheel_header("nvcc"))  # a toolkit keeps these among the runtime's
    return list(dict.fromkeys(os.path.abspath(folder) for folder in folders if folder))


def compiler_files() -> list[Path]:
    """List files that identify NVRTC and its headers, without loading it."""
    files = [folder / name for part, name in _HEADERS.items() if (folder := _wheel_header(part))]
    if libraries := _wheel_libraries("nvrtc"):
        return files + libraries
    roots = (os.environ.get(name) for name in ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"))
    for root in map(Path, [*filter(None, roots), "/usr/local/cuda"]):
        files += [*_libraries("nvrtc", root), root / "include" / _HEADERS["cudart"]]
    return [path for path in files if path.exists()]
