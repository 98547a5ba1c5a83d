"""The clang and lld inside the ziglang wheel."""

from __future__ import annotations

import functools
import importlib.util
import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from anydev.plugin import CompileError
from anydev_host import machine

PACKAGE = Path(__file__).parent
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


def fingerprint(*patterns: str) -> str:
    """Identify the compiler together with those files of this package that shape its output."""
    files = sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))
    return f"{version()} {zlib.crc32(b''.join(file.read_bytes() for file in files)):x}"


def target(arch: str, features: Collection[str] = ()) -> list[str]:
    """Return clang's options for position-independent code that needs no more than `features`."""
    cpu = next((cpu for cpu, name in machine.ARCHITECTURES.items() if name == arch), None)
    if cpu is None:
        known = " and ".join(machine.ARCHITECTURES.values())
        raise CompileError(f"the host backend compiles for {known}, not for {arch!r}")
    level = "-v4" if "avx512" in features else "-v3" if "avx2" in features else ""
    # Outlined atomics are only in a static library of the compiler's, which is not linked.
    tuning = f"-march=x86-64{level}" if cpu == "x86_64" else "-mno-outline-atomics"
    return ["-target", f"{cpu}-linux-gnu", tuning, "-fPIC"]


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
        yield Path(folder).absolute()


def run(
    tool: str, args: Sequence[str | Path], output: Path, folder: Path | None = None
) -> tuple[bool, str]:
    """Run `clang` or `ld.lld` in a folder. Return whether it wrote `output`, and what it said."""
    from anydev.plugin import run_compiler  # A warm start does not pay for this import.

    # These would change the result behind the cache's back.
    env = {name: text for name, text in os.environ.items() if name not in _CLANG_VARIABLES}
    command = [home() / "zig", tool, *args, "-o", output]
    built, log = run_compiler(command, output, cwd=folder, env=env)
    return built, log.decode(errors="replace").strip()


def build_support(source: Path | str, *options: str) -> bytes:
    """Compile a file, or C text, for any CPU of this machine's architecture."""
    with workspace() as folder:
        if isinstance(source, str):
            (folder / "generated.c").write_text(source)
            source = folder / "generated.c"
        args = [
            *target(machine.architecture()), "-O2", "-fvisibility=hidden", "-nostdinc",
            "-std=gnu23" if source.suffix == ".c" else "-std=gnu++23", *options,
            "-isystem", str(home() / "lib" / "include"), "-c", str(source),
        ]  # fmt: skip
        built, log = run("clang", args, folder / "support.o", folder)
        if not built:
            raise CompileError(f"the host backend cannot build its {source.name}", log)
        return (folder / "support.o").read_bytes()
