"""What DLPack leaves unsaid about the array libraries. None is imported: an array proves it is."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from anydev.memory.exchange import dlpack


class Library(NamedTuple):
    """The library of one type of array. `speedups/arrays.h` reads the first fields by position.

    Attributes:
        table: The address of its DLPack exchange table, or 0.
        read: For a library of CUDA arrays with no table: quickly gives an array's address, bytes
            and dtype, whether it is contiguous, and the index of its GPU.
        flaws: Tests for an array whose memory does not hold its values, each with the remedy.
        current_stream: Gives the number of this thread's stream on a DLPack device; None if the
            library has no such thing.
        detach: Gives an array that the library will export, even if it tracks gradients.
    """

    table: int = 0
    read: Callable[[Any], tuple[int, int, np.dtype[Any], bool, int]] | None = None
    flaws: dict[Callable[[Any], bool], str] = {}  # noqa: RUF012
    current_stream: Callable[[int, int], int] | None = None
    detach: Callable[[Any], Any] | None = None


def _torch(torch: Any) -> Library:
    return Library(
        flaws={
            torch.Tensor.is_conj: "it is a lazily conjugated view. Pass tensor.resolve_conj()",
            torch.Tensor.is_neg: "it is a lazily negated view. Pass tensor.resolve_neg()",
        },
        current_stream=lambda kind, index: int(torch.cuda.current_stream(index).cuda_stream),
        detach=lambda tensor: tensor.detach() if tensor.requires_grad else tensor,
    )


def _cupy(cupy: Any) -> Library:
    current = cupy.cuda.get_current_stream
    null = 2 * bool(int(os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0")))
    read = attrgetter("data.ptr", "nbytes", "dtype", "_c_contiguous", "data.device_id")
    return Library(
        read=None if cupy.cuda.runtime.is_hip else read,
        current_stream=lambda kind, index: current(index).ptr or null,
    )


_KNOWN = (("torch", "Tensor", _torch), ("cupy", "ndarray", _cupy))


def _exporters(kind: type) -> set[object]:
    """Return the functions that decide what `__dlpack__` gives for a type of array."""
    override = getattr(kind, "__torch_function__", None)  # one that is turned off is no method
    return {getattr(kind, "__dlpack__", None), getattr(override, "__func__", None)} - {None}


def of(array: object) -> Library:
    """Describe an array's library."""
    kind: type = type(array)
    return of_type(kind)


@lru_cache(maxsize=256)
def of_type(kind: type) -> Library:
    """Describe the library of a type of array."""
    library = Library()
    for name, base, describe in _KNOWN:
        module = sys.modules.get(name)
        if issubclass(kind, getattr(module, base, ())):
            library = describe(module)
            if _exporters(kind) - _exporters(getattr(module, base)):
                return library._replace(read=None)  # a subclass that exports in its own way
    if table := dlpack.exchange_table(kind):
        return library._replace(table=table, current_stream=dlpack.stream_getter(table))
    return library
