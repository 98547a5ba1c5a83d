"""Loads shared libraries from memory."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_void_p

from anydev_host.systems import posix
from anydev_host.systems.posix import find, system_function, unload

__all__ = ["demangle", "find", "load", "locate", "unload", "unresolved"]

_RTLD_DI_LINKMAP = 2
_MFD_CLOEXEC = 1

_serials = itertools.count(1)


def load(data: bytes) -> int:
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
        return posix.open_file(f"/proc/self/fd/{detour}{file.fileno()}")


def demangle(symbol: str) -> str:
    return posix.demangle_with("libstdc++.so.6", symbol)


@functools.cache
def locate(name: str) -> str | None:
    """Return the file of a system library, which stays loaded, or None if there is none."""
    if not (handle := posix.try_open(name)):
        return None
    link_map = ctypes.POINTER(c_char_p)()
    dlinfo = system_function("dlinfo", c_int, c_void_p, c_int, c_void_p)
    dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])


def unresolved(symbols: Sequence[str], needed: Sequence[str]) -> list[str]:
    handles = [posix.try_open(name, os.RTLD_NOLOAD) for name in needed]  # type: ignore[attr-defined, unused-ignore]
    try:
        if not all(handles):
            return []
        return [s for s in symbols if not any(find(handle, s) for handle in [*handles, None])]
    finally:
        for handle in filter(None, handles):
            unload(handle)
