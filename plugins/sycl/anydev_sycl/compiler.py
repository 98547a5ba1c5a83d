"""Compilers outside the process: DPC++ for SYCL, and a translator from OpenCL C to SPIR-V."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from anydev.plugin import (
    Code,
    CompileError,
    Compiler,
    Source,
    UnsupportedError,
    driver_input,
    hookimpl,
)
from anydev_sycl import tools


@hookimpl
def anydev_compilers() -> list[Compiler]:
    return [Compiler(language="sycl", format="shared-library", version=_icpx_version)]


def _icpx_version() -> str:
    icpx = tools.icpx()
    if icpx is None:
        return "absent"
    status = os.stat(icpx)
    return f"{os.path.realpath(icpx)} {status.st_size} {status.st_mtime_ns}"


@hookimpl
def anydev_compile(source: Source) -> Code:
    icpx = tools.icpx()
    if icpx is None:
        raise UnsupportedError(f"compiling SYCL needs icpx, which is not on PATH. {tools.GET_ICPX}")
    command = [
        icpx, "-fsycl", "-O2" if source.optimize else "-O0", "-fPIC", "-shared",
        "-Wl,-Bsymbolic",  # or a kernel named like one of libc's functions would call that
        "-fp-model=precise",  # Intel's default is to reorder floating-point arithmetic
        "-MMD", "-MF", "module.d", "-Wunknown-pragmas", "-Wsource-uses-openmp",
        "-Wno-error=unknown-pragmas", "-Wno-error=source-uses-openmp",
        *(f"-I{folder}" for folder in source.include_dirs),
        "module.cpp", *source.options,
    ]  # fmt: skip
    # Only the text is wanted, with its defines and its name: icpx takes folders as they are.
    with tools.workspace() as folder, driver_input(replace(source, include_dirs=())) as given:
        (folder / "module.cpp").write_text(given.text, encoding="utf-8")
        log = tools.run(command, folder / "module.so", source.name)
        return Code(
            format="shared-library",
            data=(folder / "module.so").read_bytes(),
            log=log.decode(errors="replace").strip(),
            dependencies=_dependencies(os.fsdecode((folder / "module.d").read_bytes())),
        )


def _dependencies(rule: str) -> tuple[str, ...]:
    """Read the user's headers from a rule for make. The compiler's temporary ones are gone."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule)
    paths = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
    return tuple(path for path in paths if os.path.isabs(path) and os.path.isfile(path))


def translate(source: Source, device_name: str) -> tuple[bytes, str]:
    """Turn OpenCL C into SPIR-V, and return that and the compiler's warnings."""
    found = tools.translator()
    if found is None:
        raise UnsupportedError(
            f"{device_name} runs through Level Zero, which takes no OpenCL C source, and no "
            "SPIR-V translator is installed. Put llvm-spirv and the clang of its version in one "
            "folder on PATH, or name DPC++'s icpx in ANYDEV_ICPX, or load SPIR-V, or use the same "
            "hardware as 'sycl-via_opencl'."
        )
    clang, llvm_spirv = found
    with tools.workspace() as folder, driver_input(source) as given:
        (folder / "module.cl").write_text(given.text, encoding="utf-8")
        # The driver optimises. A translator refuses much of what LLVM's optimiser writes.
        front = [clang, "-target", "spir64", "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm"]
        try:
            front += ["-c", "module.cl", *given.options]
            log = tools.run(front, folder / "module.bc", source.name)
        except CompileError as error:
            raise CompileError(error.args[0], given.readable(error.log.encode())) from None
        keep_types = "--preserve-ocl-kernel-arg-type-metadata-through-string"
        back = [llvm_spirv, "--spirv-max-version=1.2", keep_types, "module.bc"]
        tools.run(back, folder / "module.spv", source.name)
        return (folder / "module.spv").read_bytes(), given.readable(log)
