"""Kernels whose images no texture fits."""

from __future__ import annotations

from collections.abc import Mapping

from anydev.plugin import KernelInfo
from anydev_clc.ir.parser import Module


def drop_unlaunchable(module: Module, kernels: Mapping[str, KernelInfo]) -> list[str]:
    """Empty each kernel that takes an image other than 2-D, and return warnings for the log.

    No texture fits such a parameter, so the core refuses every launch, as on any device.
    """
    notes = []
    for name, info in kernels.items():
        kinds = {each.type_name for each in info.parameters or () if each.space == "image"}
        if others := sorted(kinds - {"image2d_t"}):
            head = module.definitions[name].partition("\n")[0]
            module.definitions[name] = f"{head}\nentry:\n  ret void\n}}"
            notes.append(f"warning: {info.name} cannot be launched: no texture is an {others[0]}")
    return notes
