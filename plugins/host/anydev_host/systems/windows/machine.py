"""The CPU and memory, and the process's limits on them."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p, c_wchar_p
from importlib import import_module

from anydev_host.systems.records import Processor
from anydev_host.systems.windows.api import system_function

_V3 = {"AVX", "AVX2", "F16C", "FMA3"}
# Each flag, and what NumPy must have found for it. Windows itself tells too little.
_EXTENSIONS = {
    "avx2": _V3,
    "avx512": _V3 | {"AVX512_SKX"},
    "sse41": {"SSE41"},
    "avx": {"AVX"},
    "f16c": {"F16C"},
    "fma": {"FMA3"},
}
_VENDORS = {"GenuineIntel": "intel", "AuthenticAMD": "amd"}
_LOCAL_MACHINE, _TEXT, _THIS_PROCESS = -0x7FFFFFFE, 2, -1
_FIRST_CORE = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"


class _MemoryStatus(ctypes.Structure):
    _fields_ = (
        ("length", c_uint32),
        ("load", c_uint32),
        ("total", c_uint64),
        ("available", c_uint64),
        ("others", c_uint64 * 5),
    )


def processor(arch: str) -> Processor:
    features = import_module("numpy._core._multiarray_umath").__cpu_features__
    found = {name for name, has in features.items() if has}
    vendor = _VENDORS.get(_registered("VendorIdentifier"))
    return Processor(
        name=_registered("ProcessorNameString") or "x86-64 CPU",
        vendor=frozenset([vendor] if vendor else []),
        extensions=frozenset(flag for flag, needs in _EXTENSIONS.items() if needs <= found),
    )


def _registered(name: str) -> str:
    text = ctypes.create_unicode_buffer(256)
    system_function(
        "advapi32", "RegGetValueW", c_int, c_void_p, c_wchar_p, c_wchar_p, c_uint32, *[c_void_p] * 3
    )(_LOCAL_MACHINE, _FIRST_CORE, name, _TEXT, None, text, byref(c_uint32(ctypes.sizeof(text))))
    return text.value.strip()


def cores() -> int:
    allowed, present = c_size_t(), c_size_t()
    ask = system_function("kernel32", "GetProcessAffinityMask", c_int, *[c_void_p] * 3)
    ask(_THIS_PROCESS, byref(allowed), byref(present))
    # The masks cover one group of up to 64 cores.
    return (os.cpu_count() or 1) if allowed.value == present.value else allowed.value.bit_count()


def memory() -> tuple[int, int]:
    status = _MemoryStatus(length=ctypes.sizeof(_MemoryStatus))
    system_function("kernel32", "GlobalMemoryStatusEx", c_int, c_void_p)(byref(status))
    return status.available, status.total
