"""Optimises a program that is to be printed as source text."""

from __future__ import annotations

from anydev_clc.ir.parser import Module
from anydev_clc.toolchain.llvm import Backend


def optimise(texts: list[str], exported: list[str], *more_passes: str) -> Module:
    """Always optimise, since only simplified code shows what a pointer points into."""
    # For a GPU, LLVM leaves alone the branches at which threads may part.
    with Backend("nvptx64-nvidia-cuda", "sm_70", "+ptx80", optimize=True) as backend:
        linked = backend.load(texts, exported)
        backend.inline(linked)
        backend.simplify(linked)
        backend.run(linked, *more_passes, "dead_code_elimination", "loop_simplify", "lcssa")
        return Module(backend.text(linked))
