"""One call of NVRTC, for the user's process and for workers. `anydev_cuda.running` chooses.

This lies outside `anydev_cuda`, since importing that would take a worker longer than a compile.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple


class Request(NamedTuple):
    """A compile.

    Attributes:
        libraries: The files to load, of which the last is NVRTC.
        headers: Texts by the names under which they are included.
        names: Name expressions.
    """

    libraries: tuple[str, ...]
    data: bytes
    name: bytes
    headers: dict[bytes, bytes]
    names: Sequence[str]
    options: Sequence[bytes]


class Output(NamedTuple):
    """What a compile made. `symbols` has the symbol of each name expression."""

    ok: bool
    log: str
    ptx: bytes
    cubin: bytes
    symbols: dict[str, str]


def run_in(folder: str, request: Request) -> Output:
    """Compile with the working folder of the process that asks."""
    with contextlib.nullcontext() if folder == os.getcwd() else contextlib.chdir(folder):
        return run(request)


def run(request: Request) -> Output:
    """Compile. Other threads run meanwhile."""
    nvrtc, program = _load(request.libraries), ctypes.c_void_p()

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        if size.value:
            getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    def symbol(expression: str) -> str:
        found = ctypes.c_char_p()
        nvrtc.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(found))
        return (found.value or b"").decode()

    def failure(status: int, log: str = "") -> Output:
        return Output(False, log or nvrtc.nvrtcGetErrorString(status).decode(), b"", b"", {})

    headers = len(request.headers), _array(request.headers.values()), _array(request.headers)
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), request.data, request.name, *headers)
    if status:
        return failure(status)
    try:
        for expression in request.names:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        status = nvrtc.nvrtcCompileProgram(program, len(request.options), _array(request.options))
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").strip()
        if status:
            return failure(status, log)
        symbols = {expression: symbol(expression) for expression in request.names}
        return Output(True, log, fetch("PTX").rstrip(b"\0"), fetch("CUBIN"), symbols)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


@functools.cache
def _load(libraries: tuple[str, ...]) -> Any:
    *_, nvrtc = map(ctypes.CDLL, libraries)
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    return nvrtc


def _array(texts: Collection[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(texts))(*texts)
