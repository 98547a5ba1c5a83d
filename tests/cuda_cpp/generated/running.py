"""Runs generated kernels on a device, and says how their results differ from the right ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cuda_cpp.generated.kernels import Kernel, source
from cuda_cpp.generated.oracle import Results

import anydev

TOLERANCE = 1e-4
"""Floats may differ by this times one more than their magnitude. Integers must be equal."""


class Refusal(NamedTuple):
    """The device said that it cannot run a kernel."""

    reason: str

    @property
    def is_for_warps(self) -> bool:
        return "warp call" in self.reason


def run(dev: anydev.Device, kernels: Sequence[Kernel]) -> Iterator[Results | Refusal]:
    """Compile the kernels as one source, or one by one if any is refused, and launch each."""
    try:
        module = dev.compile(source(kernels), "cuda")
    except anydev.CompileError as error:
        if len(kernels) == 1:
            yield Refusal(str(error))
        else:
            for kernel in kernels:
                yield from run(dev, [kernel])
        return
    for kernel in kernels:
        results = Results.zeros(kernel)
        shape = {"grid": kernel.grid, "block": kernel.block, "shared": kernel.shared}
        try:
            module[kernel.name](*results, kernel.inputs(), kernel.n, **shape)
            dev.sync()
        except (anydev.CompileError, anydev.LaunchError) as error:
            yield Refusal(str(error))
        else:
            yield results


def differences(found: Results, right: Results) -> list[str]:
    """Describe each argument that differs, with its first few wrong elements."""
    lines = []
    for name, got, wanted in zip(Results._fields, found, right, strict=True):
        real = wanted.dtype.kind == "f"
        same = np.isclose(got, wanted, TOLERANCE, TOLERANCE) if real else got == wanted
        if places := [tuple(place) for place in np.argwhere(~same).tolist()]:
            shown = (f"{[*place]} is {got[place]}, not {wanted[place]}" for place in places[:3])
            lines.append(f"{len(places)} of {got.size} in {name} differ: {'; '.join(shown)}")
    return lines
