"""What is particular to Linux, macOS and Windows.

Each has a folder with the modules that `interface.py` describes, and a `system.c` that defines what
`runtime/system.h` declares. Nothing outside those folders asks which system it is on.
"""

from __future__ import annotations

import functools
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anydev.plugin import TargetError, this_machine

if TYPE_CHECKING:
    from anydev_host.systems import interface

ARCHITECTURES = ("x86-64-linux", "aarch64-linux", "aarch64-macos", "x86-64-windows")


@functools.cache
def architecture() -> str:
    """Return this machine's `Format.arch`."""
    if (arch := this_machine()) not in ARCHITECTURES:
        raise TargetError(
            f"the host backend runs on {', '.join(ARCHITECTURES)}, and this Python is for {arch}; "
            "use a Python for one of those, or the opencl or wgpu backend"
        )
    return arch


class System:
    """One system's modules, each imported on first use."""

    machine: interface.Machine
    memory: interface.Memory
    binaries: interface.Binaries
    linking: interface.Linking
    libraries: interface.Libraries
    neighbours: interface.Neighbours

    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.folder = Path(__file__).with_name(arch.rpartition("-")[2])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in System.__annotations__:
                raise AttributeError(f"a system has no module {name!r}")
            setattr(self, name, module := import_module(f"{__name__}.{self.folder.name}.{name}"))
            return module


@functools.cache
def current() -> System:
    """Return the system that this process runs on."""
    return System(architecture())
