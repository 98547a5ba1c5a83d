"""The steps from a program to WGSL, in order."""

from __future__ import annotations

import json
from dataclasses import replace

from anydev.plugin import Format, KernelInfo
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import IMAGE_CALLS
from anydev_clc.ir.program import Program
from anydev_clc.outputs.linking import gather
from anydev_clc.outputs.wgsl.data import Data
from anydev_clc.outputs.wgsl.kernels import print_kernel
from anydev_clc.toolchain.llvm import Backend


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo]]:
    symbols = {name: f"anydev{index}" for index, name in enumerate(program.kernels)}
    exported = [variable.symbol for variable in program.variables]
    user, others, _ = gather(program, symbols, inline_all=True)
    _hide_images(user)
    texts = [str(user), *(text.replace(" noinline ", " alwaysinline ") for text in others)]
    module = _optimise(texts, [*symbols.values(), *exported])
    data = Data(module, exported)
    printed = [
        print_kernel(
            module, replace(info, symbol=symbols[name]), data, program.dialect, format.features
        )
        for name, info in program.kernels.items()
    ]
    record = {
        "kernels": {kernel.info.symbol: kernel.notes for kernel in printed},
        "writable": bool(exported) or any(kernel.writes_data for kernel in printed),
        **data.notes(),
    }
    return json.dumps(record).encode(), [kernel.info for kernel in printed]


def _hide_images(module: Module) -> None:
    """Leave CUDA's texture functions as calls, so that a refusal can name them."""
    for name in [name for name in module.definitions if name.startswith(IMAGE_CALLS)]:
        parameters = ", ".join(v.type.text for v in module.function(name, body=False).parameters)
        module.header += f"\ndeclare {module.result(name)[1]} {name}({parameters})\n"
        del module.definitions[name]


def _optimise(texts: list[str], exported: list[str]) -> Module:
    """Always optimise, since only simplified code shows which array a pointer points into."""
    with Backend("nvptx64-nvidia-cuda", "sm_70", "+ptx80", optimize=True) as backend:
        linked = backend.load(texts, exported)
        backend.inline(linked)
        backend.simplify(linked)
        backend.run(linked, "lower_switch", "dead_code_elimination", "loop_simplify", "lcssa")
        return Module(backend.text(linked))
