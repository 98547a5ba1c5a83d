"""Finding and running compilers."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from anydev.plugin import CompileError, UnsupportedError

GET_ICPX = (
    "Install Intel's DPC++ compiler in the version of the intel-sycl-rt package, for instance with "
    "`micromamba create -p DIR -c conda-forge dpcpp_linux-64=VERSION`, and put its icpx on PATH or "
    "name it in ANYDEV_ICPX."
)


def icpx() -> str | None:
    """Find the DPC++ compiler that the user chose, else the one on PATH."""
    chosen = os.environ.get("ANYDEV_ICPX")
    found = shutil.which(chosen or "icpx")
    if chosen and not found:
        raise UnsupportedError(f"ANYDEV_ICPX is {chosen!r}, which is not a program. {GET_ICPX}")
    return found and os.path.abspath(found)


def translator() -> tuple[str, str] | None:
    """Find a clang and an llvm-spirv in one folder, since both must be of one version of LLVM."""
    compiler = icpx()
    folders = (
        [os.path.join(os.path.dirname(os.path.realpath(compiler)), "compiler")] if compiler else []
    )
    if on_path := shutil.which("llvm-spirv"):
        folders += [os.path.dirname(os.path.realpath(on_path)), os.path.dirname(on_path)]
    for folder in folders:
        clang, spirv = (shutil.which(name, path=folder) for name in ("clang", "llvm-spirv"))
        if clang and spirv:
            return os.path.abspath(clang), os.path.abspath(spirv)
    return None


def loaded_path(name: str) -> str:
    """Find the file of a library that this process has loaded, given how its name starts."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        paths = (line.split(maxsplit=5)[-1].rstrip("\n") for line in maps)
        return next(path for path in paths if os.path.basename(path).startswith(name))


@contextmanager
def workspace() -> Iterator[Path]:
    import tempfile  # slow to import, and a warm start does not need it

    with tempfile.TemporaryDirectory(prefix="anydev-") as folder:
        yield Path(folder)


def run(command: Sequence[str], output: Path, subject: str) -> bytes:
    """Run a compiler in the folder of its `output`, and return its log."""
    from anydev.plugin import run_compiler

    built, log = run_compiler(
        [*command, "-o", output.name], output, cwd=output.parent, seconds=None
    )
    if not built:
        raise CompileError(f"cannot compile {subject}", log.decode(errors="replace"))
    return log
