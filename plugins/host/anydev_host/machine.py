"""This machine's CPU and memory, and the process's limits on them."""

from __future__ import annotations

import functools
import os

from anydev.plugin import TargetError
from anydev_host import systems
from anydev_host.systems.records import Processor

# Only `avx2` and `avx512` change the generated code. Every AArch64 CPU has `neon`, and the rest are
# in Halide's usual target strings.
_BASELINE = frozenset({"neon"})
_AVX2 = _BASELINE | {"avx2", "sse41", "avx", "f16c", "fma"}
_LEVELS = {"baseline": _BASELINE, "avx2": _AVX2, "avx512": _AVX2 | {"avx512"}}
_MOST_THREADS = 1024

FLAGS = _LEVELS["avx512"] | {"intel", "amd", "arm", "nvidia", "apple"}


@functools.cache
def processor() -> Processor:
    system = systems.current()
    found = system.machine.processor(system.arch)
    return found._replace(extensions=found.extensions & _allowed())


def _allowed() -> frozenset[str]:
    """Return the extensions that `ANYDEV_HOST_LEVEL` leaves in use."""
    level = os.environ.get("ANYDEV_HOST_LEVEL", "").strip().lower() or "avx512"
    if level not in _LEVELS:
        raise TargetError(
            f"ANYDEV_HOST_LEVEL is {level!r}; set it to one of {', '.join(_LEVELS)}, or unset it "
            "to use all that the CPU has"
        )
    return _LEVELS[level]


def threads() -> int:
    """Return how many threads one launch may use."""
    asked = os.environ.get("ANYDEV_HOST_THREADS", "").strip()
    if not asked:
        return min(systems.current().machine.cores(), _MOST_THREADS)
    if not (asked.isdecimal() and len(asked) < 10 and 1 <= int(asked) <= _MOST_THREADS):
        raise TargetError(
            f"ANYDEV_HOST_THREADS is {asked!r}; set it to a whole number from 1 to "
            f"{_MOST_THREADS}, or unset it to use every core"
        )
    return int(asked)


def memory() -> tuple[int, int]:
    """Return the bytes that the process could still use, and the most that it may."""
    return systems.current().machine.memory()
