"""Detecting a broken driver, by building an empty kernel with it."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from anydev.plugin import (
    CompileError,
    DeviceInfo,
    ModuleError,
    Source,
    cached,
    hookimpl,
    try_in_child,
)
from anydev_opencl import pocl
from anydev_opencl.compiler import binary_of, build_source
from anydev_opencl.discovery import device_in_trial
from anydev_opencl.errors import status_name

_EMPTY = Source(language="opencl-c", data=b"kernel void empty(int unused) {}", name="empty.cl")
_SETTINGS = ("POCL_", "OCL_ICD_", "CL_CONFIG_", "AMD_OCL_", "RUSTICL_", "LD_")
_TRANSIENT = re.compile(r"(?i)space|quota|memory|resource|permission|read-only|open|no such file")
_FAILURE_SECONDS = 3600


class _Broken(Exception):
    """The driver cannot build. It is an exception so that `cached` does not keep it."""


@hookimpl
def anydev_diagnose(info: DeviceInfo) -> str | None:
    if not info.handle.compiler_available:
        return None  # it takes binaries, and claims no more
    device = info.handle
    if "pocl" in info.features and (problem := pocl.known_errors(device) or pocl.cache_problem()):
        return problem
    key = [
        *("opencl", "health", info.name, info.driver, device.version, device.platform.version),
        str(may_lack_a_linker(info)),
        *sorted(f"{name}={os.environ[name]}" for name in os.environ if name.startswith(_SETTINGS)),
    ]

    def success() -> bytes:
        # A success is kept for good, and a compiler's own refusal until the hour ends.
        hour = str(int(time.time() // _FAILURE_SECONDS))
        if refusal := cached([*key, hour], lambda: _try_empty_kernel(info)):
            raise _Broken(refusal.decode())
        return b"builds"

    try:
        cached(key, success)
    except _Broken as cause:
        fix = pocl.REPLACEMENTS if "pocl" in info.features else "Update or reinstall the driver."
        return f"{info.driver} cannot build an empty kernel ({cause}). {fix}"
    return None


def may_lack_a_linker(info: DeviceInfo) -> bool:
    """Tell whether this is PoCL with no `ld` on PATH, without which most of its builds abort."""
    return "pocl" in info.features and "cpu" in info.features and not shutil.which("ld")


def _try_empty_kernel(info: DeviceInfo) -> bytes:
    """Return the compiler's complaint, if any. Raise `_Broken` for a failure that may not last."""
    try:
        if may_lack_a_linker(info):
            try_in_child(_linker, (info.handle.platform.name, info.handle.name), b"")
        if not _build(info.handle).get_info(cl.program_info.KERNEL_NAMES):
            return b"the program that it built has no kernel"
    except CompileError as error:
        cause = re.search(r"error: (.+)", error.log)
        if cause and not _TRANSIENT.search(cause[1].replace("OpenCL", "")):
            return cause[1].encode()
        raise _Broken(" ".join(error.log.split())[:300] or "it gives no reason") from error
    except ModuleError as error:
        raise _Broken("it aborts, and the linker `ld` is missing: apt install binutils") from error
    except cl.Error as error:
        raise _Broken(status_name(error.code)) from error
    return b""


def _build(device: Any) -> Any:
    return build_source(cl.Context([device]), _EMPTY)[0]


def _linker(platform: str, name: str) -> Callable[[bytes], object]:
    device = device_in_trial(platform, name)
    return lambda _: binary_of(_build(device))
