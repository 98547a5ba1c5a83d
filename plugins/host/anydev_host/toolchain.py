"""The clang and lld inside the ziglang wheel."""

from __future__ import annotations

import functools
import importlib.util
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from anydev.plugin import CompileError, ModuleError
from anydev_host import libraries, machine

# Where a module's undefined symbols are looked for. Any process with NumPy has all but the last
# two, which glibc 2.34 merged into libc.
_SYSTEM_LIBRARIES = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libpthread.so.0", "libdl.so.2")
_CLANG_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")


@functools.cache
def home() -> Path:
    """Return the ziglang package's folder."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None or not spec.submodule_search_locations:
        raise CompileError(
            "the host backend compiles with the ziglang package: pip install ziglang"
        )
    return Path(spec.submodule_search_locations[0])


@functools.cache
def version() -> str:
    """Identify the compiler without starting it, alike on every machine that has this one."""
    with open(home() / "zig", "rb") as file:
        return f"zig {os.fstat(file.fileno()).st_size} {zlib.crc32(file.read(4096)):x}"


@functools.cache
def link_version() -> str:
    """Identify the linker and the system that it links against."""
    libc = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    return f"{version()} {machine.architecture()} {libc} {zlib.crc32(Path(__file__).read_bytes())}"


def triple(arch: str) -> str:
    return next(f"{cpu}-linux-gnu" for cpu, name in machine.ARCHITECTURES.items() if name == arch)


@contextmanager
def workspace() -> Iterator[Path]:
    import tempfile  # With subprocess, a cost that a warm start does not pay.

    try:
        holder = tempfile.TemporaryDirectory(prefix="anydev-")
    except OSError as error:
        raise CompileError(
            f"the compiler needs a temporary folder; set TMPDIR ({error})"
        ) from error
    with holder as folder:
        yield Path(folder)


def run(tool: str, args: Sequence[str | Path], folder: Path) -> tuple[bool, str]:
    """Run `clang` or `ld.lld` in a folder. Return whether it succeeded, and what it said."""
    import subprocess

    try:
        result = subprocess.run(
            [home() / "zig", tool, *args],
            cwd=folder,
            # These would change the result behind the cache's back.
            env={name: text for name, text in os.environ.items() if name not in _CLANG_VARIABLES},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot run ziglang's {tool}: {error}") from error
    return result.returncode == 0, result.stdout.decode(errors="replace").strip()


def build_support(sources: Sequence[Path]) -> list[bytes]:
    """Compile C files of our own, which need no libc headers, for any CPU of this architecture."""
    options = [
        "-target", triple(machine.architecture()), "-std=gnu23", "-O2", "-fPIC", "-c",
        "-fvisibility=hidden", "-nostdinc", "-isystem", str(home() / "lib" / "include"),
        "-mno-outline-atomics", "-Wno-unused-command-line-argument",
    ]  # fmt: skip
    with workspace() as folder:
        built, log = run("clang", [*options, *sources], folder)
        if not built:
            raise CompileError("cannot build the host backend's own C code", log)
        return [(folder / f"{source.stem}.o").read_bytes() for source in sources]


def link(objects: Sequence[bytes], label: str, options: Sequence[str] = ()) -> bytes:
    """Link objects into a shared library whose own definitions win over the process's."""
    # Naming the real libraries binds each symbol to its current version, not its oldest.
    system = [path for name in _SYSTEM_LIBRARIES if (path := libraries.locate(name))]
    with workspace() as folder:
        inputs = [f"module{index or ''}.o" for index in range(len(objects))]
        for name, data in zip(inputs, objects, strict=True):
            (folder / name).write_bytes(data)
        args = [
            "-shared", "-Bsymbolic", "--eh-frame-hdr", "-z", "noexecstack", "--threads=1",
            "-o", "module.so", *inputs, *options, "--as-needed", *system,
        ]  # fmt: skip
        linked, log = run("ld.lld", args, folder)
        if not linked:
            hint = "\nBuild the object with -fPIC." if "-fPIC" in log else ""
            raise ModuleError(f"cannot link {label}:\n{log[:2000]}{hint}")
        return (folder / "module.so").read_bytes()
