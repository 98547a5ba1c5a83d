"""Compiles the backend's own C and C++."""

from __future__ import annotations

import zlib
from pathlib import Path

from anydev.plugin import CompileError, Zig
from anydev_host import machine

PACKAGE = Path(__file__).parent


def fingerprint(*names: str) -> str:
    """Identify the compiler together with those files of this package that shape its output."""
    contents = b"".join((PACKAGE / name).read_bytes() for name in ("toolchain.py", *names))
    return f"{Zig().version()} {zlib.crc32(contents):x}"


def build_support(source: Path | str, *options: str) -> bytes:
    """Compile a file, or C text, for any CPU of this machine's architecture."""
    zig = Zig()
    with zig.workspace() as folder:
        if isinstance(source, str):
            (folder / "generated.c").write_text(source)
            source = folder / "generated.c"
        args = [
            *zig.target_options(machine.architecture()), "-O2", "-fvisibility=hidden", "-nostdinc",
            "-std=gnu23" if source.suffix == ".c" else "-std=gnu++23", *options,
            "-isystem", str(zig.lib / "include"), "-c", str(source),
        ]  # fmt: skip
        built, said = zig.run("clang", args, folder / "support.o", cwd=folder)
        if not built:
            log = said.decode(errors="replace").strip()
            raise CompileError(f"the host backend cannot build its {source.name}", log)
        return (folder / "support.o").read_bytes()
