"""The `anydev_describe` hook: what the front end can tell of a source that a driver compiles."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from anydev.plugin import CompileError, Description, Format, KernelInfo, Source, is_syntax_only
from anydev_clc.errors import Refusal
from anydev_clc.frontends.accesses import with_accesses
from anydev_clc.frontends.opencl.conditions import all_text, drivers_macros
from anydev_clc.frontends.opencl.linking import compile_each
from anydev_clc.frontends.opencl.options import read_options
from anydev_clc.frontends.opencl.signatures import Unit, read_source
from anydev_clc.frontends.opencl.specializing import specialize
from anydev_clc.frontends.opencl.variables import may_have_variables, writable_variables
from anydev_clc.frontends.uses import KINDS
from anydev_clc.ir.escapes import escaping
from anydev_clc.ir.model import readable

_WIDEST_ALIGNMENT = 128
"""A driver's code may assume all the alignment that `long16` has."""
_DRIVERS_MACRO = re.compile(
    rb"^[ \t]*#[ \t]*(?:el)?if(?:.|\\\n)*\b(?:cl_|CL_|__|POCL)", re.MULTILINE
)
_CONDITION = re.compile(rb"#\W*if")
_LATER_BUILTIN = re.compile(r"^declare .*@_Z\d+(?:work_group_|\w*sub_group|atomic_.*Atomic)", re.M)
_IGNORED_PRAGMA = re.compile(
    r"^.*: warning: (?:unexpected '#pragma|unknown pragma).*", re.MULTILINE
)


def describe(source: Source, format: Format) -> Description:
    """Describe a source that a driver will compile."""
    options = read_options(source, for_driver=True)
    if source.specialization is not None:
        return specialize(source, source.specialization, format, options)
    parts = [(source, options.arguments)]
    try:
        if is_syntax_only(source):
            _, log, dependencies = compile_each(parts, format.features)
            return Description(kernels=(), dependencies=dependencies, log=log)
        unit = read_source(parts, format, _WIDEST_ALIGNMENT, for_driver=True)
    except Refusal as refusal:
        return Description(kernels=(), refusal=refusal.args[0])
    # A builtin's name is mangled or reserved, so no driver has these either.
    if missing := [readable(name) for name in unit.undefined() if not name.startswith("@_")]:
        raise CompileError(f"{source.name} declares {', '.join(missing)} but has no definition.")
    private, unseen = _private_bytes(unit), _unseen_channels(source, unit)
    notes = {"stateless": _is_stateless(source, unit), "shared_variables": _shared(unit)}
    kernels = {
        name: replace(_with_channels(info, unseen), extra={"private_bytes": private[name], **notes})
        for name, info in _kernels(unit).items()
    }
    noted = with_accesses(unit.module, kernels)
    # In a branch that only the driver takes, a kernel may depend on its block.
    if noted != kernels and drivers_macros(all_text(source, unit.dependencies), options.arguments):
        noted = kernels
    return Description(
        kernels=tuple(noted.values()),
        dependencies=unit.dependencies,
        log="\n".join(_IGNORED_PRAGMA.findall(unit.log)),
    )


def _kernels(unit: Unit) -> dict[str, KernelInfo]:
    """In a source with the group functions or atomics of 2.0, only local memory asks for a block.

    Released programs launch such kernels with none, and those must keep working.
    """
    if not _LATER_BUILTIN.search(unit.module.header):
        return unit.kernels
    return {
        name: replace(
            info,
            cooperative=bool(info.shared_bytes)
            or any(each.space == "local" for each in info.parameters or ()),
        )
        for name, info in unit.kernels.items()
    }


def _is_stateless(source: Source, unit: Unit) -> bool:
    """Tell whether the driver will surely find no global variable."""
    if not may_have_variables(source):
        return True
    return not writable_variables(unit.module) and not _CONDITION.search(
        all_text(source, unit.dependencies)
    )


def _shared(unit: Unit) -> list[str]:
    """Name the variables that may be written, and that several kernels use."""
    written = escaping(writable_variables(unit.module), unit.module.definitions.values())
    users = Counter(
        name for kernel in unit.kernels for name in unit.graph.reached(kernel) & written
    )
    return sorted(readable(name) for name, count in users.items() if count > 1)


def _unseen_channels(source: Source, unit: Unit) -> set[str]:
    """The kinds of number that images may be used as in branches that only the driver takes."""
    text = all_text(source, unit.dependencies)
    if not _DRIVERS_MACRO.search(text):
        return set()
    suffixes = re.findall(rb"\b(?:read|write)_image(\w*)", text)
    return {kind for suffix in suffixes for kind in KINDS.get(suffix.decode(), "fiu")}


def _with_channels(info: KernelInfo, kinds: set[str]) -> KernelInfo:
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
