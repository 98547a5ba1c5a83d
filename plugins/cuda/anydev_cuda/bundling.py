"""Checking, without a GPU, that some GPU can load the code that goes into a bundle."""

from __future__ import annotations

import math
import re
import warnings

from anydev.plugin import Code, CompileError, Format, ModuleError
from anydev_cuda import linker
from anydev_cuda.formats.cubin import Cubin

_MOST_THREADS = 1024
_OLDEST_LINKED = 75
"""nvJitLink writes code for no older GPU, but it reads their PTX."""


def check(code: Code, format: Format) -> None:
    """Raise unless some GPU from `format.arch` on can run the code."""
    oldest = int(format.arch.removeprefix("sm_"))
    if code.format == "ptx":
        _assemble(code, oldest)
    elif (sm := Cubin(code.data).sm) // 10 < oldest // 10:
        raise ModuleError(f"the cubin is for sm_{sm}, and runs on no GPU from sm_{oldest} on")
    for info in code.kernels or ():
        if (threads := math.prod(info.block or ())) > _MOST_THREADS:
            raise ModuleError(
                f"{info.name} needs a block of {threads:,}, and the limit is {_MOST_THREADS:,}"
            )


def _assemble(code: Code, oldest: int) -> None:
    text, _ = linker.prepare(code)
    target = re.search(rb"\.target\s+sm_(\d{1,4})([af]?)", text)
    least = max(oldest, _OLDEST_LINKED)
    keeps_target = target and (int(target[1]) >= least or target[2] == b"a")
    arch = (target[1] + target[2]).decode() if target and keeps_target else least
    try:
        from cuda.bindings import nvjitlink

        options = [f"-arch=sm_{arch}", "-O0", "-no-cache"]
        handle = nvjitlink.create(len(options), options)
    except Exception as error:  # The library is absent, or older than the GPU.
        warnings.warn(f"nvJitLink could not check the PTX for sm_{arch}: {error}", stacklevel=1)
        return
    try:
        nvjitlink.add_data(handle, nvjitlink.InputType.PTX, text, len(text), "module")
        nvjitlink.complete(handle)
    except nvjitlink.nvJitLinkError:
        buffer = bytearray(nvjitlink.get_error_log_size(handle))
        nvjitlink.get_error_log(handle, buffer)
        log = buffer.rstrip(b"\0").decode(errors="replace")
        if not re.search(linker.TOO_NEW, log):  # which a newer driver reads
            raise CompileError(f"no GPU from sm_{oldest} on can load this PTX", log) from None
    finally:
        nvjitlink.destroy(handle)
