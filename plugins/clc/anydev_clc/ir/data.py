"""The bits of constants, and the bytes that they take in memory."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from anydev_clc.ir.model import Global, unquote
from anydev_clc.ir.parser import Module
from anydev_clc.ir.types import DOUBLE, FLOAT, Type, Value

ZEROS = frozenset({"false", "null", "undef", "poison", "zeroinitializer"})
"""The constants whose bits are all zero, or may be."""
_CAST_NUMBER = re.compile(r"(?:ptrtoint \( ptr )?inttoptr \( i64 (-?\d+) to [^@]*")
_PACKING = {16: "<e", 32: "<f", 64: "<d"}


def bits_of(scalar: Value) -> int | None:
    """A scalar constant's bits as an unsigned number. None for an address or a variable."""
    kind, text = scalar
    if text in ZEROS or text == "true":
        return int(text == "true")
    if cast := _CAST_NUMBER.fullmatch(text):  # as the address of a function is
        return int(cast[1]) % (1 << kind.bits)
    if text[0] in "%@" or " " in text:
        return None
    if kind.kind == "int":
        return int(text) % (1 << kind.bits)
    if text.startswith(("0xH", "f0x")):
        return int(text[3:], 16)
    if text.startswith("0x"):  # These are the bits of a double, whatever the type.
        bits = int(text, 16)
        if kind is DOUBLE:
            return bits
        if kind is FLOAT and bits >> 52 & 0x7FF == 0x7FF:  # A conversion would change a NaN.
            return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF
        (number,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    else:
        number = float(text.replace("qnan", "nan"))
    return int.from_bytes(struct.pack(_PACKING[kind.bits], number), "little")


def number_of(kind: Type, bits: int) -> float:
    """The floating-point number that has these bits."""
    return float(struct.unpack(_PACKING[kind.bits], bits.to_bytes(kind.size, "little"))[0])


def scalar_offsets(kind: Type, start: int = 0) -> Iterator[int]:
    """Where each of `Type.scalars` lies in memory."""
    if kind.kind == "struct":
        for member, offset in zip(kind.members, kind.offsets, strict=False):
            yield from scalar_offsets(member, start + offset)
    elif kind.members:
        for index in range(kind.length):
            yield from scalar_offsets(kind.element, start + index * kind.element.size)
    else:
        yield start


def bytes_of(module: Module, constant: Value) -> tuple[bytes, dict[int, Value]]:
    """A constant's first bytes, after which all are zero, and the addresses in it by offset."""
    kind, text = constant
    if text in ZEROS or not kind.size:
        return b"", {}
    if text.startswith('c"'):
        return unquote(text[1:]), {}
    data, addresses = bytearray(kind.size), {}
    for scalar, at in zip(module.scalars(constant), scalar_offsets(kind), strict=True):
        if (bits := bits_of(scalar)) is None:
            addresses[at] = scalar
        elif bits:
            size = (scalar.type.bits + 7) // 8
            data[at : at + size] = bits.to_bytes(size, "little")
    return bytes(data), addresses


def is_table(variable: Global) -> bool:
    """Tell whether nothing may change a variable, not even the host."""
    return variable.prefix.endswith("constant ") and "externally_init" not in variable.prefix
