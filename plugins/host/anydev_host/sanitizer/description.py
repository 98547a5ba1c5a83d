"""What a kernel that was built for the sanitizer says of itself. See `interface.h`."""

from __future__ import annotations

import ctypes
import json
import sys
from collections.abc import Mapping
from ctypes import c_char_p, c_uint64, c_void_p
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from anydev.plugin import ImageRegion, Launch, LocalMemory, Region

_DYNAMIC, _STATICS, _PRIVATE = range(3)
_MOST_PLACES = 1 << 14
_ENDLESS = 1 << 48
"""The size of what a pointer in a struct leads to is unknown."""
_ALWAYS = 63
"""This bit of `watched` is always set, and serves every object from that index on."""


@dataclass(frozen=True)
class Object:
    """A parameter or variable through which work-items share memory.

    Attributes:
        element: The size of its elements, or 0 if that is unknown.
        written: The kernel may write it.
        shape: A variable's lengths.
        parameter: A parameter's index.
        field: For a pointer in a struct that is passed by value, its offset there.
        offset: Where a local variable lies among the others.
        place: Which of the kernel's places has a module variable's address.
        dynamic: It is all of the launch's dynamic local memory.
    """

    name: str
    local: bool
    element: int
    written: bool
    shape: list[int] | None = None
    parameter: int | None = None
    field: int | None = None
    offset: int | None = None
    place: int | None = None
    dynamic: bool = False


class Span(NamedTuple):
    """Where an object lies in one launch. Local memory is given by offsets in the scratch."""

    object: Object
    start: int
    size: int

    def overlaps(self, start: int, size: int, local: bool) -> bool:
        apart = start >= self.start + self.size or self.start >= start + size
        return bool(self.size) and local == self.object.local and not apart


class Description:
    """One kernel's objects and sites.

    Attributes:
        sites: For each number, a line and the index of the object that it reaches, if known.
        words: The language's words for reports.
        independent: Its threads are scheduled as CUDA's are.
        traits: The fields of `struct plan` that every launch shares.
    """

    def __init__(self, function: int) -> None:
        self._function = ctypes.CFUNCTYPE(c_char_p, c_void_p, c_void_p)(function)
        given = json.loads(self._function((c_uint64 * 8)(), (c_uint64 * _MOST_PLACES)()))
        self.objects = [Object(**each) for each in given["objects"]]
        self.sites: list[tuple[str, int | None]] = given["sites"]
        self.words: Mapping[str, str] = given["words"]
        self.independent: bool = given["independent"]
        self.traits = {name: given[name] for name in ("interleaves", "publishes", "parallel")}
        self.traits["local_shift"] = given["cell"].bit_length() - 1

    def lay_out(self, launch: Launch, shape: ctypes.Array[c_uint64]) -> tuple[list[Span], range]:
        """Return where each object lies, and the offsets of all local memory."""
        places = (c_uint64 * (_PRIVATE + 1 + len(self.objects)))()
        self._function(shape, places)
        spans = [_span(each, launch, places) for each in self.objects]
        return spans, range(places[_DYNAMIC], places[_PRIVATE])


def _span(each: Object, launch: Launch, places: ctypes.Array[c_uint64]) -> Span:
    given = None if each.parameter is None else launch.args[each.parameter]
    if isinstance(given, bytes) and each.field is not None and each.parameter is not None:
        dtype = (launch.info.parameters or ())[each.parameter].dtype
        start = int.from_bytes(given[each.field : each.field + 8], sys.byteorder)
        named = replace(each, name=each.name + _field_name(dtype, each.field))
        return Span(named, start, _ENDLESS)
    if not isinstance(given, ImageRegion):
        return Span(each, *_extent(each, launch, places))
    info = given.handle.info
    shape = [*(side for side in (info.depth, info.height) if side > 1), info.width]
    pixels = replace(each, shape=shape, element=info.pixel_bytes)
    return Span(pixels, given.handle.pixels, info.nbytes)


def _field_name(dtype: np.dtype[Any] | None, offset: int) -> str:
    if dtype is not None and dtype.subdtype:
        index, offset = divmod(offset, dtype.base.itemsize)
        return f"[{index}]{_field_name(dtype.base, offset)}"
    for name, (kind, start, *_) in ((dtype is not None and dtype.fields) or {}).items():
        if start <= offset < start + kind.itemsize:
            return f".{name}{_field_name(kind, offset - start)}"
    return ""


def _extent(each: Object, launch: Launch, places: ctypes.Array[c_uint64]) -> tuple[int, int]:
    if each.parameter is not None:
        given = launch.args[each.parameter]
        if isinstance(given, LocalMemory):
            return places[_DYNAMIC] + given.offset, given.nbytes
        return (given.address, given.nbytes) if isinstance(given, Region) else (0, 0)
    if each.dynamic:
        return places[_DYNAMIC], launch.shared
    size = each.element
    for length in each.shape or ():
        size *= length
    if each.place is None:
        return places[_STATICS] + (each.offset or 0), size
    return places[each.place], size


def watched(spans: list[Span], unwritten: list[bool]) -> int:
    """The bits of the objects that need checks. Reads of written bytes that stay so need none."""
    targets = [span for span in spans if span.object.written and span.object.field is None]
    bits = 1 << _ALWAYS
    for index, (span, partly) in enumerate(zip(spans[:_ALWAYS], unwritten, strict=False)):
        aliased = any(each.overlaps(span.start, span.size, span.object.local) for each in targets)
        bits |= (partly or aliased) << index
    return bits
