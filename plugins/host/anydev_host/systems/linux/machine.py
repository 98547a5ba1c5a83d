"""The CPU and memory, and the process's limits on them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

from anydev_host.systems.records import Processor

_V3 = {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
# Each flag, and what /proc/cpuinfo must list for it.
_EXTENSIONS = {
    "avx2": _V3,
    "avx512": _V4,
    "sse41": {"sse4_1"},
    "avx": {"avx"},
    "f16c": {"f16c"},
    "fma": {"fma"},
}
_VENDORS = {
    "GenuineIntel": "intel",
    "AuthenticAMD": "amd",
    "0x41": "arm",
    "0x4e": "nvidia",
    "0x61": "apple",
}


def processor(arch: str) -> Processor:
    # The first core's entry is enough, and reading all of them is slow on a large machine.
    fields = _fields(_read("/proc/cpuinfo", 8192).partition("\n\n")[0], ":")
    arm = arch.startswith("aarch64")
    if arm and "vendor_id" in fields:  # An emulator shows the real machine's file.
        fields = {}
    flags = set(fields.get("flags", "").split())
    vendor = _VENDORS.get(fields.get("vendor_id") or fields.get("CPU implementer", ""))
    name = fields.get("model name", "unknown")
    found = (flag for flag, needs in _EXTENSIONS.items() if needs <= flags)
    return Processor(
        name=f"{os.uname().machine} CPU" if name == "unknown" else name,  # type: ignore[attr-defined, unused-ignore]
        vendor=frozenset([vendor] if vendor else []),
        extensions=frozenset({"neon"} if arm else found),
    )


def cores() -> int:
    return min([len(os.sched_getaffinity(0)), *_cpu_quotas()])  # type: ignore[attr-defined, unused-ignore]


def memory() -> tuple[int, int]:
    """Return the bytes that the process could still use, and the most that it may."""
    fields = _fields(_read("/proc/meminfo"), ":")
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")  # type: ignore[attr-defined, unused-ignore]
    free = int(fields["MemAvailable"].split()[0]) * 1024 if "MemAvailable" in fields else total
    for folder in _cgroups("memory"):
        limit = _number(f"{folder}/memory.max") or _number(f"{folder}/memory.limit_in_bytes")
        if 0 < limit < total:
            # A group's usage counts its file cache, which the kernel gives up on demand.
            usage = _fields(_read(f"{folder}/memory.stat"), " ")
            used = int(usage.get("anon") or usage.get("total_rss") or 0)
            free, total = min(free, max(limit - used, 0)), limit
    return min(free, total), total


def _cpu_quotas() -> Iterator[int]:
    for folder in _cgroups("cpu"):
        words = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{part}_us").strip() for part in ("quota", "period")
        ]
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            yield math.ceil(int(words[0]) / int(words[1]))


def _cgroups(controller: str) -> Iterator[str]:
    """List the folders of the process's control group and its parents, in versions 1 and 2."""
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = f"/sys/fs/cgroup/{controller}" if controllers else "/sys/fs/cgroup"
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                yield "/".join([root, *parts[:depth]])


def _fields(text: str, separator: str) -> dict[str, str]:
    pairs = (line.partition(separator) for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _number(path: str) -> int:
    text = _read(path).strip()
    return int(text) if text.isdecimal() else 0


def _read(path: str, size: int = -1) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(size).decode(errors="replace")
    except OSError:
        return ""
