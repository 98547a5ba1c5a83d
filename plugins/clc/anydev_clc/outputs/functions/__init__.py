"""Lowering of ordinary functions to a CPU object, which clang does in a process of its own."""

from anydev.plugin import Format
from anydev_clc.ir.program import Target

IN_WORKER = False


def target(format: Format) -> Target:
    return Target()
