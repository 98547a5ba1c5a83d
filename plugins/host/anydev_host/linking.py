"""Links objects into shared libraries, and caches them so that a warm start runs no linker."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from anydev.plugin import CompileError, ModuleError, UnsupportedError, cached
from anydev_host import binaries, libraries, systems
from anydev_host.systems import System, toolchain

# Exceptions, `new`, type information, and all of the standard library that is not in its headers.
_CXX_RUNTIME = (
    r"__cxa_(?!atexit)|__gxx_|_Unwind_|__dynamic_cast|_Z(n[wa]|d[la]|(T[VIS])?N?K?(St|10__cxxabi))"
)
_OWN = "the host backend's own code"


def link_object(
    system: System, data: bytes, needs: Sequence[str], folders: Sequence[str], names: Sequence[str]
) -> bytes:
    """Link a module's object, with the support code that its undefined symbols `needs` require.

    It also depends on the libraries with these `names`, which are looked for in `folders`.
    """
    key: list[str | bytes] = [*_key(system, "module"), data, *folders, "libraries", *names]
    return cached(key, lambda: _link(system, [data], needs, folders, names))


def link_own(system: System, sources: Sequence[Path | str], *options: str) -> bytes:
    """Link a library made of this package's own source files, or of C text."""

    def build() -> bytes:
        flags = [*system.linking.own_options(system.arch), f"-I{toolchain.PACKAGE / 'runtime'}"]
        units = (source for source in sources if isinstance(source, str) or source.suffix != ".h")
        objects = [toolchain.build(system.arch, source, *flags, *options) for source in units]
        tables = [binaries.read(system, data, "cpu-object") for data in objects]
        needs = {name for table in tables for name in table.undefined}
        needs.difference_update(*(table.defined for table in tables))
        return _link(system, objects, sorted(needs))

    texts = (source if isinstance(source, str) else source.read_bytes() for source in sources)
    return cached([*_key(system, "own"), *texts, *options], build)


def own_library(sources: Sequence[Path | str], *options: str) -> libraries.Library:
    """Load what `link_own` makes."""
    return libraries.Library(link_own(systems.current(), sources, *options), _OWN)


def _key(system: System, kind: str) -> list[str]:
    return ["host", kind, toolchain.version(system.arch), system.linking.version()]


def _link(
    system: System,
    objects: Sequence[bytes],
    needs: Sequence[str],
    folders: Sequence[str] = (),
    names: Sequence[str] = (),
) -> bytes:
    try:
        return system.linking.link(system.arch, objects, needs, folders, names)
    except CompileError as error:
        if not error.args[0].startswith("the linker refused"):
            raise
        log = error.log
    if missing := re.findall(r"undefined symbol: (?:__declspec\(dllimport\) )?(.*\S)", log):
        if any(re.match(_CXX_RUNTIME, symbol) for symbol in needs):
            raise UnsupportedError(
                f"the module needs the C++ runtime library, which the host backend lacks on "
                f"{system.arch}: it uses {missing[0]}. Do without exceptions, `new`, containers, "
                "and pure virtual functions and virtual destructors, with "
                "options=['-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics'], or build a "
                "shared library with your own compiler and load that"
            )
        raise binaries.unresolved_error(missing)
    advice = "; build it with -fPIC" if "-fPIC" in log or "with -shared" in log else ""
    raise ModuleError(f"the linker refused the object{advice}\n{log[:2000]}")
