"""From a user's source to its IR and its kernels' signatures. This needs clang but not LLVM."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from anydev.plugin import CompileError, Description, Format, KernelInfo, Parameter, Source
from anydev_clc import limits
from anydev_clc.clang import Translation, translate
from anydev_clc.errors import Refusal
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import Function, Variable, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import CONSTANT, LOCAL, round_up
from anydev_clc.layouts import parameter_layout
from anydev_clc.options import Options, read_options
from anydev_clc.program import BARRIER, Program
from anydev_clc.uses import KINDS, Uses

_SCALARS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
_BUILTIN_TYPE = re.compile(r"(\w+)(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?")
_WIDEST_ALIGNMENT = {"cpu-object": 1, "ptx": 16}
"""What our own code can count on. A driver's may count on all that `long16` has."""
_FEATURES = ("images", "generic_address_space", "program_scope_global_variables")
_DRIVERS_MACRO = re.compile(
    rb"^[ \t]*#[ \t]*(?:el)?if(?:.|\\\n)*\b(?:cl_|CL_|__|POCL)", re.MULTILINE
)
_UNHEEDED = re.compile(r"^.*: warning: (?:unexpected '#pragma|unknown pragma).*", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """A translated source. `kernels` is keyed by their names in `module`."""

    translation: Translation
    module: Module
    graph: CallGraph
    kernels: dict[str, KernelInfo]


def describe(source: Source, format: Format) -> Description:
    """Describe a source that a driver will compile."""
    try:
        unit = _read_for_driver(source, format)
    except Refusal as refusal:
        return Description(kernels=(), refusal=refusal.args[0])
    # A builtin's name is mangled or reserved, so no driver has these either.
    undefined = Program(unit.module, unit.graph, unit.kernels).undefined()
    if missing := [readable(name) for name in undefined if not name.startswith("@_")]:
        raise CompileError(f"{source.name} declares {', '.join(missing)} but has no definition.")
    private, unseen = _private_bytes(unit), _unseen_channels(source, unit)
    return Description(
        kernels=tuple(
            replace(_allowing(info, unseen), extra={"private_bytes": private[name]})
            for name, info in unit.kernels.items()
        ),
        dependencies=unit.translation.dependencies,
        log="\n".join(_UNHEEDED.findall(unit.translation.log)),
    )


def _read_for_driver(source: Source, format: Format) -> Unit:
    """Read it in the version that it asks for, or else as 1.2, for which the prelude has it all."""
    options = read_options(source, for_driver=True)
    if later := [word for word in source.options if re.fullmatch(r"-cl-std=CL[23]\.0", word)]:
        optional = (*_FEATURES, *format.features & {"fp64"})
        features = (f"-cl-ext=+__opencl_c_{feature}" for feature in optional)
        asked = replace(options, arguments=(*options.arguments, later[-1], *features))
        try:
            return read_source(source, format, asked)
        except CompileError as error:
            if isinstance(error, Refusal):
                raise
    return read_source(source, format, options)


def _unseen_channels(source: Source, unit: Unit) -> set[str]:
    """The kinds of number that images may be used as in branches that only the driver takes."""
    headers = [path for path in unit.translation.dependencies if os.path.isfile(path)]
    text = source.data + b"".join(Path(path).read_bytes() for path in headers)
    if not _DRIVERS_MACRO.search(text):
        return set()
    suffixes = re.findall(rb"\b(?:read|write)_image(\w*)", text)
    return {kind for suffix in suffixes for kind in KINDS.get(suffix.decode(), "fiu")}


def _allowing(info: KernelInfo, kinds: set[str]) -> KernelInfo:
    parameters = tuple(
        replace(each, channels="".join(sorted({*each.channels, *kinds}))) if each.channels else each
        for each in info.parameters or ()
    )
    return replace(info, parameters=parameters)


def _private_bytes(unit: Unit) -> dict[str, int]:
    """The bytes of private arrays and structs along each function's deepest chain of calls."""
    found: dict[str, int] = {}
    for name in unit.graph.callees_first(unit.kernels):
        deepest = max((found[used] for used in unit.graph.uses.get(name, ())), default=0)
        found[name] = unit.module.private_bytes(name, aggregates=True) + deepest
    return found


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
