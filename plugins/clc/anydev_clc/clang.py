"""Running clang's OpenCL C front end, which turns text into unoptimised LLVM IR."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from anydev.plugin import CompileError
from anydev_clc import library
from anydev_clc.toolchain import PACKAGE, zig

# The triple is NVPTX for every machine. Its calling convention passes vectors and structs as they
# are declared, it keeps address spaces apart, and it lays types out as 64-bit CPUs do.
_ARGUMENTS = (
    *("-cc1", "-triple", "nvptx64-nvidia-cuda", "-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__"),
    *("-x", "cl", "-cl-std=CL1.2", "-fdeclare-opencl-builtins", "-cl-kernel-arg-info"),
    *("-O2", "-disable-llvm-passes", "-emit-llvm", "-o", "-", "-H", "-ferror-limit", "20"),
    # Kernels written for vendors' drivers pun types freely and rely on older compilers' leniency.
    "-relaxed-aliasing",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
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
        # Clang looks for headers in its working folder, which must not change the result.
        done = subprocess.run(
            [*command, *arguments, "-"],
            input=b'#line 1 "%s"\n%s' % (quoted, data),
            capture_output=True,
            cwd=PACKAGE,
            check=False,
        )
    except (OSError, ValueError) as error:
        raise CompileError(f"Cannot run clang ({command[0]}) on {name}: {error}") from error
    log = _INCLUDED.sub(b"", done.stderr).decode(errors="replace").strip()
    if done.returncode:
        verdict = "does not compile" if done.returncode == 1 else "crashed clang"
        raise CompileError(f"{name} {verdict} as OpenCL C:", log)
    paths = (re.sub(rb"\\(.)", rb"\1", path) for path in _INCLUDED.findall(done.stderr))
    included = dict.fromkeys(os.path.join(PACKAGE, os.fsdecode(path)) for path in paths)
    return Translation(done.stdout.decode(errors="replace"), log, tuple(included))
