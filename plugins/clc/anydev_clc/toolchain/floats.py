"""Rewrites clang 22's hexadecimal floating-point constants, which later LLVMs will stop reading.

Each becomes a cast of its bits, which LLVM reads as the same constant, NaNs included.
"""

from __future__ import annotations

import re
import struct

LAST_LLVM = 22
"""The last version that writes the old form."""

_TOKEN = (
    # Strings, comments, names, labels and a later LLVM's NaNs may hold what looks like a constant.
    r'"[^"]*"|;.*|[%@!$][-\w$.]+|\n[-\w$.]+:|nan\(\w+\)'
    r"|\b(?:(?P<type>float|double)|0x(?P<half>H)?(?P<digits>[0-9A-F]+))\b"
)


def respell(ir: str) -> str:
    """Return IR with no `half`, `float` or `double` constant in the old form."""
    kind = ""  # as in `fmul float %x, 0x3FB99999A0000000`, a constant has the last type named

    def replace(token: re.Match[str]) -> str:
        nonlocal kind
        kind = token["type"] or kind
        if not token["digits"]:
            return token[0]
        bits = int(token["digits"], 16)
        if token["half"]:
            return f"bitcast (i16 {bits} to half)"
        if kind == "float":
            return f"bitcast (i32 {_narrowed(bits)} to float)"
        return f"bitcast (i64 {bits} to double)"

    return re.sub(_TOKEN, replace, ir)


def _narrowed(bits: int) -> int:
    """Return the bits of a float, which the old form gives as those of an equal double."""
    if bits >> 52 & 0x7FF == 0x7FF:  # a conversion would make a signalling NaN quiet
        return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF
    (value,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    return int.from_bytes(struct.pack("<f", value), "little")
