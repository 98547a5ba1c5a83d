"""Specialises a kernel that a driver compiles, unless it needs the rest of its module."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain

from anydev.plugin import Description, Format, Source, Specialization, UnsupportedError
from anydev_clc.frontends.opencl.bodies import find_body
from anydev_clc.frontends.opencl.conditions import all_text, drivers_macros
from anydev_clc.frontends.opencl.folding import fold, foldable
from anydev_clc.frontends.opencl.options import Options
from anydev_clc.frontends.opencl.signatures import Unit, read_source
from anydev_clc.frontends.opencl.variables import may_have_variables, writable_variables
from anydev_clc.ir.escapes import escaping
from anydev_clc.ir.model import NAME, readable


def specialize(
    source: Source, wanted: Specialization, format: Format, options: Options
) -> Description:
    """Describe one kernel, and give a text in which its values and block are constants.

    Before OpenCL C 2.0 this needs only the preprocessor, so the source may use what only the
    driver knows.
    """
    info = wanted.kernel
    body = find_body(source, info.symbol or info.name, format.features, options.arguments)
    text = all_text(source, body.dependencies)
    if may_have_variables(source):
        if b"enqueue_kernel" in text:
            raise UnsupportedError(f"{source.name} may launch kernels in other blocks itself")
        if macros := drivers_macros(text, options.arguments):
            raise UnsupportedError(
                f"{source.name} tests {', '.join(macros)}, so the driver may find variables in it"
            )
        unit = read_source([(source, options.arguments)], format, 1, for_driver=True)
        if shared := _changing(unit, info.name):
            raise UnsupportedError(f"{info.name} shares {', '.join(shared)} with its module")
    values = foldable(body, wanted)
    # The loader checks that the driver has each folded name at the same position.
    folded = [[value.position, value.parameter.name] for value in values]
    notes = {**info.extra, "stateless": True, "shared_variables": [], "specialized": folded}
    return Description(
        kernels=(replace(info, block=wanted.block or info.block, extra=notes),),
        dependencies=body.dependencies,
        data=fold(body, values, wanted.block, text + ascii(options.arguments).encode()),
    )


def _changing(unit: Unit, kernel: str) -> list[str]:
    """Name the variables that a kernel can reach, and that any kernel may write."""
    variables, writable = unit.module.read_variables(), writable_variables(unit.module)
    pointees = {name: re.findall(f"@{NAME}", each.initializer) for name, each in variables.items()}
    written = escaping(writable, unit.module.definitions.values())
    written |= writable.keys() & chain.from_iterable(pointees.values())
    pending = [name for name in unit.kernels if readable(name) == kernel]
    reached = set(pending)
    for name in pending:
        new = {*unit.graph.uses.get(name, ()), *pointees.get(name, ())} - reached
        reached |= new
        pending += new
    return sorted(map(readable, reached & written))
