"""Reads a source's IR and its kernels' signatures. This needs clang but not LLVM."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from anydev.plugin import CompileError, Format, KernelInfo, Parameter
from anydev_clc import limits
from anydev_clc.frontends.clang import source_name
from anydev_clc.frontends.debuginfo import DebugInfo
from anydev_clc.frontends.generic import as_global
from anydev_clc.frontends.opencl.linking import Part, compile_each, link
from anydev_clc.frontends.recursion import loop_tail_calls
from anydev_clc.frontends.uses import Uses
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import NAME, Function, Global, declared, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import PRIMITIVES, Effect, effects
from anydev_clc.ir.types import CONSTANT, LOCAL, round_up
from anydev_clc.library.mangling import DTYPES

_BUILTIN_TYPE = re.compile(
    r"(?:_Atomic\()?(\w+)\)?(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?"
)
_SPACES: dict[int, Any] = {LOCAL: "local", CONSTANT: "constant"}


class Unit(NamedTuple):
    """A translated source. `kernels` is keyed by their names in `module`."""

    module: Module
    graph: CallGraph
    kernels: dict[str, KernelInfo]
    log: str
    dependencies: tuple[str, ...]
    debug_info: Callable[[], DebugInfo]

    def undefined(self) -> list[str]:
        """The functions that the kernels need from a library. Raises for a missing variable."""
        header, reached = self.module.header, set(self.graph.callees_first(self.kernels))
        for name in re.findall(rf"^(@{NAME}) = extern", header, re.MULTILINE):
            if name in reached:
                raise CompileError(f"The variable {readable(name)} is declared but never defined.")
        external = reached.intersection(declared(header)) - PRIMITIVES.keys()
        return sorted(name for name in external if not name.startswith("@llvm."))


def read_source(
    parts: Sequence[Part], format: Format, widest: int, *, for_driver: bool = False
) -> Unit:
    """Translate and link a source, whose code assumes at most `widest` of a pointer's alignment."""

    def run(*extra: str) -> tuple[str, str, tuple[str, ...]]:
        units, log, dependencies = compile_each(parts, format.features, extra)
        return link(parts[0][0].name, units), log, dependencies

    @functools.cache
    def debug_info() -> DebugInfo:
        """Debug information slows every later stage, so it comes from a second run, on demand."""
        ir, _, _ = run("-debug-info-kind=standalone")
        return DebugInfo(Module(ir), overlapping=True)

    def layout(kernel: str, index: int, base_type: str) -> tuple[np.dtype[Any] | None, int]:
        match = _BUILTIN_TYPE.fullmatch(base_type)
        if base_type == "void*":
            return None, 0
        if not match or match[1] not in DTYPES:
            return debug_info().parameter_layout(kernel, index)
        length = int(match[2] or 0)
        shape = (4,) if length == 3 else (length,) if length else ()
        return np.dtype((DTYPES[match[1]], shape)), 3 if length == 3 else 0

    def parameter(kernel: Function, index: int) -> Parameter:
        name, spelling, base_type, qualifiers, access = (
            module.items(module.attachment(kernel.suffix, f"kernel_arg_{column}"))[index]
            for column in ("name", "type", "base_type", "type_qual", "access_qual")
        )
        named = functools.partial(Parameter, name=name or f"arg{index}", type_name=spelling)
        if re.fullmatch(r"image[123]d\w*_t", base_type):
            channels = uses.channels(kernel.name, index)
            image = named(space="image", type_name=base_type, channels=channels)
            return replace(image, const=access == "read_only", qualifiers=(access,))
        if base_type == "sampler_t":
            return named(space="sampler")
        dtype, lanes = layout(kernel.name, index, base_type)
        aligned = re.search(r"align (\d+)", kernel.passing[index])
        kind = kernel.parameters[index].type
        alignment = int(aligned[1]) if aligned else 1 if kind.space else kind.alignment
        typed = functools.partial(named, dtype=dtype, lanes=lanes, alignment=alignment)
        if not kind.space:
            return typed()
        assumed = 0 if kind.space == LOCAL else min(uses.alignment(kernel.name, index), widest)
        return typed(
            cast_alignment=assumed if assumed > alignment else 0,
            pointer=True,
            const="const" in qualifiers,
            qualifiers=tuple(word for word in ("volatile", "restrict") if word in qualifiers),
            space=_SPACES.get(kind.space, "global"),
        )

    ir, log, dependencies = run(
        *["-debug-info-kind=line-tables-only"] * ("debug" in format.features)
    )
    limits.check_translation(ir)
    module = Module(ir)
    if not for_driver:  # A driver that failed to do the same would crash.
        loop_tail_calls(module)
    graph = CallGraph(module.definitions, source_name)
    names = [name for name in module.definitions if "ptx_kernel" in module.prefix(name)]
    order = [name for name in graph.callees_first(names) if name in module.definitions]
    for name in order:
        limits.check_expansion(module, name, source_name(name), {})
    uses, statics, kernels = (
        Uses(as_global(module), order),
        module.read_variables(f"addrspace({LOCAL})"),
        {},
    )
    for name in names:
        kernel = module.function(name, body=False)
        limits.check(len(kernel.parameters), limits.MOST_PARAMETERS, "parameters", readable(name))
        parameters = tuple(parameter(kernel, i) for i in range(len(kernel.parameters)))
        kernels[name] = _kernel_info(module, kernel, parameters, graph.reached(name), statics)
    return Unit(module, graph, kernels, log, dependencies, debug_info)


def _kernel_info(
    module: Module,
    kernel: Function,
    parameters: tuple[Parameter, ...],
    reached: frozenset[str],
    statics: dict[str, Global],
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
        or Effect.SYNCHRONIZES in effects(reached)
        or any(p.space == "local" for p in parameters),
        shared_bytes=shared,
    )
