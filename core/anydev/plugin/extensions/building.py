"""Compiles and links a C extension with zig's tools alone. The cache's key covers this file."""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from anydev.errors import CompileError
from anydev.plugin.zig import Zig
from anydev.plugin.zig_targets import TARGETS
from anydev.system.machine import this_machine

_OPTIONS = "-c -O3 -DNDEBUG -fwrapv -fno-strict-aliasing -fvisibility=hidden"
_REINSTALL = "Reinstall the package from a wheel, or with a C compiler at hand."


class _System(NamedTuple):
    """What an extension needs on one system.

    Attributes:
        compiling: Options for clang.
        linking: Options for the linker.
        imports: The functions that it may take from each DLL. Without DLLs, its symbols are left
            for the loader to find in the process.
    """

    compiling: str
    linking: str
    imports: Mapping[str, str]


_SYSTEMS = {
    "linux": _System("", "", {}),
    "macos": _System("", "-fallow-shlib-undefined", {}),
    "windows": _System(
        # Some versions of pyconfig.h define this for Microsoft's compiler alone.
        compiling="-DMS_WIN64=",
        linking="-noentry",
        # Given kernel32.dll itself, lld takes each function that is forwarded for a variable.
        imports={
            "kernel32.dll": """
                AcquireSRWLockExclusive CloseHandle CreateThread InitializeConditionVariable
                InitializeSRWLock QueryPerformanceCounter QueryPerformanceFrequency
                ReleaseSRWLockExclusive SleepConditionVariableSRW SwitchToThread
                TryAcquireSRWLockExclusive WakeConditionVariable
            """,
            "ntdll.dll": "__chkstk",
            "ucrtbase.dll": "_timespec64_get memcmp memcpy memmove memset",
        },
    ),
}


class Python(NamedTuple):
    """The interpreter that an extension is for.

    Attributes:
        arch: One of `TARGETS`.
        options: clang's options for its headers.
        libraries: The files to link with: on Windows, its DLL.
    """

    arch: str
    options: Sequence[str]
    libraries: Sequence[str] = ()


def this_python() -> Python:
    """Describe the running interpreter, or raise `CompileError` if zig cannot build for it."""
    arch = this_machine()
    if arch not in TARGETS:
        raise CompileError(f"zig builds for {', '.join(TARGETS)}, not for {arch}. {_REINSTALL}")
    paths = sysconfig.get_paths()
    if not os.path.isfile(os.path.join(paths["include"], "Python.h")):
        version = sysconfig.get_python_version()
        raise CompileError(
            f"there is no Python.h in {paths['include']}. Install Python's headers: "
            f"python{version}-dev on Debian and Ubuntu, python3-devel on Fedora."
        )
    # Debian's pyconfig.h includes the real one by its path from the folder above.
    options = ["-I", paths["include"], "-I", paths["platinclude"]]
    options += ["-idirafter", os.path.dirname(paths["include"])]
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # which pyconfig.h leaves out on Windows
        options.append("-DPy_GIL_DISABLED=1")
    libraries: list[str] = []
    if sys.platform == "win32":
        import _winapi

        libraries.append(_winapi.GetModuleFileName(sys.dllhandle))
    return Python(arch, options, libraries)


def build(source: Path, python: Python) -> bytes:
    """Return an extension's shared library, or raise `CompileError`."""
    zig = Zig()
    system = _SYSTEMS[python.arch.rpartition("-")[2]]
    options = [*_OPTIONS.split(), *system.compiling.split(), *zig.target_options(python.arch)]
    options += [*zig.header_options(python.arch), *python.options]
    with zig.workspace() as folder:
        code = _run("clang", [*options, source.absolute()], folder / "extension.o").read_bytes()
        imports = [import_library(folder, dll, names) for dll, names in system.imports.items()]
        return zig.link(python.arch, [code], [*system.linking.split(), *imports, *python.libraries])


def import_library(folder: Path, dll: str, names: str) -> str:
    """Write the library through which a linker finds some names in a DLL, and return its path."""
    definition = folder / f"{dll}.def"
    definition.write_text("\n".join([f"LIBRARY {dll}", "EXPORTS", *names.split(), ""]))
    return str(_run("dlltool", ["-m", "i386:x86-64", "-d", definition], folder / f"{dll}.lib"))


def _run(tool: str, arguments: Sequence[str | Path], output: Path) -> Path:
    done, said = Zig().run(tool, arguments, output)
    if not done:
        log = said.decode(errors="replace").strip()
        raise CompileError(f"zig's {tool} could not build it. {_REINSTALL}", log)
    return output
