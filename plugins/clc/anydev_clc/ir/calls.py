"""Which functions and variables each function of a module reaches."""

from __future__ import annotations

import re

from anydev.plugin import CompileError
from anydev_clc.ir.model import NAME, readable
from anydev_clc.ir.parser import Module

_GLOBAL = re.compile(f"@{NAME}")
BODY_PREFIX = "__clang_ocl_kern_imp_"
"""Clang puts a kernel's code in an ordinary function, so that other kernels can call it."""


class CallGraph:
    """The references among a module's globals."""

    def __init__(self, module: Module) -> None:
        self.uses: dict[str, list[str]] = {
            name: _GLOBAL.findall(text, text.index("\n"))
            for name, text in module.definitions.items()
        }
        """Each function's references, with repeats."""
        self._reached: dict[str, frozenset[str]] = {}

    def reached(self, name: str) -> frozenset[str]:
        """All that a function refers to, directly or not. Raises `CompileError` on recursion."""
        callers = [name]
        while name not in self._reached:
            used = frozenset(self.uses.get(callers[-1], ()))
            callee = min((each for each in used if each not in self._reached), default=None)
            if callee is None:
                self._reached[callers.pop()] = used.union(*map(self._reached.__getitem__, used))
            elif callee in callers:
                cycle = (*callers[callers.index(callee) :], callee)
                chain = " calls ".join(readable(f).removeprefix(BODY_PREFIX) for f in cycle)
                raise CompileError(f"OpenCL C does not allow recursion, but {chain}. Use a loop.")
            else:
                callers.append(callee)
        return self._reached[name]
