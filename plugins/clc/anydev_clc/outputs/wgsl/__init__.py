"""Printing as WGSL, for Vulkan, Metal, Direct3D 12 and OpenGL.

WGSL has no pointers into buffers, no jumps, and no integers of 8, 16 or 64 bits. So every value
becomes 32-bit words, memory becomes arrays of words, and jumps become nested `if` and `loop`.
"""

from anydev.plugin import Format
from anydev_clc.ir.program import Target, convention_of

IN_WORKER = True


def target(format: Format) -> Target:
    convention = convention_of(format)
    macros = "__ANYDEV_WGSL__", f"__ANYDEV_CONVENTION__={convention}"
    return Target("wgsl", macros, widest_alignment=16, convention=convention, scoped_fences=True)
