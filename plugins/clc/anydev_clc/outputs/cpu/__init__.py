"""Lowering to a CPU object, in which one thread runs whole work-groups.

A kernel is inlined and simplified, cut at its barriers into regions, and each region is rewritten
to run a vector of work-items. An entry function loops over groups, regions and vectors.
"""

from anydev.plugin import Format
from anydev_clc.ir.program import Target, convention_of
from anydev_clc.outputs.cpu.machines import machine_for

IN_WORKER = True


def target(format: Format) -> Target:
    macros = ["__FMA__"] * machine_for(format).fma
    macros += ["__ANYDEV_DEBUG__"] * ("debug" in format.features)
    macros += ["__ANYDEV_SANITIZE__"] * ("sanitize" in format.features)
    convention = convention_of(format)
    macros.append(f"__ANYDEV_CONVENTION__={convention}")
    return Target("cpu", ("__ANYDEV_CPU__", *macros), widest_alignment=1, convention=convention)
