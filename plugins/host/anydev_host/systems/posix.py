"""The C library's loader and allocators, which Linux and macOS share."""

from __future__ import annotations

import ctypes
import functools
import mmap
import os
from ctypes import c_char_p, c_int, c_long, c_size_t, c_void_p
from typing import Any

_MAP_FAILED = c_void_p(-1).value


@functools.cache
def system_function(name: str, *prototype: Any) -> Any:
    """Return a function of the C library, given its result type and parameter types."""
    return ctypes.CFUNCTYPE(*prototype, use_errno=True)((name, ctypes.CDLL(None)))


def try_open(name: str, flags: int = 0) -> int | None:
    system_function("dlerror", c_char_p)()  # Looked up first, as doing so would clear the error.
    dlopen = system_function("dlopen", c_void_p, c_char_p, c_int)
    handle: int | None = dlopen(os.fsencode(name), os.RTLD_NOW | os.RTLD_LOCAL | flags)  # type: ignore[attr-defined, unused-ignore]
    return handle


def open_file(path: str) -> int:
    if not (handle := try_open(path)):
        reason = system_function("dlerror", c_char_p)() or b""
        raise OSError(reason.decode(errors="replace").replace(f"{path}: ", ""))
    return handle


def find(handle: int | None, symbol: str) -> int | None:
    dlsym = system_function("dlsym", c_void_p, c_void_p, c_char_p)
    address: int | None = dlsym(handle, os.fsencode(symbol))
    return address


def unload(handle: int) -> None:
    system_function("dlclose", c_int, c_void_p)(handle)


def demangle_with(library: str, symbol: str) -> str:
    if not symbol.startswith("_Z") or not (demangler := _demangler(library)):
        return symbol
    if not (text := demangler(os.fsencode(symbol), None, None, None)):
        return symbol
    spelt = ctypes.string_at(text).decode(errors="replace")
    free(text)
    return spelt


@functools.cache
def _demangler(library: str) -> Any:
    address = find(try_open(library), "__cxa_demangle")
    return address and ctypes.CFUNCTYPE(c_void_p, c_char_p, c_void_p, c_void_p, c_void_p)(address)


def allocate(alignment: int, nbytes: int) -> int | None:
    aligned_alloc = system_function("aligned_alloc", c_void_p, c_size_t, c_size_t)
    address: int | None = aligned_alloc(alignment, nbytes)
    return address


def free(address: int) -> None:
    system_function("free", None, c_void_p)(address)


def map_pages(nbytes: int) -> int | None:
    access, kind = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANON  # type: ignore[attr-defined, unused-ignore]
    start: int = system_function("mmap", c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, c_long)(
        None, nbytes, access, kind, -1, 0
    )
    return None if start == _MAP_FAILED else start


def unmap_pages(address: int, nbytes: int) -> None:
    system_function("munmap", c_int, c_void_p, c_size_t)(address, nbytes)
