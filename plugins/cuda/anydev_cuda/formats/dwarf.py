"""Reading declarations from the debug information in the PTX that NVRTC writes for `-G`.

That is the one place where NVRTC tells parameters' names and structs' layouts. It is DWARF 2,
spelt as data directives.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from anydev.plugin import KernelInfo, Variable
from anydev_cuda.formats.contents import retyped
from anydev_cuda.formats.cxx import Type, library_type, scalar
from anydev_cuda.formats.mangling import demangle

# Tags
_ARRAY, _CLASS, _ENUM, _PARAMETER, _MEMBER, _POINTER, _REFERENCE = 1, 2, 4, 5, 13, 15, 16
_STRUCT, _TYPEDEF, _UNION, _INHERITANCE, _BASE, _CONST = 19, 22, 23, 28, 36, 38
_FUNCTION, _VARIABLE, _VOLATILE, _RESTRICT = 46, 52, 53, 55
# Attributes
_NAME, _SIZE, _BIT_SIZE, _VALUE, _COUNT, _OFFSET = 3, 11, 13, 28, 55, 56
_ENCODING, _TYPE, _SYMBOL = 62, 73, 0x2007
# Forms
_STRING, _SIGNED, _UNSIGNED = 8, 13, 15
_FIXED_FORMS = {1: 8, 5: 2, 6: 4, 7: 8, 11: 1, 12: 1, 16: 8, 19: 4, 25: 0}
_BLOCK_FORMS = {3: 2, 4: 4, 10: 1}

_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}


@dataclass
class _Node:
    tag: int
    attributes: dict[int, Any]
    children: list[_Node] = field(default_factory=list)


def _timeless(symbol: str) -> str:
    """Blank the hash of the time that NVRTC before 12.9 puts in the scopes that it invents.

    Such a scope is named for the file, with that name's length first, then the hash and the pid.
    """
    for scope in re.finditer(r"_(?:GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_(\d+)_", symbol):
        at = scope.end() + int(scope[1])
        symbol = symbol[:at] + re.sub(r"^_[0-9a-f]{8}(?=_\d)", "_00000000", symbol[at:])
    return symbol


class Declarations:
    """The kernels and variables of one compilation, by symbol.

    Debug information that is missing or laid out in an unknown way raises `ValueError`,
    `LookupError` or `TypeError`.
    """

    def __init__(self, ptx: str) -> None:
        self._nodes = dict(_read_nodes(ptx))
        self._records: dict[int, Type] = {}
        self._by_symbol = {
            _timeless(node.attributes[_SYMBOL]): node
            for node in self._nodes.values()
            if node.tag in (_FUNCTION, _VARIABLE) and _SYMBOL in node.attributes
        }

    def __contains__(self, symbol: str) -> bool:
        return _timeless(symbol) in self._by_symbol

    def typed_kernel(self, kernel: KernelInfo) -> KernelInfo:
        """Give a kernel's parameters their declared names and types."""
        if (function := self._by_symbol.get(_timeless(kernel.symbol))) is None:
            return kernel
        nodes = [node for node in function.children if node.tag == _PARAMETER]
        names = [node.attributes.get(_NAME) for node in nodes]
        declared = [
            # The members of a parameter pack all have the pack's name.
            self._type_of(node).parameter(name if name and names.count(name) == 1 else f"arg{at}")
            for at, (node, name) in enumerate(zip(nodes, names, strict=True))
        ]
        return retyped(kernel, declared)

    def typed_variable(self, variable: Variable) -> Variable:
        """Give a variable its declared dtype and shape."""
        node = self._by_symbol.get(_timeless(variable.symbol))
        if node is None or (dtype := self._type_of(node).dtype) is None:
            return variable
        return replace(variable, dtype=dtype.base, shape=dtype.shape)

    def _type_of(self, owner: _Node, inside: bool = False) -> Type:
        """Read an entry's type. `inside` a struct a pointer is a word, which ends any cycle."""
        if _TYPE not in owner.attributes:
            return Type("void")
        node = self._nodes[owner.attributes[_TYPE]]
        # NVRTC 12 mangles the names of types that are templates or in a namespace.
        name = demangle(node.attributes.get(_NAME, "unnamed")).name
        size = node.attributes.get(_SIZE, 0)
        if node.tag in (_POINTER, _REFERENCE):
            target = Type("void") if inside else self._type_of(node)
            return target.pointer("*" if node.tag == _POINTER else "&")
        if node.tag == _CONST:
            return self._type_of(node, inside).constant()
        if node.tag in (_VOLATILE, _RESTRICT):
            return self._type_of(node, inside)
        if node.tag == _TYPEDEF:
            return replace(self._type_of(node, inside), name=name)
        if node.tag == _ARRAY:
            return _array(self._type_of(node, inside), node)
        if node.tag == _BASE and size:
            kind = _KINDS.get(node.attributes[_ENCODING], "V") if size <= 8 else "V"
            return scalar(name, f"{kind}{size}")
        if node.tag == _ENUM and size:
            signed = any(child.attributes.get(_VALUE, 0) < 0 for child in node.children)
            return scalar(name, f"{'i' if signed else 'u'}{size}")
        if node.tag in (_STRUCT, _CLASS, _UNION):
            known = library_type(name)
            # A type that is only ever pointed at may have no size here.
            if known and known.dtype is not None and size in (0, known.dtype.itemsize):
                return known
            if size:
                if id(node) not in self._records:  # Nested ones can repeat it exponentially often.
                    self._records[id(node)] = self._record(node, name, size)
                return self._records[id(node)]
        return Type(name)

    def _record(self, node: _Node, name: str, size: int) -> Type:
        """Read a struct's fields or, where NumPy cannot lay them out, only its size."""
        fields: list[tuple[str, np.dtype[Any], int]] = []
        plain = node.tag != _UNION
        alignment = 1
        for member in node.children:
            if member.tag not in (_MEMBER, _INHERITANCE) or _OFFSET not in member.attributes:
                continue
            kind = self._type_of(member, inside=True)
            # The location is the operation "add a constant", then that constant.
            offset = _Cursor(member.attributes[_OFFSET][1:]).leb128()
            alignment = max(alignment, kind.alignment)
            if kind.dtype is None or _BIT_SIZE in member.attributes:
                plain = False
            # NVRTC 13.0 writes a base class as a member with a reserved name.
            elif member.tag == _MEMBER and not member.attributes.get(_NAME, "").startswith("__b_"):
                fields.append((member.attributes.get(_NAME, f"f{len(fields)}"), kind.dtype, offset))
            elif kind.dtype.fields:
                fields += [(key, it[0], offset + it[1]) for key, it in kind.dtype.fields.items()]
            elif kind.dtype.itemsize > 1:  # An empty base takes no room.
                plain = False
        alignment = min(alignment, size & -size)  # A packed struct is less aligned than its fields.
        if not plain or len({each[0] for each in fields}) < max(len(fields), 1):
            return Type(name, np.dtype(f"V{size}"), alignment)
        names, formats, offsets = zip(*fields, strict=True)
        layout: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": size}
        return Type(name, np.dtype(layout), alignment)


def _array(element: Type, node: _Node) -> Type:
    shape = tuple(child.attributes.get(_COUNT, 0) for child in node.children)
    name = element.name + "".join(f"[{length or ''}]" for length in shape)
    if element.dtype is None or not all(shape):
        return Type(name, const=element.const)
    dtype = np.dtype((element.dtype.base, shape + element.dtype.shape))
    return Type(name, dtype, element.alignment, element.const)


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


def _read_nodes(ptx: str) -> Iterator[tuple[int, _Node]]:
    """Yield each entry with its offset, by which others refer to it."""
    cursor = _Cursor(_section(ptx, "debug_abbrev"))
    layouts = {}
    while code := cursor.leb128():
        tag, has_children = cursor.leb128(), cursor.leb128()
        pairs = list(iter(lambda: (cursor.leb128(), cursor.leb128()), (0, 0)))
        layouts[code] = tag, has_children, pairs

    info = _section(ptx, "debug_info")
    entries = _Cursor(info)
    entries.seek(11)  # past the unit's header
    parents = [_Node(0, {})]
    while (offset := entries.tell()) < len(info):
        code = entries.leb128()
        if not code:
            parents.pop()
            continue
        tag, has_children, pairs = layouts[code]
        node = _Node(tag, {attribute: entries.value(form) for attribute, form in pairs})
        parents[-1].children.append(node)
        if has_children:
            parents.append(node)
        yield offset, node
