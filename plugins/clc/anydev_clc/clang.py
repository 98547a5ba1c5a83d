"""Running clang's OpenCL C front end, which turns text into unoptimised LLVM IR."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from anydev.plugin import CompileError, run_compiler
from anydev_clc import library
from anydev_clc.errors import Refusal
from anydev_clc.limits import CLANG_SECONDS, MOST_IR_BYTES
from anydev_clc.toolchain import PACKAGE, zig

# The triple is NVPTX for every machine. Its calling convention passes vectors and structs as they
# are declared, it keeps address spaces apart, and it lays types out as 64-bit CPUs do.
_ARGUMENTS = (
    *("-cc1", "-triple", "nvptx64-nvidia-cuda", "-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__"),
    *("-x", "cl", "-cl-std=CL1.2", "-fdeclare-opencl-builtins", "-cl-kernel-arg-info"),
    *("-O2", "-disable-llvm-passes", "-emit-llvm", "-H", "-ferror-limit", "20"),
    # Kernels written for vendors' drivers pun types freely and rely on older compilers' leniency.
    "-relaxed-aliasing",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    # A pragma that has no effect goes in the log, but `-Werror` does not refuse it.
    *(
        f"-W{form}{warning}"
        for warning in ("unknown-pragmas", "source-uses-openmp", "source-uses-openacc")
        for form in ("", "no-error=")
    ),
    "-D__OPENCL_VERSION__=120",
)
_EXTENSIONS = (
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
)
_INCLUDED = re.compile(rb"^\.+ (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Translation:
    """Clang's output for one file."""

    ir: str
    log: str
    dependencies: tuple[str, ...]


def translate(
    data: bytes, name: str, features: Collection[str], arguments: Sequence[str]
) -> Translation:
    """Translate the file `name` for a device with `features`, or raise `CompileError`."""
    extensions = [*_EXTENSIONS, *(f"cl_khr_{f}" for f in ("fp64", "fp16") if f in features)]
    command = [str(zig()), "clang", *_ARGUMENTS, "-include", str(library.PRELUDE)]
    command.append("-cl-ext=-all" + "".join(f",+{extension}" for extension in extensions))
    if "texture" in features:
        command.append("-D__IMAGE_SUPPORT__=1")
    quoted = b"".join(b"\\%03o" % byte for byte in name.encode(errors="replace"))
    try:
        with tempfile.TemporaryDirectory(prefix="anydev-") as folder:
            text = b'#line 1 "%s"\n%s' % (quoted, data)
            ir, said = _run([*command, *arguments], text, name, Path(folder).absolute())
    except OSError as error:
        raise CompileError(
            f"Clang needs a temporary folder with room in it; set TMPDIR ({error})"
        ) from error
    log = _INCLUDED.sub(b"", said).decode(errors="replace").strip()
    if ir is None:
        raise CompileError(f"{name} does not compile as OpenCL C:", log)
    paths = (re.sub(rb"\\(.)", rb"\1", path) for path in _INCLUDED.findall(said))
    included = dict.fromkeys(os.path.join(PACKAGE, os.fsdecode(path)) for path in paths)
    return Translation(ir, log, tuple(included))


def _run(command: list[str], text: bytes, name: str, folder: Path) -> tuple[str | None, bytes]:
    """Return the IR, or None if the text has errors, and what clang said."""
    given, output = folder / "source", folder / "source.ll"
    given.write_bytes(text)
    # A table of many megabytes is slow to read, and is no sign of runaway macros.
    seconds = CLANG_SECONDS + 2 * (len(text) >> 20)
    try:
        # Clang looks for headers in its working folder, which must not change the result.
        built, said = run_compiler(
            [*command, "-o", output, "-"], output, stdin=given, cwd=PACKAGE, seconds=seconds
        )
    except CompileError as error:
        if error.__cause__:  # It never started, which says nothing of the source.
            raise
        raise Refusal(f"Cannot compile {name}: {error.args[0]}", error.log) from None
    if built and output.stat().st_size > MOST_IR_BYTES:
        raise Refusal(f"{name} expands past the limit of {MOST_IR_BYTES >> 20} MiB of IR.")
    return output.read_text("utf-8", "replace") if built else None, said
