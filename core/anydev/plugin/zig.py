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
from anydev.plugin.zig_targets import TARGETS, Target

# These would change clang's output without changing the cache's key.
_CLANG_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_OUTPUT_OPTIONS = {
    "lld-link": "-out:", "dlltool": "-l", "build-lib": "-femit-bin=",
}  # fmt: skip
_LIBCXX_SETTINGS = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=1 HAS_MONOTONIC_CLOCK=1 HAS_TERMINAL=1
    HAS_MUSL_LIBC=0 HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_FILESYSTEM=1 HAS_RANDOM_DEVICE=1
    HAS_LOCALIZATION=1 HAS_UNICODE=1 HAS_WIDE_CHARACTERS=1 HAS_TIME_ZONE_DATABASE=0
    PSTL_BACKEND_SERIAL DISABLE_VISIBILITY_ANNOTATIONS HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""


def _target(arch: str) -> Target:
    if arch not in TARGETS:
        raise CompileError(f"the host backend compiles for {', '.join(TARGETS)}, not for {arch!r}")
    return TARGETS[arch]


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
            checksum = zlib.crc32(program.read(4096) + options.read() + str(TARGETS).encode())
            return f"zig {os.fstat(program.fileno()).st_size} {checksum:x}"

    def target_options(self, arch: str, features: Collection[str] = ()) -> list[str]:
        """Return clang's options for position-independent code for a `cpu-object` format."""
        level = "-v4" if "avx512" in features else "-v3" if "avx2" in features else ""
        return _target(arch).code.replace("-march=x86-64", f"-march=x86-64{level}").split()

    def header_options(self, arch: str, *, cxx: bool = False) -> list[str]:
        """Return clang's options for the standard headers of C or, with `cxx`, of C++."""
        target = _target(arch)
        folders = ["include", *(f"libc/include/{name}" for name in target.headers.split())]
        options = ["-nostdinc", *target.macros.split()]
        if cxx:
            folders = ["libcxx/include", "libcxxabi/include", *folders]
            options += [f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS.split()]
        return [*options, *(f"-isystem{self.lib / folder}" for folder in folders)]

    def library_file(self, arch: str, name: str) -> str:
        """Return the name of the shared library that `-lNAME` means."""
        return _target(arch).library.format(name)

    def link(
        self, arch: str, objects: Sequence[bytes], options: Sequence[str | bytes] = ()
    ) -> bytes:
        """Link objects into a shared library.

        `options` go to the system's linker in `zig_targets.py`, after the objects; bytes among them
        are further objects. A refusal is a `CompileError` with the linker's log.
        """
        tool, *common = _target(arch).linker.split()
        with self.workspace() as folder:
            words = []
            for index, word in enumerate([*objects, *options]):
                words.append(word if isinstance(word, str) else f"module{index or ''}.o")
                if isinstance(word, bytes):
                    (folder / words[-1]).write_bytes(word)
            output = folder / self.library_file(arch, "module")
            linked, said = self.run(tool, [*common, *words], output, cwd=folder)
            if not linked:
                log = said.decode(errors="replace").strip()
                raise CompileError("the linker refused the object", log)
            return output.read_bytes()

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
        """Run `clang` or a linker, and return whether it wrote `output`, and what it said.

        `settings` are the `stdin`, `cwd` and `seconds` of `run_compiler`, whose errors it raises.
        """
        from anydev.plugin.processes import run_compiler  # Imported late, as `tempfile` is.

        env = {name: text for name, text in os.environ.items() if name not in _CLANG_VARIABLES}
        written = (
            [f"{_OUTPUT_OPTIONS[tool]}{output}"] if tool in _OUTPUT_OPTIONS else ["-o", str(output)]
        )
        command = [self.program, tool, *arguments, *written]
        return run_compiler(command, output, env=env, **settings)
