"""Builds the library with zig's clang and lld, so that no system compiler is needed."""

from __future__ import annotations

import os
import platform
import shlex
import tempfile
from importlib.util import find_spec
from pathlib import Path

import anydev
from anydev.plugin import cached, run_compiler
from anydev_icd.native.table import ENTRIES

LIBRARY = "libanydev-icd.so"
SECOND = "libanydev-icd-second.so"

# Python ends a daemon thread by unwinding it, which needs the tables.
_COMPILE = (
    f"clang -target {platform.machine()}-linux-gnu -c -O2 -fPIC -ffreestanding -funwind-tables "
    "-fvisibility=hidden -fno-stack-protector "
    f"""-DVERSION='"{anydev.__version__}"' code.c -o code.o"""
)
# Loaders close their drivers at exit, while destructors may still release objects.
_LINK = "ld.lld -shared --eh-frame-hdr -znoexecstack -znodelete code.o"
# The dynamic linker warns if a loader lacks a symbol version that a program was linked with.
_VERSIONS = "1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0"


def library() -> bytes:
    """Return `LIBRARY`."""
    files = {
        "code.c": Path(__file__).with_name("library.c").read_text(),
        "calls.h": "\n".join(entry.in_c() for entry in ENTRIES),
    }
    return _build(files, _COMPILE, f"{_LINK} -soname={LIBRARY} -o {LIBRARY}")


def second() -> bytes:
    """Return `SECOND`, which second.c explains."""
    return _depending(SECOND, Path(__file__).with_name("second.c").read_text(), LIBRARY)


def alias(name: str, needed: str) -> bytes:
    """Return an empty library, through which `dlsym` finds another's functions."""
    return _depending(name, "", needed)


def _depending(name: str, code: str, needed: str) -> bytes:
    stub = f"{_LINK} -soname={shlex.quote(needed)} -o stub.so"
    # The older kind of search path also serves `needed`: Intel's loader has none of its own.
    search = shlex.quote(os.path.dirname(needed) or "$ORIGIN")
    link = f"{_LINK} stub.so --disable-new-dtags -rpath={search} --version-script=versions"
    files = {"code.c": code, "versions": "".join(f"OPENCL_{each} {{}};" for each in _VERSIONS)}
    return _build(files, _COMPILE, stub, f"{link} -soname={name} -o {name}")


def _build(files: dict[str, str], *commands: str) -> bytes:
    """Run zig's tools on some files, or find the last one's output in the compile cache."""

    def build() -> bytes:
        spec = find_spec("ziglang")
        if spec is None or spec.origin is None:
            raise anydev.CompileError("the OpenCL platform needs clang: pip install ziglang")
        with tempfile.TemporaryDirectory(prefix="anydev-") as name:
            folder = Path(name).absolute()
            for file, content in files.items():
                (folder / file).write_text(content)
            for words in map(shlex.split, commands):
                zig, output = Path(spec.origin).with_name("zig"), folder / words[-1]
                done, said = run_compiler([zig, *words], output, cwd=folder)
                if not done:
                    log = said.decode(errors="replace")
                    raise anydev.CompileError("the OpenCL platform's library failed to build", log)
            return output.read_bytes()

    return cached(["anydev-icd", *files.values(), *commands], build)
