"""Links with lld. Symbols that no library defines are left to the loader."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from anydev.plugin import Zig
from anydev_host.systems.linux import libraries

# Where undefined symbols are looked for. NumPy needs the first four; glibc 2.34 absorbed the rest.
_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libpthread.so.0",
           "libdl.so.2")  # fmt: skip


def version() -> str:
    if sys.platform != "linux":
        return ""
    return ("CS_GNU_LIBC_VERSION" in os.confstr_names and os.confstr("CS_GNU_LIBC_VERSION")) or ""


def own_options(arch: str) -> list[str]:
    return []


def link(
    arch: str,
    objects: Sequence[bytes],
    needs: Sequence[str],
    folders: Sequence[str],
    names: Sequence[str],
) -> bytes:
    from anydev_host.systems.linux import support

    # Naming the real libraries binds each symbol to its current version, not its oldest.
    system = [path for name in _SYSTEM if (path := libraries.locate(name))]
    usual = [*{os.path.dirname(path): None for path in system}, "/usr/local/lib", "/usr/lib"]
    inputs: list[str | bytes] = [
        "--start-lib", *support.objects_for(arch, needs), "--end-lib",
        *(word for folder in folders for word in ("-L", folder, f"--rpath={folder}")),
        *(f"-l:{name}" for name in names), *(f"-L{path}" for path in usual),
        "--as-needed", *system,
    ]  # fmt: skip
    return Zig().link(arch, objects, inputs)
