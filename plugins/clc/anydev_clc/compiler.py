"""The `anydev_compile` hook: the front end, then one machine's lowering in a worker process."""

from __future__ import annotations

from dataclasses import replace

from anydev.plugin import (
    Code,
    CompileError,
    Format,
    KernelInfo,
    Source,
    UnsupportedError,
    compiler_worker,
)
from anydev_clc.errors import Refusal

_LOWERINGS = {
    "cpu-object": ("anydev_clc.cpu.lowering", "compile_for_cpu"),
    "ptx": ("anydev_clc.ptx", "compile_to_ptx"),
}


def compile_source(source: Source, format: Format) -> Code:
    if format.name not in _LOWERINGS:
        raise UnsupportedError(f"clc writes {' and '.join(_LOWERINGS)}, not {format.name!r}.")
    try:
        return _compile(source, format)
    except Refusal as refusal:
        raise CompileError(*refusal.args) from None


def _compile(source: Source, format: Format) -> Code:
    with compiler_worker(*_LOWERINGS[format.name]) as lower:
        # Imported here, so that a new worker starts meanwhile.
        from anydev_clc.builtins import translate_builtins
        from anydev_clc.frontend import read_source
        from anydev_clc.images import drop_unlaunchable
        from anydev_clc.ir.calls import CallGraph
        from anydev_clc.options import read_options
        from anydev_clc.program import Program

        options = read_options(source)
        unit = read_source(source, format, options)
        kernels = {name: _sized(info) for name, info in unit.kernels.items()}
        notes = drop_unlaunchable(unit.module, kernels)
        program = Program(unit.module, CallGraph(unit.module) if notes else unit.graph, kernels)
        program = replace(program, builtins=translate_builtins(program, format, options))
        data, lowered = lower(program, format, options)
    pairs = zip(lowered, unit.kernels.values(), strict=True)
    return Code(
        format=format.name,
        data=data,
        arch=format.arch,
        kernels=tuple(replace(new, parameters=old.parameters) for new, old in pairs),
        log="\n".join(filter(None, (*options.notes, *notes, unit.translation.log))),
        dependencies=unit.translation.dependencies,
    )


def _sized(info: KernelInfo) -> KernelInfo:
    parameters = tuple(
        replace(each, dtype=None, size=0 if each.dtype is None else each.dtype.itemsize)
        for each in info.parameters or ()
    )
    return replace(info, parameters=parameters)
