"""The steps from a program to OpenCL C, in order."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from anydev.plugin import Format, KernelInfo
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.program import Program
from anydev_clc.outputs.linking import gather
from anydev_clc.outputs.opencl.functions import print_function, stands_alone
from anydev_clc.outputs.opencl.images import make_images_opaque
from anydev_clc.outputs.opencl.kernels import print_kernel
from anydev_clc.outputs.opencl.unit import Unit
from anydev_clc.outputs.opencl.variables import Variables
from anydev_clc.outputs.optimising import optimise


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo], dict[str, Any]]:
    symbols = {
        name: f"anydev{index}_{re.sub(r'[^A-Za-z0-9]+', '_', info.name)[:40]}"
        for index, (name, info) in enumerate(program.kernels.items())
    }
    exported = [variable.symbol for variable in program.variables]
    user, others, _ = gather(program, symbols)
    make_images_opaque(user, format.features)
    entries = {f"@{symbol}" for symbol in symbols.values()}
    while True:
        module = optimise([str(user), *others], [*symbols.values(), *exported])
        unit = Unit(module, format.features)
        variables = Variables(unit, exported)
        reached = CallGraph(module.definitions).callees_first(sorted(entries))
        kept = [name for name in reached if name in module.definitions and name not in entries]
        if not (unfit := [name for name in kept if not stands_alone(module, variables, name)]):
            break
        gather(program, symbols, inline_all=True)  # This refuses what would grow too large.
        for name in unfit:
            user.set_head(name, user.head(name).replace(" noinline ", " alwaysinline "))
    functions = [print_function(unit, variables, name, program.source_names[name]) for name in kept]
    printed = [
        print_kernel(unit, variables, replace(info, symbol=symbols[name]))
        for name, info in program.kernels.items()
    ]
    options = ["-w"]
    options += ["-cl-fp32-correctly-rounded-divide-sqrt"] * ("exact_divide" in format.features)
    text = unit.text(functions + [text for text, _ in printed])
    return text.encode(), [info for _, info in printed], {"options": options, **variables.notes()}
