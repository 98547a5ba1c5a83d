"""Runs a case's launches on one device, and keeps what each of them wrote."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import anydev
from outside.cuda.programs import Program, programs
from outside.launches import Result

Sizes = int | tuple[int, ...]


@dataclass(frozen=True)
class Written:
    """What a launch left in one of its results."""

    kernel: str
    parameter: str
    result: Result
    values: np.ndarray


@functools.cache
def _module(program: Program, device: anydev.Device) -> anydev.Module:
    return program.compile(device)


class Run:
    """What a case calls to launch kernels. `edit` changes each source before it is compiled."""

    def __init__(self, target: str, project: str, edit: Callable[[str], str] = str) -> None:
        self._device, self._project, self._edit = anydev.device(target), project, edit
        self.written: list[Written] = []

    def launch(self, kernel: anydev.Kernel, arguments: list[Any], **shape: Any) -> None:
        kernel(*arguments, **shape)

    def __call__(
        self,
        program: str,
        kernel: str,
        *arguments: Any,
        block: Sizes,
        grid: Sizes | None = None,
        cover: Sizes | None = None,
        shared: int = 0,
        constants: Mapping[str, np.ndarray] | None = None,
    ) -> list[np.ndarray]:
        """Launch a kernel, and return its results. An array that is given twice is one buffer."""
        chosen = programs()[f"{self._project}/{program}"].for_launch(kernel)
        module = _module(replace(chosen, source=self._edit(chosen.source)), self._device)
        for name, values in (constants or {}).items():
            anydev.copy(module.globals[name], values.ravel())
        arrays = [each.start if isinstance(each, Result) else each for each in arguments]
        buffers = {id(a): self._device.upload(a) for a in arrays if isinstance(a, np.ndarray)}
        placed = [buffers.get(id(each), each) for each in arrays]
        self.launch(module[kernel], placed, block=block, grid=grid, cover=cover, shared=shared)
        written = [
            Written(kernel, parameter.name, each, buffer.numpy())
            for parameter, each, buffer in zip(
                module[kernel].signature, arguments, placed, strict=True
            )
            if isinstance(each, Result)
        ]
        self.written += written
        return [each.values for each in written]
