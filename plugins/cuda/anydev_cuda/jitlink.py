"""nvJitLink, which assembles and links with no driver, and reads code too new for the driver."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from anydev.plugin import CompileError
from anydev_cuda import toolkit

_FIRST_WITH_NO_CACHE = (12, 8)


class Unavailable(Exception):
    """nvJitLink is absent, or does not know the GPU."""


@functools.cache
def _bindings() -> Any:
    toolkit.preload("nvJitLink")
    from cuda.bindings import nvjitlink

    toolkit.check_loaded("nvJitLink", nvjitlink.version())
    return nvjitlink


def link(kind: str, data: bytes, arch: str, options: Sequence[str] = ()) -> bytes:
    """Turn `PTX`, a `CUBIN` or a `FATBIN` into a finished cubin, or raise `CompileError`."""
    # On a thread where it has once refused a PTX version, nvJitLink lets undefined symbols pass.
    with ThreadPoolExecutor(1, "anydev-cuda-link") as fresh:
        return fresh.submit(_link, kind, data, arch, options).result()


def _link(kind: str, data: bytes, arch: str, options: Sequence[str]) -> bytes:
    try:
        nvjitlink = _bindings()
        uncached = ["-no-cache"] if nvjitlink.version() >= _FIRST_WITH_NO_CACHE else []
        words = [f"-arch={arch}", *uncached, *options]
        handle = nvjitlink.create(len(words), words)
    except Exception as error:  # the bindings' own errors have no public base
        raise Unavailable(error) from error
    try:
        nvjitlink.add_data(handle, getattr(nvjitlink.InputType, kind), data, len(data), "module")
        nvjitlink.complete(handle)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(handle))
        nvjitlink.get_linked_cubin(handle, cubin)
        return bytes(cubin)
    except nvjitlink.nvJitLinkError:
        log = bytearray(nvjitlink.get_error_log_size(handle))
        nvjitlink.get_error_log(handle, log)
        text = log.rstrip(b"\0").decode(errors="replace")
        raise CompileError(f"nvJitLink could not link for {arch}", text) from None
    finally:
        nvjitlink.destroy(handle)
