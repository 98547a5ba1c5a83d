"""States the checks of each parameter as a rule that C can apply."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from anydev.launch import arguments, placing, pointees
from anydev.memory import packing
from anydev.memory.exchange import dlpack
from anydev.memory.exchange.libraries import Library
from anydev.memory.layout import as_array_type
from anydev.memory.view import View
from anydev.plugin.code import Parameter
from anydev.plugin.commands import Region

WIDEST_ALIGNMENT = 16
_ITEM_BYTES = 16


class Rule(NamedTuple):
    """How C makes one item of a launch. It remembers the last answer of each function.

    Attributes:
        kind: `p` for a pointer, `s` for a buffer of any strides, `l` for a `Local`, `i`, `u` or `f`
            for a number, `r` for a struct, `v` for any other value, `?` for a pointer, a NumPy
            scalar or bytes, and `c` for a constant.
        source: Which of the call's arguments it takes.
        size: The bytes of a value, or those that a buffer of any strides spans.
        alignment: Of a pointer's address, or of a `Local`'s offset. It is a power of two.
        writable: The work may write through the pointer.
        granule: Gives `pointees.granule` for an array's library, or None, and its dtype.
        verbatim: Tells whether a NumPy value of some dtype is passed as its own bytes.
        pack: Packs any other value. For a constant, it is the bytes.
        shift: The bytes from a buffer's element at index 0 to its item's address.
    """

    kind: str
    source: int
    size: int = _ITEM_BYTES
    alignment: int = 1
    writable: bool = False
    granule: Callable[[Library | None, Any], int] | None = None
    verbatim: Callable[[np.dtype[Any]], bool] | None = None
    pack: Callable[[Any], bytes] | bytes | None = None
    shift: int = 0


def _elements(library: Library | None, dtype: Any) -> Any:
    """Turn what C read of an array into its dtype, or raise if Python would not use it in place."""
    if library is not None:
        if library.table:
            return dlpack.dtype_of(dtype >> 24, dtype >> 16 & 0xFF, dtype & 0xFFFF)
        if library.read:
            dlpack.type_code(dtype)  # Python takes the array through DLPack
        if not _is_native(dtype):
            raise ValueError("the array must be converted")
    return dtype


@lru_cache(maxsize=256)
def _is_native(dtype: np.dtype[Any]) -> bool:
    return bool(as_array_type((), dtype)[1] == dtype)


def pointer(source: int, writable: bool, alignment: int = 1, pointee: Any = None) -> Rule:
    """Make the rule for a pointer. With no `pointee`, it takes any dtype."""
    rule = Rule("p", source, _ITEM_BYTES, alignment, writable)
    return rule._replace(granule=lambda *array: pointees.granule(pointee, _elements(*array)))


def exactly(source: int, writable: bool, dtype: np.dtype[Any]) -> Rule:
    """Make the rule for an array of one dtype."""
    return pointer(source, writable)._replace(granule=lambda *array: _elements(*array) == dtype)


def strided(source: int, writable: bool, view: View, region: Region) -> Rule:
    """Make the rule for buffers that are laid out like a view, which a step took as a region."""
    alignment, shift = gcd(WIDEST_ALIGNMENT, region.address), region.offset - view.layout.offset
    return Rule("s", source, region.nbytes, alignment, writable, shift=shift)


def constant(data: bytes) -> Rule:
    """Make the rule for an item that takes no argument."""
    return Rule("c", 0, len(data), pack=data)


def value(source: int, dtype: np.dtype[Any], lanes: int = 0) -> Rule:
    """Make the rule for a by-value argument."""
    kind = dtype.kind if dtype.kind in "iu" or dtype.char in "fd" else "r" if dtype.names else "v"
    verbatim, pack = partial(packing.is_verbatim, dtype), packing.packer(dtype, lanes)
    return Rule(kind, source, dtype.itemsize, verbatim=verbatim, pack=pack)


def of(source: int, parameter: Parameter) -> Rule | None:
    """Make the rule for a kernel's parameter; None if only Python can pass it."""
    space, dtype = parameter.space, parameter.dtype
    alignment = parameter.cast_alignment or pointees.alignment(parameter)
    if space == "private" and not parameter.pointer and dtype is not None:
        return value(source, dtype, parameter.lanes)
    if parameter.lanes or alignment & alignment - 1:
        return None
    array = pointer(source, not parameter.const, alignment, dtype)
    if space == "local":
        return array._replace(
            kind="l",
            alignment=placing.local_alignment(parameter),
            granule=lambda _, own: pointees.fits_any_local(own) or pointees.granule(dtype, own),
        )
    if space == "unknown" and parameter.size:
        return array._replace(
            kind="?",
            size=parameter.size,
            granule=array.granule if parameter.size == arguments.POINTER_BYTES else None,
            verbatim=lambda given: dtype is None and packing.is_verbatim(given, given),
            pack=arguments.packer(parameter),
        )
    return array if space in ("global", "constant") else None
