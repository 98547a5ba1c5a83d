"""Reading declarations from the debug information in the PTX that NVRTC writes for `-G`.

That is the one place where NVRTC tells parameters' names and structs' layouts. It is DWARF 2,
spelt as data directives.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from anydev.plugin import DebugEntry, DebugTypes, KernelInfo, Variable
from anydev_cuda.formats.symbols import lasting

_TAGS = {
    1: "array_type", 2: "class_type", 4: "enumeration_type", 5: "formal_parameter", 13: "member",
    15: "pointer_type", 16: "reference_type", 19: "structure_type", 22: "typedef",
    23: "union_type", 28: "inheritance", 36: "base_type", 38: "const_type", 46: "subprogram",
    52: "variable", 53: "volatile_type", 55: "restrict_type",
}  # fmt: skip
# Attributes
_NAME, _SIZE, _BIT_SIZE, _VALUE, _COUNT, _OFFSET = 3, 11, 13, 28, 55, 56
_ENCODING, _TYPE, _SYMBOL = 62, 73, 0x2007
# Forms
_STRING, _SIGNED, _UNSIGNED = 8, 13, 15
_FIXED_FORMS = {1: 8, 5: 2, 6: 4, 7: 8, 11: 1, 12: 1, 16: 8, 19: 4, 25: 0}
_BLOCK_FORMS = {3: 2, 4: 4, 10: 1}

_TRANSPARENT = ("variable", "array_type", "typedef", "const_type", "volatile_type")
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}


class Declarations:
    """The kernels and variables of one compilation, by symbol.

    Debug information that is missing or laid out in an unknown way raises `ValueError`,
    `LookupError` or `TypeError`.
    """

    def __init__(self, ptx: str) -> None:
        self._types, self._by_symbol = DebugTypes(), _read_entries(ptx)

    def __contains__(self, symbol: str) -> bool:
        return lasting(symbol) in self._by_symbol

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_symbol)

    def is_constant(self, symbol: str) -> bool:
        """Tell whether a variable, or each of its elements, is `const` and not `volatile`."""
        entry, tags = self._by_symbol.get(lasting(symbol)), []
        while entry and entry.tag in _TRANSPARENT:
            tags.append(entry.tag)
            entry = entry.type
        return "const_type" in tags and "volatile_type" not in tags

    def volatile_parameters(self, symbol: str) -> set[int]:
        """Return the positions of a function's parameters that are themselves `volatile`."""
        found = set()
        children = self._by_symbol[lasting(symbol)].children
        for at, parameter in enumerate(it for it in children if it.tag == "formal_parameter"):
            entry = parameter.type
            while entry and entry.tag in ("const_type", "typedef"):
                entry = entry.type
            if entry and entry.tag == "volatile_type":
                found.add(at)
        return found

    def typed_kernel(self, kernel: KernelInfo) -> KernelInfo:
        """Give a kernel's parameters their declared names and types."""
        function = self._by_symbol.get(lasting(kernel.symbol))
        return self._types.kernel(kernel, function) if function else kernel

    def typed_variable(self, variable: Variable) -> Variable:
        """Give a variable its declared dtype and shape."""
        entry = self._by_symbol.get(lasting(variable.symbol))
        return self._types.variable(variable, entry) if entry else variable


class _Cursor(io.BytesIO):
    """Reads DWARF's numbers, strings and blocks."""

    def leb128(self, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.read(1)[0]
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def value(self, form: int) -> Any:
        if form == _STRING:
            length = self.getvalue().index(0, self.tell()) - self.tell()
            return self.read(length + 1)[:-1].decode(errors="replace")
        if form in (_SIGNED, _UNSIGNED):
            return self.leb128(signed=form == _SIGNED)
        if form in _BLOCK_FORMS:
            return self.read(int.from_bytes(self.read(_BLOCK_FORMS[form]), "little"))
        return int.from_bytes(self.read(_FIXED_FORMS[form]), "little")


def _section(ptx: str, name: str) -> bytes:
    body = re.findall(rf"\.section\s+\.{name}\s*\{{([^}}]*)", ptx)[0]
    data = bytearray()
    for bits, values in re.findall(r"\.b(\d+) (.*)", body):
        for word in values.partition("//")[0].split(","):
            # A label stands for an address, and those do not matter here.
            number = int(word) if word.strip().lstrip("-").isdecimal() else 0
            data += (number % (1 << int(bits))).to_bytes(int(bits) // 8, "little")
    return bytes(data)


def _entry(tag: int, attributes: dict[int, Any]) -> DebugEntry:
    number = attributes.get(_VALUE, attributes.get(_COUNT))
    if _OFFSET in attributes:  # The location is the operation "add a constant", then that constant.
        number = _Cursor(attributes[_OFFSET][1:]).leb128()
    return DebugEntry(
        _TAGS.get(tag, ""),
        attributes.get(_NAME, ""),
        attributes.get(_SIZE, 0),
        kind=_KINDS.get(attributes.get(_ENCODING, 0), "V"),
        number=number,
        bit_field=_BIT_SIZE in attributes,
    )


def _read_entries(ptx: str) -> dict[str, DebugEntry]:
    """Read the entries of the functions and variables, by symbol."""
    cursor = _Cursor(_section(ptx, "debug_abbrev"))
    layouts = {}
    while code := cursor.leb128():
        tag, has_children = cursor.leb128(), cursor.leb128()
        pairs = list(iter(lambda: (cursor.leb128(), cursor.leb128()), (0, 0)))
        layouts[code] = tag, has_children, pairs

    info = _section(ptx, "debug_info")
    entries = _Cursor(info)
    entries.seek(11)  # past the unit's header
    parents, by_offset, by_symbol, typed = [DebugEntry("")], {}, {}, []
    while (offset := entries.tell()) < len(info):
        code = entries.leb128()
        if not code:
            parents.pop()
            continue
        tag, has_children, pairs = layouts[code]
        attributes = {attribute: entries.value(form) for attribute, form in pairs}
        entry = by_offset[offset] = _entry(tag, attributes)
        parents[-1].children.append(entry)
        if has_children:
            parents.append(entry)
        if _TYPE in attributes:
            typed.append((entry, attributes[_TYPE]))
        if entry.tag in ("subprogram", "variable") and _SYMBOL in attributes:
            by_symbol[lasting(attributes[_SYMBOL])] = entry
    for entry, offset in typed:
        entry.type = by_offset[offset]
    return by_symbol
