"""Reads a source's types from clang's debug information, which alone has signs and field names."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anydev.plugin import Parameter
from anydev_clc.ir.model import unquote
from anydev_clc.ir.parser import Module, Node

_QUALIFIERS = {
    "const_type": "const",
    "volatile_type": "volatile",
    "restrict_type": "",
    "atomic_type": "",
}
_ALIASES = {*_QUALIFIERS, "typedef", "enumeration_type"}
_REFERENCES = {"reference_type": "&", "rvalue_reference_type": "&&"}
_POINTERS = {"pointer_type": "*", **_REFERENCES}
_RECORDS = {"structure_type": "struct", "class_type": "class", "union_type": "union"}
_KINDS = {
    "signed": "i", "signed_char": "i", "unsigned": "u", "unsigned_char": "u", "UTF": "u",
    "boolean": "b", "float": "f", "complex_float": "c",
}  # fmt: skip
_MOST_AXES = 64  # NumPy's limit
_LONG_DOUBLE = np.dtype("g").itemsize  # Code for another machine may have a longer one.
_COMPLEX = {"std::complex<float>": "c8", "std::complex<double>": "c16"}


@dataclass(frozen=True)
class Typed:
    """A parameter or result.

    Attributes:
        parameter: How the core checks it.
        by_address: It is a value to the user and a `const` reference to the function.
        trivial: It can be copied as bytes, which a `std::vector` cannot.
    """

    parameter: Parameter
    by_address: bool = False
    trivial: bool = True


def array_of(element: np.dtype[Any], shape: tuple[int, ...]) -> np.dtype[Any]:
    axes = (*shape, *element.shape)
    return np.dtype((element.base, axes if len(axes) <= _MOST_AXES else (math.prod(axes),)))


def struct_of(fields: dict[str, tuple[np.dtype[Any], int]], size: int) -> np.dtype[Any]:
    """Make a structured dtype, given each field's dtype and offset."""
    formats, offsets = ([field[part] for field in fields.values()] for part in (0, 1))
    layout: Any = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype


class DebugInfo:
    """The names and types in a module's debug information.

    A union is opaque bytes, and the fields of an anonymous member join those of its parent. With
    `overlapping`, a union has fields instead, and an anonymous member is one field.
    """

    def __init__(self, module: Module, *, overlapping: bool = False) -> None:
        self.module, self._overlapping = module, overlapping
        self._nodes: dict[str, Node] = {}
        self._records: dict[str, tuple[np.dtype[Any] | None, int]] = {}
        pattern = r'!DILocalVariable\(name: ("[^"]*"), arg: (\d+), scope: (!\d+)'
        self._argument_names = {
            (scope, int(position) - 1): unquote(name).decode(errors="replace")
            for name, position, scope in re.findall(pattern, module.header)
        }

    def name(self, reference: str) -> str:
        """Return the qualified name of a function, variable or type."""
        parts = []
        while node := self._node(reference):
            if "name" in node and node["exportSymbols"] != "true":  # Not an inline namespace.
                parts.append(node["name"])
            reference = node["scope"]
        return "::".join(reversed(parts))

    def signature(self, reference: str) -> tuple[list[Typed], Typed | None] | None:
        """Return a function's parameters and result; None for a method, which needs an object."""
        result, *types = self._prototype(reference)
        if types and "DIFlagObjectPointer" in self._node(types[0])["flags"]:
            return None
        parameters = [
            self._typed(self._argument_names.get((reference, index), f"arg{index}"), type_)
            for index, type_ in enumerate(types)
            if type_ != "null"
        ]
        void = not self._strip(result)[0]
        return parameters, None if void else self._typed("result", result, references=False)

    def parameter_layout(self, function: str, index: int) -> tuple[np.dtype[Any] | None, int]:
        """Return the dtype of a parameter or of its pointee, and its `Parameter.lanes`."""
        node = self.module.attachment(self.module.head(function), "dbg")
        reference = self._prototype(node)[index + 1]
        type_, _ = self._strip(reference)
        if type_["tag"] in _POINTERS:
            reference, _ = self._element(type_["baseType"])
            type_, _ = self._strip(reference)
        elif not type_.bytes("size"):  # An empty struct, which GNU C allows.
            return np.dtype([]), 0
        padded = _is_vector(type_) and self._counts(type_) == ["3"]
        return self._layout(reference)[0], 3 if padded else 0

    def variable(self, reference: str) -> tuple[str, np.dtype[Any] | None]:
        """Return the name and type of a global variable."""
        reference = self._node(reference)["var"]
        node = self._node(reference)
        return self.name(node.get("declaration", reference)), self._layout(node["type"])[0]

    def _node(self, reference: str) -> Node:
        if reference not in self._nodes:
            node = self._nodes[reference] = self.module.fields(reference)
            if node:
                node.update(tag=node["tag"].removeprefix("DW_TAG_"), self=reference)
        return self._nodes[reference]

    def _prototype(self, function: str) -> list[str]:
        """Return the types of a function's result and then of its parameters."""
        prototype = self._node(self._node(function)["type"])
        return self.module.items(prototype["types"]) or ["null"]

    def _counts(self, array: Node) -> list[str]:
        return [self._node(axis)["count"] for axis in self.module.items(array["elements"])]

    def _element(self, reference: str) -> tuple[str, bool]:
        """Look through arrays, since a pointer to rows takes a buffer of their elements.

        Also tell whether anything on the way was `const`.
        """
        node, const = self._strip(reference)
        if node["tag"] != "array_type" or _is_vector(node):
            return reference, const
        element, const_element = self._element(node["baseType"])
        return element, const or const_element

    def _strip(self, reference: str) -> tuple[Node, bool]:
        """Look through typedefs, qualifiers and enums. Also tell whether one was `const`."""
        const = False
        while (node := self._node(reference))["tag"] in _ALIASES:
            const |= node["tag"] == "const_type"
            reference = node["baseType"]
        return node, const

    def _typed(self, name: str, reference: str, references: bool = True) -> Typed:
        node, _ = self._strip(reference)
        parameter = Parameter(name=name, type_name=self._spell(reference))
        if node["tag"] not in _POINTERS:
            dtype, alignment = self._layout(reference)
            trivial = dtype is not None and _is_trivial(node)
            return Typed(replace(parameter, dtype=dtype, alignment=alignment), trivial=trivial)
        pointee = node["baseType"]
        target, const = self._strip(pointee)
        dtype, alignment = self._layout(pointee)
        parameter = replace(parameter, dtype=dtype, alignment=alignment)
        if node["tag"] in _REFERENCES and references:
            if not _is_trivial(target):
                return Typed(replace(parameter, pointer=True, space="global"), trivial=False)
            if const and dtype is not None and target["tag"] != "array_type":
                return Typed(parameter, by_address=True)
        element, const = self._element(pointee)
        dtype = self._layout(element)[0]
        return Typed(replace(parameter, dtype=dtype, pointer=True, const=const, space="global"))

    def _layout(self, reference: str) -> tuple[np.dtype[Any] | None, int]:
        """Return a type's dtype and alignment. Void, functions and incomplete types have none."""
        node, _ = self._strip(reference)
        tag, size = node["tag"], node.bytes("size")
        if tag in _POINTERS:
            return np.dtype("u8"), 8
        if tag == "array_type":
            return self._array(node, size)
        if not size or "DIFlagFwdDecl" in node["flags"]:
            return None, 0
        if tag in _RECORDS:
            if node["self"] not in self._records:  # Nested ones can repeat it exponentially often.
                self._records[node["self"]] = self._record(node, size)
            return self._records[node["self"]]
        kind = _KINDS.get(node["encoding"].removeprefix("DW_ATE_"), "V")
        alignment = size // 2 if kind == "c" else size
        # NumPy has no 128-bit integers, and other formats share the sizes of its floats.
        other_float = node["name"] in ("__bf16", "__float128") or (kind, size) == ("c", 4)
        widest = {"f": _LONG_DOUBLE, "c": 2 * _LONG_DOUBLE}.get(kind, 8)
        if other_float or size > widest:
            kind = "V"
        return np.dtype(f"{kind}{size}"), min(alignment, 16)

    def _array(self, node: Node, size: int) -> tuple[np.dtype[Any] | None, int]:
        element, alignment = self._layout(node["baseType"])
        counts = self._counts(node)
        if element is None or not size or not all(count.isdigit() for count in counts):
            return None, 0
        if _is_vector(node):
            return array_of(element, (size // element.itemsize,)), size
        if size >= 2**31:  # More than a dtype can hold.
            return None, 0
        return array_of(element, tuple(map(int, counts))), alignment

    def _record(self, node: Node, size: int) -> tuple[np.dtype[Any] | None, int]:
        if code := _COMPLEX.get(self.name(node["self"])):
            return np.dtype(code), size // 2
        if size >= 2**31:
            return None, 0
        fields: dict[str, tuple[np.dtype[Any], int]] = {}
        widest, opaque, packed = 1, node["tag"] == "union_type" and not self._overlapping, False
        for index, member in enumerate(map(self._node, self.module.items(node["elements"]))):
            flags = member["flags"]
            if member["tag"] not in ("member", "inheritance") or "StaticMember" in flags:
                continue
            dtype, alignment = self._layout(member["baseType"])
            if dtype is None:
                continue
            offset = member.bytes("offset")
            widest = max(widest, alignment, member.bytes("align"))
            if "BitField" in flags or "Virtual" in flags:
                opaque = True
                continue
            packed |= offset % alignment != 0
            if "name" in member or self._overlapping:
                added = {member.get("name", f"<anonymous {index}>"): (dtype, offset)}
            else:  # A base class, or an anonymous struct or union.
                opaque |= dtype.fields is None
                added = {name: (f[0], offset + f[1]) for name, f in (dtype.fields or {}).items()}
            opaque |= not fields.keys().isdisjoint(added)
            fields |= added
        alignment = node.bytes("align") or (1 if packed or size % widest else widest)
        return np.dtype(f"V{size}") if opaque else struct_of(fields, size), alignment

    def _spell(self, reference: str) -> str:
        node = self._node(reference)
        tag, base = node["tag"], node["baseType"]
        if not node:
            return "void"
        if tag in _POINTERS:
            return self._spell(base) + _POINTERS[tag]
        if tag in _QUALIFIERS:
            inner = self._spell(base)
            return inner if inner.endswith("*") else f"{_QUALIFIERS[tag]} {inner}".strip()
        if "name" in node:
            return self.name(reference)
        if tag == "array_type":
            return f"{self._spell(base)}[]"
        return _RECORDS.get(tag, "function" if "types" in node else "enum")


def _is_vector(node: Node) -> bool:
    return "DIFlagVector" in node["flags"]


def _is_trivial(node: Node) -> bool:
    return "DIFlagTypePassByReference" not in node["flags"]
