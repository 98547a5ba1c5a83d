"""From a user's source to its IR and its kernels' signatures. This needs clang but not LLVM."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import Description, Format, KernelInfo, Parameter, Source
from anydev_clc.clang import Translation, translate
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import Function, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import CONSTANT, LOCAL, round_up
from anydev_clc.layouts import parameter_layout
from anydev_clc.options import Options, read_options

BARRIER = "@_Z7barrierj"
_SCALARS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
_BUILTIN_TYPE = re.compile(r"(\w+)(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?")


@dataclass(frozen=True)
class Program:
    """A translated source. `kernels` is keyed by their names in `module`.

    `graph` shows the module as clang wrote it, whatever later stages edit.
    """

    translation: Translation
    module: Module
    graph: CallGraph
    kernels: dict[str, KernelInfo]


def describe(source: Source, format: Format) -> Description:
    program = read_program(source, format, read_options(source, for_driver=True))
    return Description(
        kernels=tuple(program.kernels.values()), dependencies=program.translation.dependencies
    )


def read_program(source: Source, format: Format, options: Options) -> Program:
    def run(*extra: str) -> Translation:
        return translate(source.data, source.name, format.features, (*options.arguments, *extra))

    @functools.cache
    def with_types() -> Module:
        """Debug information slows every later stage, so only structs get it, by a second run."""
        return Module(run("-debug-info-kind=standalone").ir)

    def layout(kernel: str, index: int, base_type: str) -> tuple[np.dtype[Any] | None, int]:
        match = _BUILTIN_TYPE.fullmatch(base_type)
        if base_type == "void*":
            return None, 0
        if not match or match[1] not in _SCALARS:
            suffix = with_types().function(kernel, body=False).suffix
            return parameter_layout(with_types(), suffix, index)
        length = int(match[2] or 0)
        shape = (4,) if length == 3 else (length,) if length else ()
        return np.dtype((_SCALARS[match[1]], shape)), 3 if length == 3 else 0

    def parameter(kernel: Function, index: int) -> Parameter:
        name, spelling, base_type, qualifiers, access = (
            module.items(module.attachment(kernel.suffix, f"kernel_arg_{column}"))[index]
            for column in ("name", "type", "base_type", "type_qual", "access_qual")
        )
        named = functools.partial(Parameter, name=name or f"arg{index}", type_name=spelling)
        if re.fullmatch(r"image[123]d\w*_t", base_type):
            return named(space="image", const=access == "read_only")
        if base_type == "sampler_t":
            return named(space="sampler")
        dtype, lanes = layout(kernel.name, index, base_type)
        aligned = re.search(r"align (\d+)", kernel.passing[index])
        kind = kernel.parameters[index].type
        alignment = int(aligned[1]) if aligned else 1 if kind.space else kind.alignment
        if not kind.space:
            return named(dtype=dtype, lanes=lanes, alignment=alignment)
        return named(
            dtype=dtype,
            lanes=lanes,
            alignment=alignment,
            pointer=True,
            const="const" in qualifiers,
            space="local"
            if kind.space == LOCAL
            else "constant"
            if kind.space == CONSTANT
            else "global",
        )

    translation = run("-debug-info-kind=line-tables-only") if "debug" in format.features else run()
    module = Module(translation.ir)
    graph = CallGraph(module)
    kernels = {}
    for name, text in module.definitions.items():
        if "ptx_kernel" in text[: text.index("@")]:
            kernel = module.function(name, body=False)
            parameters = tuple(parameter(kernel, i) for i in range(len(kernel.parameters)))
            kernels[name] = _kernel_info(module, kernel, parameters, graph.reached(name))
    return Program(translation, module, graph, kernels)


def _kernel_info(
    module: Module, kernel: Function, parameters: tuple[Parameter, ...], reached: frozenset[str]
) -> KernelInfo:
    shared = 0
    for name, variable in module.variables.items():
        if name in reached and variable.value.type.space == LOCAL:
            shared = round_up(shared, variable.alignment) + variable.type.size
    block = [int(n) for n in module.items(module.attachment(kernel.suffix, "reqd_work_group_size"))]
    return KernelInfo(
        name=readable(kernel.name),
        parameters=parameters,
        block=(block[0], block[1], block[2]) if block else None,
        cooperative=bool(shared)
        or BARRIER in reached
        or any(p.space == "local" for p in parameters),
        shared_bytes=shared,
    )
