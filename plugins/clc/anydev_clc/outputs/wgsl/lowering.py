"""The steps from a program to WGSL, in order."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from anydev.plugin import CompileError, Format, KernelInfo
from anydev_clc.errors import Unplaced
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import IMAGE_CALLS
from anydev_clc.ir.program import Program
from anydev_clc.outputs.linking import gather
from anydev_clc.outputs.optimising import optimise
from anydev_clc.outputs.wgsl.data import Data
from anydev_clc.outputs.wgsl.kernels import Kernel, print_kernel


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo], dict[str, Any]]:
    """With the feature `partial`, a kernel that WGSL cannot express spares the file's others."""
    symbols = {name: f"anydev{index}" for index, name in enumerate(program.kernels)}
    exported = [variable.symbol for variable in program.variables]
    user, others, _ = gather(program, symbols, inline_all=True)
    _hide_images(user)
    texts = [str(user), *(text.replace(" noinline ", " alwaysinline ") for text in others)]
    module = optimise(texts, [*symbols.values(), *exported], "lower_switch")
    data = Data(module, exported)
    printed: dict[str, Kernel] = {}
    refused: dict[str, str] = {}
    infos = [replace(info, symbol=symbols[name]) for name, info in program.kernels.items()]
    for info in infos:
        try:
            printed[info.symbol] = print_kernel(
                module, info, data, program.dialect, format.features
            )
        except CompileError as error:
            if isinstance(error, Unplaced) or "partial" not in format.features:
                raise
            refused[info.symbol] = error.args[0]
    if refused and not printed:
        first, *others = refused.values()
        raise CompileError(first, "\n".join(others))
    record = {
        "kernels": {symbol: kernel.notes for symbol, kernel in printed.items()},
        "writable": bool(exported) or any(kernel.writes_data for kernel in printed.values()),
        **data.notes(),
    }
    infos = [printed[info.symbol].info if info.symbol in printed else info for info in infos]
    return json.dumps(record).encode(), infos, {"refused": refused} if refused else {}


def _hide_images(module: Module) -> None:
    """Leave CUDA's texture functions as calls, so that a refusal can name them."""
    for name in [name for name in module.definitions if name.startswith(IMAGE_CALLS)]:
        parameters = ", ".join(v.type.text for v in module.function(name, body=False).parameters)
        module.header += f"\ndeclare {module.result(name)[1]} {name}({parameters})\n"
        del module.definitions[name]
