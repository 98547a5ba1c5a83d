"""What the front end hands to a machine's lowering."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from anydev.plugin import CompileError, KernelInfo
from anydev_clc.ir.calls import CallGraph
from anydev_clc.ir.model import NAME, readable
from anydev_clc.ir.parser import Module
from anydev_clc.toolchain import PACKAGE

BARRIER = "@_Z7barrierj"
WORK_ITEMS = (PACKAGE / "workitems.ll").read_text()
PRIMITIVES = frozenset({*Module(WORK_ITEMS).definitions, BARRIER, "@printf"})
"""The builtins that each machine's lowering supplies, and the library does not."""


@dataclass(frozen=True)
class Program:
    """A translated source.

    Attributes:
        module: The user's code, which the lowering edits.
        graph: The module as clang wrote it.
        kernels: By their names in `module`. A parameter has a `size` in place of its dtype, so that
            the worker process needs no NumPy.
        builtins: The IR of the library's functions that the kernels call.
    """

    module: Module
    graph: CallGraph
    kernels: dict[str, KernelInfo]
    builtins: str = ""

    def undefined(self) -> list[str]:
        """The functions that the kernels need from a library. Raises for a missing variable."""
        header, reached = self.module.header, set(self.graph.callees_first(self.kernels))
        for name in re.findall(rf"^(@{NAME}) = extern", header, re.MULTILINE):
            if name in reached:
                raise CompileError(f"The variable {readable(name)} is declared but never defined.")
        declared = re.findall(rf"^declare [^@\n]*(@(?!llvm\.){NAME})", header, re.MULTILINE)
        return sorted(reached.intersection(declared) - PRIMITIVES)

    def __reduce__(self) -> tuple[Any, ...]:
        # A module's types are compared by identity, so the other process reads them anew.
        return _program, (str(self.module), self.kernels, self.builtins)


def _program(ir: str, kernels: dict[str, KernelInfo], builtins: str) -> Program:
    module = Module(ir)
    return Program(module, CallGraph(module), kernels, builtins)
