import ctypes
import os
from pathlib import Path

from support.scripts import run_script

if os.environ.get("TEST_MACOS_THREADS"):
    import backends.host.darwin  # noqa: F401

KERNELS = Path(__file__).with_name("kernels.cl")

_PRELUDE = """
import os, sys, time
import numpy as np
import anydev
from backends.host.rig import KERNELS, Gate, resident_bytes, thread_count
"""


class Gate:
    """Holds a stream inside a kernel, on `groups` threads if there are so many, until opened."""

    def __init__(self, module, stream=None, groups=1):
        self._flag = module.device.zeros(1, "int32")
        module.device.sync()
        self._word = ctypes.c_int.from_address(self._flag.native)
        module["hold"](self._flag, grid=groups, block=1, stream=stream)

    def open(self):
        self._word.value = 1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.open()


def run(script, **environment):
    """Run a script after the usual imports, and return what it printed."""
    return run_script(_PRELUDE, script, **environment).strip()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def thread_count():
    return len(os.listdir("/proc/self/task"))


def mapped_modules():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return len({line.split()[4] for line in lines if "anydev-module" in line})
