"""Bounds on the types that a compiler reports, whatever the language."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from anydev.errors import CompileError, Error
from anydev.plugin.code import KernelInfo, Variable

MOST_DEPTH = 100
MOST_MEMBERS = 100_000
MOST_VALUE_BYTES = 256 << 10
"""A function's arguments and result lie on a thread's stack."""


@contextlib.contextmanager
def compiling(name: str) -> Iterator[None]:
    """Turn the exhaustion of Python's stack or memory into a `CompileError`."""
    try:
        yield
    except Error:
        raise
    except RecursionError:
        raise CompileError(
            f"{name} nests its types or constants too deeply; the limit is {MOST_DEPTH} levels"
        ) from None
    except MemoryError:
        raise CompileError(f"there is not enough memory to compile {name}") from None


def check_types(kernels: Iterable[KernelInfo] | None, variables: Iterable[Variable] = ()) -> None:
    """Raise `CompileError` for a type that would be too costly to store, compare or pass."""
    for variable in variables:
        _check_type(f"the variable {variable.name}", variable.dtype)
    for kernel in kernels or ():
        passed = 0
        for parameter in (*(kernel.parameters or ()), *filter(None, [kernel.returns])):
            _check_type(f"{parameter.name} of {kernel.name}", parameter.dtype)
            if parameter.dtype is not None and not parameter.pointer:
                passed += parameter.dtype.itemsize
        if passed > MOST_VALUE_BYTES:
            raise CompileError(
                f"{kernel.name} passes {passed:,} bytes by value, and the limit is "
                f"{MOST_VALUE_BYTES:,}. Pass a pointer to a buffer."
            )


def _check_type(owner: str, dtype: np.dtype[Any] | None) -> None:
    level, members = [] if dtype is None else [dtype], 0
    for _ in range(MOST_DEPTH + 1):
        structs = [fields for each in level if (fields := each.base.fields) is not None]
        if not structs:
            return
        members += sum(map(len, structs))
        if members > MOST_MEMBERS:
            raise CompileError(
                f"the type of {owner} has over {MOST_MEMBERS:,} members, nested ones included, "
                "which is the limit. Use arrays."
            )
        level = [field[0] for fields in structs for field in fields.values()]
    raise CompileError(
        f"the type of {owner} nests structs too deeply; the limit is {MOST_DEPTH} levels"
    )
