"""Links with zig's own linker, which refuses a symbol that neither libSystem nor a library has.

libSystem holds the whole C library, and most of the compiler's helper functions.
"""

from __future__ import annotations

from collections.abc import Sequence

from anydev.plugin import CompileError, ModuleError, Zig
from anydev_host.systems import toolchain

USUAL_FOLDERS = ("/opt/homebrew/lib", "/usr/local/lib")


def version() -> str:
    return ""


def own_options(arch: str) -> list[str]:
    return ["-fno-exceptions", *Zig().header_options(arch)]


def link(
    arch: str,
    objects: Sequence[bytes],
    needs: Sequence[str],
    folders: Sequence[str],
    names: Sequence[str],
) -> bytes:
    paths = []
    for name in names:
        if not (path := toolchain.first_file([*folders, *USUAL_FOLDERS], name)):
            raise ModuleError(f"cannot find {name}; name its folder with options=['-LFOLDER']")
        paths.append(path)
    helpers = (name for name in needs if name.startswith("__"))
    supplied = {toolchain.supplier(arch, name, [toolchain.ARITHMETIC]) for name in helpers}
    # The loader would take this for any other library of its name, so that is one that none has.
    options = ["-install_name", "anydev-module", *paths]
    try:
        return Zig().link(arch, [*objects, *filter(None, supplied)], options)
    except CompileError as error:
        # Mach-O puts an underscore before every name.
        error.log = error.log.replace("undefined symbol: _", "undefined symbol: ")
        raise
