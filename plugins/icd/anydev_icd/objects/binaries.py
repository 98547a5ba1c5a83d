"""The platform's program binaries.

A binary holds each translation unit's source, with its headers copied in, and its options. So it
suits any device and any later version, and anydev's compile cache makes it quick to build.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from anydev_icd.errors import Code, Refusal

NONE, OBJECT, LIBRARY, EXECUTABLE = 0, 1, 2, 4
"""The values of `cl_program_binary_type`."""

_MAGIC = b"anydev-icd 1\n"
_MOST_BYTES = 256 << 20


class Unit(NamedTuple):
    """A translation unit that needs no other file."""

    text: str
    options: str


def write(kind: int, units: Sequence[Unit]) -> bytes:
    """Make a binary: a line that gives the format, and then JSON, compressed with zlib."""
    return _MAGIC + zlib.compress(json.dumps([kind, units]).encode(), 1)


def read(data: bytes) -> tuple[int, list[Unit]]:
    """Undo `write`."""
    if not data.startswith(_MAGIC):
        raise Refusal(Code.INVALID_BINARY, "the binary was not made by anydev's OpenCL platform")
    try:
        reader = zlib.decompressobj()
        kind, given = json.loads(reader.decompress(data[len(_MAGIC) :], _MOST_BYTES))
        units = [Unit(*unit) for unit in given]
        texts = all(isinstance(field, str) for unit in units for field in unit)
        if reader.eof and units and texts and kind in (OBJECT, LIBRARY, EXECUTABLE):
            return kind, units
    except (zlib.error, ValueError, TypeError):
        pass
    raise Refusal(Code.INVALID_BINARY, "the binary is damaged or cut short")


def joined(units: Sequence[Unit]) -> str:
    """Write several units as one source for anydev."""
    return "".join(f"#pragma anydev unit {json.dumps(u.options)}\n{u.text}\n" for u in units)
