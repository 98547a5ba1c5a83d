"""Loads DLLs from temporary files.

A DLL's file cannot be deleted while it is loaded, so those that were still loaded at exit are left
for a later process to delete.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import tempfile
import time
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_uint32, c_void_p, c_wchar_p
from pathlib import Path

from anydev_host.systems.windows import binaries
from anydev_host.systems.windows.api import system_function

# A younger file may be about to be loaded by another process.
_STALE_SECONDS = 600
_LONGEST_PATH = 32768

_files: dict[int, str] = {}


@functools.cache
def _folder() -> Path:
    folder = Path(tempfile.gettempdir(), "anydev-modules")
    for file in folder.glob("*.dll"):
        with contextlib.suppress(OSError):
            if file.stat().st_mtime < time.time() - _STALE_SECONDS:
                file.unlink()
    return folder


def load(data: bytes) -> int:
    _folder().mkdir(exist_ok=True)
    descriptor, path = tempfile.mkstemp(".dll", "anydev-module-", _folder())
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        handle = open_file(path)
    except OSError as error:
        _delete(path)
        # Windows does not say which file it missed.
        if absent := [name for name in binaries.imports(data) if not locate(name)]:
            raise OSError(f"it needs {', '.join(absent)}, which cannot be loaded") from error
        raise
    _files[handle] = path
    return handle


def open_file(path: str) -> int:
    """Load a DLL as Python does: its own are beside it, the system's, or in an added folder."""
    return ctypes.CDLL(path)._handle  # noqa: SLF001, since ctypes documents it


def find(handle: int, symbol: str) -> int | None:
    get = system_function("kernel32", "GetProcAddress", c_void_p, c_void_p, c_char_p)
    address: int | None = get(handle, symbol.encode(errors="surrogateescape"))
    return address


def unload(handle: int) -> None:
    path = _files.pop(handle, None)  # First, since the next DLL may get the same handle.
    system_function("kernel32", "FreeLibrary", c_int, c_void_p)(handle)
    if path:
        _delete(path)


def _delete(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def locate(name: str) -> str | None:
    """Return the file of a DLL, which stays loaded, or None if there is none."""
    try:
        handle = open_file(name)
    except OSError:
        return None
    path = ctypes.create_unicode_buffer(_LONGEST_PATH)
    ask = system_function("kernel32", "GetModuleFileNameW", c_uint32, c_void_p, c_wchar_p, c_uint32)
    ask(handle, path, len(path))
    return path.value


def unresolved(symbols: Sequence[str], needed: Sequence[str]) -> list[str]:
    """The linker has found every symbol of a DLL."""
    return []


def demangle(symbol: str) -> str:
    """Windows has no demangler for MinGW's names."""
    return symbol
