"""Finds and runs the clang and lld in the ziglang wheel, for the shipped plugins."""

from __future__ import annotations

import importlib.util
import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anydev.errors import CompileError

_CPUS = {"x86-64-linux": "x86_64", "aarch64-linux": "aarch64"}
# These would change clang's output without changing the cache's key.
_CLANG_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
# The oldest glibc that NumPy's wheels run on, so that a bundle works wherever they do.
_GLIBC = "-D__GLIBC_MINOR__=28"
_LIBCXX_SETTINGS = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=1 HAS_MONOTONIC_CLOCK=1 HAS_TERMINAL=1
    HAS_MUSL_LIBC=0 HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_FILESYSTEM=1 HAS_RANDOM_DEVICE=1
    HAS_LOCALIZATION=1 HAS_UNICODE=1 HAS_WIDE_CHARACTERS=1 HAS_TIME_ZONE_DATABASE=0
    PSTL_BACKEND_SERIAL DISABLE_VISIBILITY_ANNOTATIONS HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""


class Zig:
    """The clang, lld and standard headers of the ziglang wheel, which is installed with anydev.

    Making one starts no process and never fails. If the wheel is missing, the members that need it
    raise `CompileError`.
    """

    def __init__(self) -> None:
        spec = importlib.util.find_spec("ziglang")
        home = next(iter(spec.submodule_search_locations or ()), None) if spec else None
        self._found = Path(home, "zig.exe" if os.name == "nt" else "zig") if home else None

    @property
    def program(self) -> Path:
        """The executable. Its first argument names the tool."""
        if self._found is None:
            # As with any compiler that cannot start, the error has a cause.
            advice = "compiling needs clang: pip install 'ziglang>=0.17,<0.18'"
            raise CompileError(advice) from ModuleNotFoundError("ziglang")
        return self._found

    @property
    def lib(self) -> Path:
        """The wheel's folder of headers and library sources."""
        return self.program.with_name("lib")

    def version(self) -> str:
        """Return text for a cache's key, which changes with the wheel and with the options below.

        It is the same on every machine that has the same packages.
        """
        if self._found is None or not self._found.exists():
            return "zig absent"
        with open(self._found, "rb") as program, open(__file__, "rb") as options:
            checksum = zlib.crc32(program.read(4096) + options.read())
            return f"zig {os.fstat(program.fileno()).st_size} {checksum:x}"

    def target_options(self, arch: str, features: Collection[str] = ()) -> list[str]:
        """Return clang's options for position-independent code for a `cpu-object` format."""
        if arch not in _CPUS:
            raise CompileError(
                f"the host backend compiles for {' and '.join(_CPUS)}, not for {arch!r}"
            )
        level = "-v4" if "avx512" in features else "-v3" if "avx2" in features else ""
        # Outlined atomics are only in a static library of the compiler's, which is not linked.
        tuning = f"-march=x86-64{level}" if _CPUS[arch] == "x86_64" else "-mno-outline-atomics"
        return ["-target", f"{_CPUS[arch]}-linux-gnu", tuning, "-fPIC"]

    def header_options(self, arch: str, *, cxx: bool = False) -> list[str]:
        """Return clang's options for the standard headers of C or, with `cxx`, of C++."""
        cpu = "x86" if arch.startswith("x86") else "aarch64"
        systems = (f"{cpu}-linux-gnu", "generic-glibc", f"{cpu}-linux-any", "any-linux-any")
        folders = ["include", *(f"libc/include/{name}" for name in systems)]
        options = ["-nostdinc", _GLIBC]
        if cxx:
            folders = ["libcxx/include", "libcxxabi/include", *folders]
            options += [f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS.split()]
        return [*options, *(f"-isystem{self.lib / folder}" for folder in folders)]

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """Give a temporary folder for a run's files. An `OSError` becomes a `CompileError`."""
        import tempfile  # A start that finds everything in the cache does not pay for this.

        try:
            with tempfile.TemporaryDirectory(prefix="anydev-") as folder:
                yield Path(folder).absolute()
        except OSError as error:
            raise CompileError(
                f"the compiler needs a temporary folder with room in it; set TMPDIR ({error})"
            ) from error

    def run(
        self, tool: str, arguments: Sequence[str | Path], output: Path, **settings: Any
    ) -> tuple[bool, bytes]:
        """Run `clang` or `ld.lld`, and return whether it wrote `output`, and what it said.

        `settings` are the `stdin`, `cwd` and `seconds` of `run_compiler`, whose errors it raises.
        """
        from anydev.plugin.processes import run_compiler  # Imported late, as `tempfile` is.

        env = {name: text for name, text in os.environ.items() if name not in _CLANG_VARIABLES}
        command = [self.program, tool, *arguments, "-o", output]
        return run_compiler(command, output, env=env, **settings)
