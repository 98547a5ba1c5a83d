"""Finds the builtins that a source calls, and has clang translate their definitions."""

from __future__ import annotations

from anydev.plugin import CompileError, Format
from anydev_clc import library
from anydev_clc.clang import translate
from anydev_clc.cpu.machines import machine_for
from anydev_clc.ir.model import readable
from anydev_clc.options import Options
from anydev_clc.program import Program


def translate_builtins(program: Program, format: Format, options: Options) -> str:
    """The IR that defines all that the kernels use and the source does not."""
    wanted = program.undefined()
    if not wanted:
        return ""
    gpu = format.name == "ptx"
    text, missing = library.definitions(
        map(readable, wanted), "nvptx" if gpu else "cpu", options.fast_math, options.exact_sqrt
    )
    if missing:
        raise CompileError(
            f"No definition of {', '.join(missing)}: the source has none, and it is not among "
            "the builtins supported."
        )
    arguments = ["-D__ANYDEV_NVPTX__" if gpu else "-D__ANYDEV_CPU__"]
    arguments += ["-cl-fp32-correctly-rounded-divide-sqrt", "-w"]
    arguments += ["-D__FMA__"] if gpu or machine_for(format).fma else []
    arguments += ["-D__ANYDEV_DEBUG__"] if "debug" in format.features and not gpu else []
    return translate(text.encode(), "<builtins>", ("fp64", "fp16", "texture"), arguments).ir
