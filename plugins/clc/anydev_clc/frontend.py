"""From a user's source to its IR and its kernels' signatures. This needs clang but not LLVM."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import Format, KernelInfo, Parameter, Source
from anydev_clc import limits
from anydev_clc.clang import Translation, translate
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import Function, Variable, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import CONSTANT, LOCAL, round_up
from anydev_clc.layouts import parameter_layout
from anydev_clc.options import Options
from anydev_clc.program import BARRIER
from anydev_clc.uses import Uses

_SCALARS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
_BUILTIN_TYPE = re.compile(r"(\w+)(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?")
_WIDEST_ALIGNMENT = {"cpu-object": 1, "ptx": 16}
"""What our own code can count on. A driver's may count on all that `long16` has."""


@dataclass(frozen=True)
class Unit:
    """A translated source. `kernels` is keyed by their names in `module`."""

    translation: Translation
    module: Module
    graph: CallGraph
    kernels: dict[str, KernelInfo]


def read_source(source: Source, format: Format, options: Options) -> Unit:
    widest = _WIDEST_ALIGNMENT.get(format.name, 128)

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
            channels = uses.channels(kernel.name, index)
            const = access == "read_only"
            return named(space="image", const=const, type_name=base_type, channels=channels)
        if base_type == "sampler_t":
            return named(space="sampler")
        dtype, lanes = layout(kernel.name, index, base_type)
        aligned = re.search(r"align (\d+)", kernel.passing[index])
        kind = kernel.parameters[index].type
        alignment = int(aligned[1]) if aligned else 1 if kind.space else kind.alignment
        if not kind.space:
            return named(dtype=dtype, lanes=lanes, alignment=alignment)
        assumed = 0 if kind.space == LOCAL else min(uses.alignment(kernel.name, index), widest)
        return named(
            dtype=dtype,
            lanes=lanes,
            alignment=alignment,
            cast_alignment=assumed if assumed > alignment else 0,
            pointer=True,
            const="const" in qualifiers,
            space="local"
            if kind.space == LOCAL
            else "constant"
            if kind.space == CONSTANT
            else "global",
        )

    translation = run("-debug-info-kind=line-tables-only") if "debug" in format.features else run()
    limits.check_translation(translation.ir)
    module = Module(translation.ir)
    graph = CallGraph(module)
    names = [n for n, text in module.definitions.items() if "ptx_kernel" in text[: text.index("@")]]
    order = [name for name in graph.callees_first(names) if name in module.definitions]
    for name in order:
        limits.check_expansion(name, limits.expanded_lines(module, name, {}))
    uses, statics, kernels = Uses(module, order), module.read_variables(LOCAL), {}
    for name in names:
        kernel = module.function(name, body=False)
        limits.check(len(kernel.parameters), limits.MOST_PARAMETERS, "parameters", readable(name))
        parameters = tuple(parameter(kernel, i) for i in range(len(kernel.parameters)))
        reached = frozenset(graph.callees_first([name]))
        kernels[name] = _kernel_info(module, kernel, parameters, reached, statics)
    return Unit(translation, module, graph, kernels)


def _kernel_info(
    module: Module,
    kernel: Function,
    parameters: tuple[Parameter, ...],
    reached: frozenset[str],
    statics: dict[str, Variable],
) -> KernelInfo:
    shared = 0
    for name, variable in statics.items():
        if name in reached:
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
