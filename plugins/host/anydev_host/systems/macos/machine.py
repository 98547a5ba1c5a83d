"""The CPU and memory."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char_p, c_int, c_size_t, c_void_p

from anydev_host.systems import posix
from anydev_host.systems.records import Processor


def processor(arch: str) -> Processor:
    name = _setting("machdep.cpu.brand_string").rstrip(b"\0").decode(errors="replace")
    return Processor(name or "Apple silicon", frozenset({"apple"}), frozenset({"neon"}))


def cores() -> int:
    return os.cpu_count() or 1


def memory() -> tuple[int, int]:
    total = int.from_bytes(_setting("hw.memsize"), "little")
    # Few pages are ever free. This is the share that caches and compression could give up too.
    percent = int.from_bytes(_setting("kern.memorystatus_level"), "little") or 100
    return total * percent // 100, total


def _setting(name: str) -> bytes:
    value, size = ctypes.create_string_buffer(256), c_size_t(256)
    read = posix.system_function("sysctlbyname", c_int, c_char_p, *[c_void_p] * 3, c_size_t)
    failed = read(name.encode(), value, ctypes.byref(size), None, 0)
    return b"" if failed else value.raw[: size.value]
