"""What a case of the corpus consists of, and how to launch it on any device."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

import anydev

Array = np.ndarray[Any, Any]
Shape = int | tuple[int, ...]


class Fault(Enum):
    """A kind of fault: its row in the comparison, and the words that its report must have."""

    LOCAL = "race in local memory", "data race"
    WITHIN = "race in global memory, within a group", "data race"
    BETWEEN = "race between groups", "data race"
    WARP = "race within a warp or sub-group", "data race"
    FLAGS = "barrier with the wrong flags", "data race"
    FENCE = "missing fence, or misused flag or lock", "data race"
    COPY = "race with an async copy", "data race"
    UNSET_LOCAL = "uninitialised local memory", "uninitialised"
    UNSET_BUFFER = "uninitialised buffer", "uninitialised"
    BARRIER = "barrier that part of a group reaches", "only part of a"
    MASK = "wrong warp mask", "mask"
    BOUNDS = "access out of bounds", "out-of-bounds"

    def __init__(self, title: str, words: str) -> None:
        self.title, self.words = title, words


@dataclass(frozen=True)
class Empty:
    """An argument that is a buffer from `empty`."""

    shape: Shape
    dtype: str = "int32"
    scope: str = "global"


@dataclass(frozen=True)
class Alias:
    """An argument that is the first one's buffer again, from element `start`."""

    start: int = 0


@dataclass(frozen=True)
class Case:
    """A launch of a kernel, whose first argument is its result.

    A faulty kernel is mended by `MENDED=1`, and its source marks the lines to report with
    `// fault`. A barrier that is not needed is marked `// spare`.

    Attributes:
        expected: The mended kernel's result, or a function that judges it.
        fault: None for a kernel that is correct as it is.
        place: What the report must name. A `*` stands for any index.
        before: A kernel that runs first, with the same arguments.
    """

    name: str
    args: tuple[Any, ...]
    expected: Array | Callable[[Array], Any]
    fault: Fault | None = None
    place: str = ""
    grid: Shape = 2
    block: Shape = 64
    shared: int = 0
    before: str = ""

    def arguments(self, dev: anydev.Device) -> list[Any]:
        args: list[Any] = []
        for arg in self.args:
            if isinstance(arg, Empty):
                args.append(dev.empty(arg.shape, arg.dtype, arg.scope))
            elif isinstance(arg, Alias):
                args.append(args[0][arg.start :])
            else:
                args.append(dev.upload(arg) if isinstance(arg, np.ndarray) else arg)
        return args

    def launch(self, module: anydev.Module, args: list[Any], suffix: str = "") -> None:
        for name in filter(None, (self.before, self.name)):
            module[name + suffix](*args, grid=self.grid, block=self.block, shared=self.shared)

    def is_right(self, result: Array) -> bool:
        if callable(self.expected):
            return bool(self.expected(result))
        return np.array_equal(result.ravel(), np.ravel(self.expected))

    @property
    def group_size(self) -> int:
        return math.prod(np.atleast_1d(self.block))


@dataclass(frozen=True)
class Topic:
    """A file of kernels and its cases. A `portable` one in OpenCL C also runs as CUDA C++."""

    path: Path
    cases: tuple[Case, ...]
    portable: bool = False
    options: str = ""
