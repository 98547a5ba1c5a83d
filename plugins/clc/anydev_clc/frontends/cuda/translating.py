"""Translates a source, and the builtins that it calls, to a `Program`."""

from __future__ import annotations

from dataclasses import replace

from anydev.plugin import Format, KernelInfo, Source
from anydev_clc import limits
from anydev_clc.frontends.cuda import refusals, tidying
from anydev_clc.frontends.cuda.arithmetic import define_arithmetic
from anydev_clc.frontends.cuda.faults import write_faults
from anydev_clc.frontends.cuda.lines import Lines
from anydev_clc.frontends.cuda.options import read_options
from anydev_clc.frontends.cuda.pointers import resolve_pointers
from anydev_clc.frontends.cuda.registers import read_registers
from anydev_clc.frontends.cuda.retrying import compile_leniently
from anydev_clc.frontends.cuda.stacks import unwind_recursion
from anydev_clc.frontends.cuda.symbols import Symbols, read_symbols
from anydev_clc.frontends.gates import add_gates
from anydev_clc.frontends.generic import all_as_global
from anydev_clc.frontends.recursion import loop_tail_calls
from anydev_clc.frontends.uses import Uses
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.dialects import Dialect
from anydev_clc.ir.model import Global
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import GROUP_WAITS
from anydev_clc.ir.program import Program, Target
from anydev_clc.ir.references import keep_reached
from anydev_clc.ir.types import LOCAL, round_up

_DIALECT = Dialect(
    independent=True,
    struct_vectors=True,
    unsigned_ids=True,
    item="blockIdx {group}, threadIdx {local}",
    fault="{kernel}: {message}, in block {group}, thread {local}",
    group="block",
    sub_group="warp",
    barrier="__syncthreads()",
    sub_group_barrier="__syncwarp()",
    fence="__threadfence()",
    local="shared",
    private="local",
)


def translate(source: Source, format: Format, target: Target) -> Program:
    options = read_options(source, format)
    if target.scoped_fences:
        format = replace(format, features=format.features | {"scoped_fences"})
    ir, log, dependencies = compile_leniently(source, format)
    limits.check_translation(ir)
    module, metadata = tidying.split_off_metadata(ir)
    debug = Module(metadata)
    symbols, lines = read_symbols(module, debug, source.names), Lines(module, debug)
    _make_plain(module, symbols, lines)
    builtins = refusals.link_builtins(module, lines, target, options.fast_math)
    loop_tail_calls(module)
    unwind_recursion(module, lines, symbols.source_names)
    if "debug" in format.features:
        module = tidying.with_debug_info(module, metadata)
    else:
        module = tidying.without_debug_info(module, metadata)
    graph = CallGraph(module.definitions)
    order = [name for name in graph.callees_first(symbols.kernels) if name in module.definitions]
    names = {name: symbols.source_names.get(name, name[1:]) for name in module.definitions}
    for name in order:
        limits.check_expansion(module, name, names[name], {})
    statics = module.read_variables(f"addrspace({LOCAL})")
    kernels = {
        name: _with_sharing(info, graph.reached(name), statics)
        for name, info in symbols.kernels.items()
    }
    if "sanitize" in format.features:
        kernels = {n: _with_dynamic_name(n, each, graph, symbols) for n, each in kernels.items()}
    if target.widest_alignment > 1:
        uses = Uses(all_as_global(module), order)
        kernels = {n: _with_casts(n, info, uses, target) for n, info in kernels.items()}
    add_gates(module, builtins, kernels)
    return Program(
        source,
        str(module),
        kernels,
        options.optimize,
        builtins=builtins,
        source_names=names,
        dialect=_DIALECT,
        variables=symbols.variables,
        log=log,
        dependencies=dependencies,
    )


def _make_plain(module: Module, symbols: Symbols, lines: Lines) -> None:
    """Rewrite or refuse what CUDA C++ has beyond OpenCL C, where a kernel reaches it."""
    read_registers(module)
    keep_reached(module, symbols.roots)
    write_faults(module, lines)
    resolve_pointers(module, lines)
    keep_reached(module, symbols.roots)
    refusals.refuse_lacking(module, lines)
    tidying.mark_convergent(module)
    define_arithmetic(module)


def _with_sharing(
    info: KernelInfo, reached: frozenset[str], statics: dict[str, Global]
) -> KernelInfo:
    """As on cuda, warp calls alone do not make a kernel need its block."""
    shared, used = 0, [each for name, each in statics.items() if name in reached]
    for variable in used:
        if variable.type.size:
            shared = round_up(shared, variable.alignment) + variable.type.size
    cooperative = bool(used) or not GROUP_WAITS.isdisjoint(reached)
    extra = {**info.extra, "global_ids": False}  # so that the core refuses `offset=`
    return replace(info, cooperative=cooperative, shared_bytes=shared, extra=extra)


def _with_dynamic_name(
    name: str, info: KernelInfo, graph: CallGraph, symbols: Symbols
) -> KernelInfo:
    """Note the name by which reports call the dynamic shared memory: the kernel's own, if any."""
    found = map(symbols.dynamic_names.get, (name, *sorted(graph.reached(name))))
    return replace(info, extra={**info.extra, "dynamic_name": next(filter(None, found), "")})


def _with_casts(name: str, info: KernelInfo, uses: Uses, target: Target) -> KernelInfo:
    parameters = []
    for index, each in enumerate(info.parameters or ()):
        assumed = min(uses.alignment(name, index), target.widest_alignment) * each.pointer
        parameters.append(
            replace(each, cast_alignment=assumed * (assumed > max(each.alignment, 1)))
        )
    return replace(info, parameters=tuple(parameters))
