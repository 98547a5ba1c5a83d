"""Translates a source, and the builtins that it calls, to a `Program`."""

from __future__ import annotations

from dataclasses import replace

from anydev.plugin import CompileError, Format, KernelInfo, Source, is_syntax_only
from anydev_clc import library
from anydev_clc.frontends.clang import source_name
from anydev_clc.frontends.gates import add_gates
from anydev_clc.frontends.opencl.coordinates import split_coordinates
from anydev_clc.frontends.opencl.linking import compile_each
from anydev_clc.frontends.opencl.options import read_units
from anydev_clc.frontends.opencl.signatures import Unit, read_source
from anydev_clc.frontends.opencl.variables import export_variables
from anydev_clc.frontends.opencl_c import translate_builtins
from anydev_clc.frontends.standards import refuse_accepted, version_of
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.primitives import SUB_GROUP_SIZE
from anydev_clc.ir.program import Program, Target
from anydev_clc.library import images


def translate(source: Source, format: Format, target: Target) -> Program:
    units = read_units(source)
    parts = [(text, own.arguments) for text, own in units]
    options = [own for _, own in units]
    ignored = dict.fromkeys(note for own in options for note in own.notes)
    if is_syntax_only(units[0][0]):
        _, log, dependencies = compile_each(parts, format.features)
        empty = translate(Source(language=source.language, data=b"\n"), format, target)
        return replace(empty, log="\n".join([*ignored, log]).strip(), dependencies=dependencies)
    unit = read_source(parts, format, target.widest_alignment)
    if any(version_of(own.arguments) == 200 for own in options):
        refuse_accepted(source.name, str(unit.module))
    if notes := _empty_unlaunchable(unit, target.convention):
        unit = unit._replace(graph=CallGraph(unit.module.definitions))
    split_coordinates(unit.module)
    wanted = unit.undefined()
    variables = export_variables(unit.module, unit.debug_info)
    exact_sqrt = any(own.exact_sqrt for own in options)
    builtins = translate_builtins(wanted, target, all(own.fast_math for own in options), exact_sqrt)
    add_gates(unit.module, builtins, unit.kernels)
    return Program(
        source,
        str(unit.module),
        {name: _with_groups(unit, name) for name in unit.kernels},
        all(own.optimize for own in options),
        builtins=builtins,
        source_names={name: source_name(name) for name in unit.module.definitions},
        variables=variables,
        log="\n".join(filter(None, (*ignored, *notes, unit.log))),
        dependencies=unit.dependencies,
    )


def _empty_unlaunchable(unit: Unit, convention: int) -> list[str]:
    """Empty each kernel that takes an image which the convention lacks, and return warnings.

    No buffer fits such a parameter, so the core refuses every launch.
    """
    notes = []
    for name, info in unit.kernels.items():
        kinds = {each.type_name for each in info.parameters or () if each.space == "image"}
        if others := sorted(kinds - images.kinds(convention)):
            unit.module.definitions[name] = f"{unit.module.head(name)}\nentry:\n  ret void\n}}"
            notes.append(f"warning: {info.name} cannot be launched: no texture is an {others[0]}")
    return notes


def _with_groups(unit: Unit, name: str) -> KernelInfo:
    """A kernel's record, given the functions of work-groups and sub-groups that it calls."""
    info, module = unit.kernels[name], unit.module
    builtins = unit.graph.reached(name).difference(module.definitions)
    node = module.attachment(module.head(name), "intel_reqd_sub_group_size")
    for size in map(int, module.items(node) if node else ()):
        if size != SUB_GROUP_SIZE and any("sub_group" in builtin for builtin in builtins):
            raise CompileError(
                f"{info.name} requires sub-groups of {size}, but they have {SUB_GROUP_SIZE}."
            )
    waits = any(library.cooperates(builtin[1:]) for builtin in builtins)
    return replace(info, cooperative=True) if waits else info
