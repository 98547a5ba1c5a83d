"""Loads shared libraries with the system's loader, so that debuggers and unwinders see them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

from anydev.plugin import ModuleError

_RTLD_DI_LINKMAP = 2
_MFD_CLOEXEC = 1

_serials = itertools.count(1)


@functools.cache
def system_function(name: str, *prototype: Any) -> Any:
    """Return a function of the C library, given its result type and parameter types."""
    return ctypes.CFUNCTYPE(*prototype, use_errno=True)((name, ctypes.CDLL(None)))


def _open(name: str, flags: int = 0) -> int | None:
    system_function("dlerror", c_char_p)()  # Looked up first, as doing so would clear the error.
    dlopen = system_function("dlopen", c_void_p, c_char_p, c_int)
    handle: int | None = dlopen(os.fsencode(name), os.RTLD_NOW | os.RTLD_LOCAL | flags)
    return handle


def _find(handle: int | None, symbol: str) -> int | None:
    dlsym = system_function("dlsym", c_void_p, c_void_p, c_char_p)
    address: int | None = dlsym(handle, os.fsencode(symbol))
    return address


def _close(handle: int) -> None:
    system_function("dlclose", c_int, c_void_p)(handle)


def demangle(symbol: str) -> str:
    """Return a C++ symbol as the source would spell it, and any other unchanged."""
    if not symbol.startswith("_Z") or not (demangler := _demangler()):
        return symbol
    if not (text := demangler(os.fsencode(symbol), None, None, None)):
        return symbol
    spelt = ctypes.string_at(text).decode(errors="replace")
    system_function("free", None, c_void_p)(text)
    return spelt


@functools.cache
def _demangler() -> Any:
    address = _find(_open("libstdc++.so.6"), "__cxa_demangle")
    return address and ctypes.CFUNCTYPE(c_void_p, c_char_p, c_void_p, c_void_p, c_void_p)(address)


@functools.cache
def locate(name: str) -> str | None:
    """Return the file of a system library, which stays loaded, or None if there is none."""
    if not (handle := _open(name)):
        return None
    link_map = ctypes.POINTER(c_char_p)()
    dlinfo = system_function("dlinfo", c_int, c_void_p, c_int, c_void_p)
    dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])


def unresolved(symbols: list[str], needed: list[str]) -> list[str]:
    """Return the symbols that loading would fail on, as far as can be told without running code."""
    handles = [_open(name, os.RTLD_NOLOAD) for name in needed]
    try:
        if not all(handles):
            return []
        return [s for s in symbols if not any(_find(handle, s) for handle in [*handles, None])]
    finally:
        for handle in filter(None, handles):
            _close(handle)


@contextmanager
def _private_file(data: bytes) -> Iterator[str]:
    """Put bytes in a memory file, and give a path to it that the loader has not seen before."""
    # A Python that was built for an old C library, as conda's is, has no `os.memfd_create`.
    create = system_function("memfd_create", c_int, c_char_p, c_int)
    if (descriptor := create(b"anydev-module", _MFD_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        # The loader hands back a library that it knows by name, and descriptors get reused. So a
        # serial number is encoded in the path, as a run of `/` and `./`.
        detour = f"{next(_serials):b}".replace("0", "/").replace("1", "./")
        yield f"/proc/self/fd/{detour}{file.fileno()}"


class Library:
    """A private copy of a shared library, with its own variables. Loading runs constructors."""

    def __init__(self, data: bytes, label: str) -> None:
        self._label = label
        try:
            with _private_file(data) as path:
                handle = _open(path)
                reason = b"" if handle else system_function("dlerror", c_char_p)() or b""
        except OSError as error:
            raise ModuleError(f"cannot load {label}: {error}") from error
        if not handle:
            detail = reason.decode(errors="replace").replace(f"{path}: ", "")
            raise ModuleError(f"cannot load {label}: {detail}")
        self._handle = handle

    def address(self, symbol: str) -> int:
        if not (address := _find(self._handle, symbol)):
            raise ModuleError(f"{self._label} does not define {symbol!r}")
        return address

    def close(self) -> None:
        _close(self._handle)
