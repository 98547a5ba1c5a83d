"""Gives the C library a function for each entry of its table. The library imports this module."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from anydev_icd.calls import (
    absent,
    buffers,
    contexts,
    devices,
    images,
    kernels,
    mapping,
    memory,
    programs,
    queues,
    samplers,
)
from anydev_icd.errors import Refusal
from anydev_icd.native.table import ENTRIES
from anydev_icd.objects.contexts import CONTEXTS, report
from anydev_icd.objects.devices import PLATFORM
from anydev_icd.objects.handles import Handles

_MODULES = buffers, contexts, devices, images, kernels, mapping, memory, programs, queues, samplers


def attach(table: int, platform: int) -> tuple[Callable[..., Any], ...]:
    """Take the addresses of the table and the platform. Return the handlers, and then `_failed`.

    A handler has the name of its OpenCL function, and takes its arguments as integers, less the
    pointer for the error code. It returns what the function makes, or raises.
    """
    Handles.table, PLATFORM.handle = table, platform
    known = {name: value for module in _MODULES for name, value in vars(module).items()}
    found = (known.get(name) or partial(absent.refuse, name) for name, _, _ in ENTRIES)
    return (*found, _failed)


def _failed(index: int, error: Exception, args: tuple[int, ...]) -> tuple[int, int]:
    """Report what a handler raised. Return the error code and the function's result."""
    named: list[Any] = [kind.get(arg) for arg in args for kind in Handles.kinds]
    # A call with no valid handle belongs to no one context.
    told = [each.context for each in named if hasattr(each, "context")][:1] or [*CONTEXTS.values()]
    code = report(ENTRIES[index].name, error, told)
    return code, error.result if isinstance(error, Refusal) else 0
