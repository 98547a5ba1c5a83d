"""Makes the OpenCL loaders of this process and its children list the platform, and list it first.

A process may hold several loaders: PyOpenCL's wheel has its own. Each reads the environment once.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import anydev
from anydev_icd.native import folder
from anydev_icd.native.building import LIBRARY, SECOND

_LOADER, _VERSIONED = "libOpenCL.so", "libOpenCL.so.1"
"""What clients ask the dynamic linker for. Halide tries only the second."""
_PREFIX = "ANYDEV_ICD_PREFIX"  # library.c reads it
_MAPPED_LOADER = re.compile(rb" (/.*/libOpenCL[^/]*\.so[.\d]*)$", re.MULTILINE)
_PLATFORM_NAME = 0x0902


def register() -> None:
    """Point the environment at the library, and raise if it is too late for that to work."""
    aliases = _set_environment()
    _refuse_started()  # This starts the loaders that are there, so the aliases come afterwards.
    for alias in aliases:
        ctypes.CDLL(str(alias))  # LD_LIBRARY_PATH acts only on child processes


def _set_environment() -> list[Path]:
    """Return the loader's new aliases: none if a parent process or an earlier call came first."""
    named = [*filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep))]
    inherited = named and _is_ours(named[0]) and os.path.exists(named[0])
    if inherited and os.environ.get(_PREFIX) == sys.prefix:
        return []
    aliases = _aliases()
    place = folder.prepare([name for name in _registered() if not _is_ours(name)], aliases)
    others = [name for name in named if not _is_ours(name)]
    os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join([str(place / LIBRARY), *others])
    os.environ["OCL_ICD_VENDORS"] = str(place / folder.VENDORS)  # older ocl-icd reads only this
    os.environ["OCL_ICD_PLATFORM_SORT"] = "none"  # or ocl-icd puts those with more GPUs first
    os.environ[_PREFIX] = sys.prefix
    ctypes.CDLL(str(place / LIBRARY))  # a loader would pass over it in silence
    if aliases:
        searched = os.environ.get("LD_LIBRARY_PATH"), str(place)
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, searched))
    return [place / name for name in aliases]


def _aliases() -> dict[str, str]:
    """Choose a library to stand for each name of the loader that this system lacks."""
    found = {}
    if not _loads(_VERSIONED):
        # Intel's wheels bring a loader. Their SYCL runtime will get the alias, and needs that one.
        own = Path(sysconfig.get_path("data"), "lib", _VERSIONED)
        found[_VERSIONED] = str(own) if own.exists() else LIBRARY
    if not _loads(_LOADER):
        found[_LOADER] = LIBRARY if found else _VERSIONED
    return found


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _is_ours(library: str | bytes) -> bool:
    return os.path.basename(os.fsdecode(library)) in (LIBRARY, SECOND)


def _registered() -> list[bytes]:
    """List the libraries of the drivers that a loader would find in its folder."""
    chosen = os.environ.get("OCL_ICD_VENDORS", "")
    usual = [Path(os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors")]
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):  # conda's loader looks there
        usual.append(Path(sys.prefix, "etc/OpenCL/vendors"))
    if not chosen or os.path.isdir(chosen):
        places = [Path(chosen)] if chosen else usual
        files = [file for place in places for file in sorted(place.glob("*.icd"))]
    elif chosen.endswith(".icd"):  # ocl-icd also takes one such file, or a library
        files = [usual[0] / chosen if (usual[0] / chosen).exists() else Path(chosen)]
    else:
        return [os.fsencode(chosen)]
    found = []
    for file in files:
        with suppress(OSError):  # a loader passes over it too
            found.append(file.read_bytes().strip())
    return [*dict.fromkeys(found)]


def called_by_sycl() -> bool:
    """Tell whether a SYCL runtime is among the callers."""
    libc, frames = ctypes.CDLL(None), (ctypes.c_void_p * 128)()
    found = (ctypes.c_char_p * 4)()  # a Dl_info, which begins with the library's path
    return any(
        libc.dladdr(ctypes.c_void_p(address), found) and b"libsycl" in (found[0] or b"")
        for address in frames[: libc.backtrace(frames, len(frames))]
    )


def _refuse_started() -> None:
    """Raise if a loader in this process has already listed its platforms, without this one."""
    for path in sorted(set(_MAPPED_LOADER.findall(Path("/proc/self/maps").read_bytes()))):
        loader = ctypes.CDLL(name := os.fsdecode(path))
        if hasattr(loader, "clGetPlatformIDs") and b"anydev" not in _platform_names(loader):
            raise anydev.UnsupportedError(
                f"it is too late to add an OpenCL platform: {name} has already listed them. Call "
                "anydev_icd.enable() before the first OpenCL call, and before anydev lists its "
                "opencl or sycl devices; or start the program with python -m anydev_icd."
            )


def _platform_names(loader: ctypes.CDLL) -> list[bytes]:
    platforms, name = (ctypes.c_void_p * 256)(), ctypes.create_string_buffer(1024)
    loader.clGetPlatformIDs(len(platforms), platforms, None)
    room = ctypes.c_size_t(len(name))
    return [
        name.value
        for each in filter(None, platforms)
        if not loader.clGetPlatformInfo(ctypes.c_void_p(each), _PLATFORM_NAME, room, name, None)
    ]
