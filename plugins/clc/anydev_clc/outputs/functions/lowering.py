"""Has clang optimise a program's IR and emit it as an object."""

from __future__ import annotations

import re

from anydev.plugin import Format, KernelInfo
from anydev_clc.ir.editing import forget_alignment
from anydev_clc.ir.program import Program
from anydev_clc.toolchain.clang import compile_natively

# The options that are for the optimiser and the code generator.
_BACK_END = re.compile(
    r"-(O\w*|m[a-z].*|f(no-)?(\w*-?vectorize|unroll-loops|fast-math|fp-contract=.*))"
)


def lower(program: Program, format: Format) -> tuple[bytes, list[KernelInfo]]:
    options = ["-x", "ir", *filter(_BACK_END.fullmatch, program.options), "-c"]
    ir = forget_alignment(program.ir).encode()
    data, _, _ = compile_natively(program.source, format, ir, options)
    return data, list(program.kernels.values())
