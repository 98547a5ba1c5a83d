"""Links with lld against the DLLs themselves, so that no import library is needed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from anydev.plugin import ModuleError, Zig
from anydev_host.systems import toolchain
from anydev_host.systems.windows import binaries, libraries

# Where undefined symbols are looked for, in order. ntdll has a lesser `sin` and `sprintf` too.
_SYSTEM = ("ucrtbase.dll", "kernel32.dll", "kernelbase.dll", "ntdll.dll")


def version() -> str:
    return ""


def own_options(arch: str) -> list[str]:
    return ["-fno-exceptions"]


def link(
    arch: str,
    objects: Sequence[bytes],
    needs: Sequence[str],
    folders: Sequence[str],
    names: Sequence[str],
) -> bytes:
    from anydev_host.systems.windows import support

    named, system = [_locate(folders, name) for name in names], [_locate([], n) for n in _SYSTEM]
    # Only the C library and the user's own may supply a function of standard C.
    supplied = support.objects_for(arch, needs, [*map(Path, [*named, system[0]])])
    supplied += support.forwarders(arch, [*objects, *supplied], [*map(Path, [*named, *system])])
    # lld's own choice of exports would skip weak functions, and any name that a DLL has too.
    tables = [binaries.index(data, "cpu-object", arch) for data in objects]
    exports = [f'-export:"{name}"' for table in tables for name in table.functions]
    exports += [f'-export:"{name}",DATA' for table in tables for name in table.variables]
    inputs = [*objects, *supplied, binaries.directives(exports)]
    return Zig().link(arch, inputs, ["-entry:anydev_start", *named, *system])


def _locate(folders: Sequence[str], name: str) -> str:
    found = toolchain.first_file(folders, name) or toolchain.first_file(folders, f"lib{name}")
    if not (path := found or libraries.locate(name) or libraries.locate(f"lib{name}")):
        raise ModuleError(f"cannot find {name}; name its folder with options=['-LFOLDER']")
    return path
