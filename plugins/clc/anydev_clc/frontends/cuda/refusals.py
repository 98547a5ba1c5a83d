"""Refuses what only NVIDIA's GPUs can run, with the feature's name and the user's line."""

from __future__ import annotations

import re

from anydev.plugin import CompileError, demangle
from anydev_clc import library
from anydev_clc.frontends.cuda.lines import Lines, at_place, line_at
from anydev_clc.frontends.opencl_c import translate_builtins
from anydev_clc.ir.model import declared, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import DYNAMIC_SHARED
from anydev_clc.ir.program import Target
from anydev_clc.ir.references import variable_lines

_MARK = "anydev.lacks."
_EMPTY_ASSEMBLY = re.compile(r'^  call void asm [a-z ]*"\s*".*\n', re.MULTILINE)
# An empty statement with one `+` operand, which only hides a value from NVIDIA's optimiser.
_HIDING_ASSEMBLY = re.compile(
    r'= call \w+ asm [a-z ]*"\s*", "=\w,0(?:,~\{memory\})?"\((\w+ \S+)\)[^,\n]*(, !dbg !\d+)?.*'
)
# Clang writes these only for its own extensions and for CUDA C++ that the outputs cannot express.
_CODE = {
    " asm ": "inline PTX",
    " indirectbr ": "computed goto",
    "@llvm.va_start": "variadic device functions",
    "@llvm.stacksave": "arrays of variable length",
    "= alloca i8, i": "alloca",
}
# What NVRTC has, by what clang says of it.
_ERRORS = {
    r"kernel launch|ConfigureCall|reference to __global__ function|cudaLaunchDevice"
    r"|'cudaDeviceSynchronize'": "dynamic parallelism",
    r"'cub/[^']*' file not found|'cub'": "this part of CUB",
    r"'cuda/(?:barrier|pipeline|ptx|memcpy_async)' file not found": "asynchronous copies",
}


def lacks(feature: str, place: str) -> CompileError:
    """Make the error for a feature that is used at a place."""
    return CompileError(at_place(place, f"this backend does not support {feature}."))


def refuse_by_errors(log: str) -> None:
    """Raise if clang's errors are about such a feature."""
    for pattern, feature in _ERRORS.items():
        if found := re.search(rf"(?m)^(.*:\d+):\d+: (?:fatal )?error: .*(?:{pattern})", log):
            raise CompileError(lacks(feature, found[1]).args[0], log)


def refuse_lacking(module: Module, lines: Lines) -> None:
    """Raise `CompileError` for the first such feature in a module, and drop empty assembly."""
    for name, text in module.definitions.items():
        if " asm " in text:
            text = _HIDING_ASSEMBLY.sub(r"= freeze \1\2", _EMPTY_ASSEMBLY.sub("", text))
            module.definitions[name] = text
        for sign, feature in _CODE.items():
            if (at := text.find(sign)) >= 0:
                raise lacks(feature, lines.of(name, line_at(text, at)))
        if marked := re.search(rf'section "{_MARK}([^"]*)"', module.head(name)):
            raise lacks(marked[1], lines.of(name, module.head(name)))
    for name in declared(module.header):
        if readable(name).startswith(_MARK):
            raise lacks(readable(name).removeprefix(_MARK), lines.first_use(name))
        if name.startswith("@llvm.nvvm."):
            raise lacks(f"the intrinsic {name[1:]}", lines.first_use(name))


def link_builtins(module: Module, lines: Lines, target: Target, fast_math: bool) -> str:
    """Return the IR of the builtins that a module calls, or raise for what nothing defines."""

    def undefined(name: str) -> CompileError:
        place, shown = lines.first_use(name), demangle(readable(name)).name
        return CompileError(at_place(place, f"{shown} is declared but never defined."))

    for name, line in variable_lines(module).items():
        if line.startswith("extern") and name != DYNAMIC_SHARED:
            raise undefined(name)
    wanted = [n for n in declared(module.header) if not n.startswith(("@llvm.", "@anydev."))]
    try:
        return translate_builtins(wanted, target, fast_math, exact_sqrt=True)
    except CompileError:
        for name in wanted:
            if library.definitions([readable(name)], "cpu", fast_math)[1]:
                raise undefined(name) from None
        raise
