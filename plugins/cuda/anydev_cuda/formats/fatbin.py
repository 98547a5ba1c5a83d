"""Checking and reading fatbins: containers of cubins and PTX for several GPUs."""

from __future__ import annotations

import struct
from typing import NamedTuple

from anydev.plugin import ModuleError

_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")
_KINDS = {1: "ptx", 2: "cubin"}
_COMPRESSED = 0xF000


class Member(NamedTuple):
    """One piece of code. `data` is None where it is compressed, which only the driver undoes."""

    kind: str
    sm: int
    data: bytes | None


def members(data: bytes) -> list[Member]:
    """List what a fatbin holds, or raise `ModuleError` if it is not all there."""
    if not data.startswith(_MAGIC):
        problem = "it does not start like one" if data else "it is empty"
        raise ModuleError(f"this is not a fatbin: {problem}. Build one with nvcc -fatbin.")
    _require(_HEADER.size, len(data))
    at, length = _HEADER.unpack_from(data)
    end = at + length
    _require(end, len(data))
    found = []
    while at < end:
        _require(at + _ENTRY.size, end)
        kind, header_size, size, sm, flags = _ENTRY.unpack_from(data, at)
        _require(_ENTRY.size, header_size)
        start, at = at + header_size, at + header_size + size
        _require(at, end)
        content = None if flags & _COMPRESSED else data[start:at]
        found.append(Member(_KINDS.get(kind, "other code"), sm, content))
    return found


def _require(needed: int, present: int) -> None:
    if needed > present:
        raise ModuleError(
            f"the fatbin is truncated or damaged: it has {present} bytes where it needs {needed}. "
            "Copy or build it again."
        )
