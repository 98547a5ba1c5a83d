"""Compiles the backend's own C and C++, and the parts of a C library that zig ships as source."""

from __future__ import annotations

import functools
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from anydev.plugin import CompileError, Zig, cached

PACKAGE = Path(__file__).parents[1]
ARITHMETIC = PACKAGE / "systems" / "arithmetic.c"
# The files that shape a linked library, besides those in a system's folder.
_SHARED = ("linking.py", "systems/toolchain.py", "systems/arithmetic.c", "systems/posix.h")


@functools.cache
def version(arch: str) -> str:
    """Identify the compiler together with those files of this package that shape its output."""
    folder = PACKAGE / "systems" / arch.rpartition("-")[2]
    particular = (folder / name for name in os.listdir(folder) if name.endswith((".py", ".c")))
    files = [*(PACKAGE / name for name in _SHARED), *sorted(particular)]
    contents = b"".join(file.read_bytes() for file in files)
    return f"{Zig().version()} {zlib.crc32(contents):x} {arch}"


def build(arch: str, source: Path | str, *options: str) -> bytes:
    """Compile a file, or C text, for any CPU of an architecture."""
    zig = Zig()
    with zig.workspace() as folder:
        if isinstance(source, str):
            (folder / "generated.c").write_text(source)
            source = folder / "generated.c"
        args = [
            *zig.target_options(arch), "-O2", "-fvisibility=hidden", "-nostdinc",
            "-std=gnu++23" if source.suffix == ".cpp" else "-std=gnu23", *options,
            "-isystem", str(zig.lib / "include"), "-c", str(source),
        ]  # fmt: skip
        built, said = zig.run("clang", args, folder / "support.o", cwd=folder)
        if not built:
            log = said.decode(errors="replace").strip()
            raise CompileError(f"the host backend cannot build its {source.name}", log)
        return (folder / "support.o").read_bytes()


def build_once(arch: str, source: Path, *options: str) -> bytes:
    """Compile a file that `version` covers, through the cache."""
    portable = (option for option in options if not option.startswith(("-I", "-isystem")))
    key = ["host", "object", version(arch), *source.parts[-2:], *portable]
    return cached(key, lambda: build(arch, source, *options))


def supplier(arch: str, symbol: str, sources: Iterable[Path]) -> bytes | None:
    """Compile the file, if any, in which a line that starts with `SUPPLY` defines `symbol`."""
    for source in sources:
        if re.search(
            rf"^SUPPLY [\w ]+ \*?{re.escape(symbol)}[(\[]", source.read_text(), re.MULTILINE
        ):
            return build_once(arch, source, "-fno-builtin", "-ffp-contract=off")
    return None


def first_file(folders: Iterable[str], name: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)
