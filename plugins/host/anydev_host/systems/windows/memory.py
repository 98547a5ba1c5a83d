"""Memory for buffers."""

from __future__ import annotations

from ctypes import c_int, c_size_t, c_uint32, c_void_p

from anydev_host.systems.windows.api import system_function

_COMMIT_AND_RESERVE, _RELEASE, _READ_WRITE = 0x3000, 0x8000, 4


def allocate(alignment: int, nbytes: int) -> int | None:
    malloc = system_function("ucrtbase", "_aligned_malloc", c_void_p, c_size_t, c_size_t)
    address: int | None = malloc(nbytes, alignment)
    return address


def free(address: int) -> None:
    system_function("ucrtbase", "_aligned_free", None, c_void_p)(address)


def map_pages(nbytes: int) -> int | None:
    take = system_function(
        "kernel32", "VirtualAlloc", c_void_p, c_void_p, c_size_t, c_uint32, c_uint32
    )
    address: int | None = take(None, nbytes, _COMMIT_AND_RESERVE, _READ_WRITE)
    return address


def unmap_pages(address: int, nbytes: int) -> None:
    give = system_function("kernel32", "VirtualFree", c_int, c_void_p, c_size_t, c_uint32)
    give(address, 0, _RELEASE)


def prefer_huge_pages(address: int, nbytes: int) -> None:
    """They take a privilege that users lack."""
