"""Lowering to PTX. The GPU runs work-items itself, so only parameters and primitives change."""

from anydev.plugin import Format
from anydev_clc.ir.program import Target

IN_WORKER = True


def target(format: Format) -> Target:
    return Target("nvptx", ("__ANYDEV_NVPTX__", "__FMA__"), widest_alignment=16)
