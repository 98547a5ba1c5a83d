"""The `anydev_compile` hook: the front end, then one machine's lowering."""

from __future__ import annotations

from anydev.plugin import Code, Format, Source, UnsupportedError
from anydev_clc.cpu import compile_for_cpu
from anydev_clc.frontend import read_program
from anydev_clc.llvm import check_pairing
from anydev_clc.options import read_options
from anydev_clc.ptx import compile_to_ptx

_LOWERINGS = {"cpu-object": compile_for_cpu, "ptx": compile_to_ptx}


def compile_source(source: Source, format: Format) -> Code:
    if format.name not in _LOWERINGS:
        raise UnsupportedError(f"clc writes {' and '.join(_LOWERINGS)}, not {format.name!r}.")
    options = read_options(source)
    program = read_program(source, format, options)
    check_pairing(program.module.header)
    data, kernels = _LOWERINGS[format.name](program, format, options)
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=tuple(kernels),
        log=program.translation.log,
        dependencies=program.translation.dependencies,
    )
