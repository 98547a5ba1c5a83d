"""Reads C and C++ types from the debug information in LLVM IR, where clang states them exactly."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anydev.plugin import Parameter
from anydev_host.native import ir

Node = dict[str, str]

_QUALIFIERS = {
    "const_type": "const",
    "volatile_type": "volatile",
    "restrict_type": "",
    "atomic_type": "",
}
_REFERENCES = {"reference_type": "&", "rvalue_reference_type": "&&"}
_POINTERS = {"pointer_type": "*", **_REFERENCES}
_RECORDS = {"structure_type": "struct", "class_type": "class", "union_type": "union"}
_KINDS = {
    "signed": "i", "signed_char": "i", "unsigned": "u", "unsigned_char": "u", "UTF": "u",
    "boolean": "b", "float": "f", "complex_float": "c",
}  # fmt: skip
_COMPLEX = {"std::complex<float>": "c8", "std::complex<double>": "c16"}


@dataclass(frozen=True)
class Typed:
    """A parameter or result.

    Attributes:
        parameter: How the core checks it.
        by_address: It is a value to the user and a `const` reference to the function.
        trivial: Its bytes are all there is to it, which is not so of a `std::vector`.
    """

    parameter: Parameter
    by_address: bool = False
    trivial: bool = True


class DebugInfo:
    def __init__(self, text: str) -> None:
        self._text = dict(re.findall(r"^(!\d+) = (?:distinct )?(.*)$", text, re.M))
        self._nodes: dict[str, Node] = {}
        self._records: dict[str, tuple[np.dtype[Any] | None, int]] = {}
        self._argument_names: dict[tuple[str, int], str] = {}
        pattern = r'!DILocalVariable\(name: ("[^"]*"), arg: (\d+), scope: (!\d+)'
        for name, position, scope in re.findall(pattern, text):
            self._argument_names[scope, int(position) - 1] = ir.unquote(name)

    def name(self, reference: str) -> str:
        """Return the qualified name of a function, variable or type."""
        parts = []
        while node := self._node(reference):
            inline = node.get("exportSymbols") == "true"
            if "name" in node and not inline:
                parts.append(ir.unquote(node["name"]))
            reference = node.get("scope", "")
        return "::".join(reversed(parts))

    def signature(self, reference: str) -> tuple[list[Typed], Typed | None] | None:
        """Return a function's parameters and result; None for a method, which needs an object."""
        node = self._node(reference)
        result, *types = self._list(self._node(node["type"]).get("types", "")) or ["null"]
        if types and "DIFlagObjectPointer" in self._node(types[0]).get("flags", ""):
            return None
        parameters = [
            self._typed(self._argument_names.get((reference, index), f"arg{index}"), type_)
            for index, type_ in enumerate(types)
            if type_ != "null"
        ]
        void = not self._strip(result)[0]
        return parameters, None if void else self._typed("result", result, references=False)

    def variable(self, reference: str) -> tuple[str, np.dtype[Any] | None]:
        """Return the name and type of a global variable."""
        reference = self._node(reference)["var"]
        node = self._node(reference)
        return self.name(node.get("declaration", reference)), self._layout(node["type"])[0]

    def _node(self, reference: str) -> Node:
        if reference not in self._nodes:
            fields = ir.split(self._text.get(reference, "").partition("(")[2], ",")
            node = {key: value for key, _, value in (field.partition(": ") for field in fields)}
            if "tag" in node:
                node["tag"] = node["tag"].removeprefix("DW_TAG_")
            self._nodes[reference] = node and {**node, "self": reference}
        return self._nodes[reference]

    def _list(self, reference: str) -> list[str]:
        return ir.split(self._text.get(reference, reference)[2:], ",")

    def _strip(self, reference: str) -> tuple[Node, bool]:
        """Look through typedefs, qualifiers and enums. Also tell whether one was `const`."""
        const = False
        while (node := self._node(reference)).get("tag") in (
            *_QUALIFIERS,
            "typedef",
            "enumeration_type",
        ):
            const |= node["tag"] == "const_type"
            reference = node.get("baseType", "")
        return node, const

    def _typed(self, name: str, reference: str, references: bool = True) -> Typed:
        node, _ = self._strip(reference)
        parameter = Parameter(name=name, type_name=self._spell(reference))
        if node.get("tag") not in _POINTERS:
            dtype, alignment = self._layout(reference)
            trivial = dtype is not None and self._trivial(node)
            return Typed(replace(parameter, dtype=dtype, alignment=alignment), trivial=trivial)
        pointee = node.get("baseType", "")
        target, const = self._strip(pointee)
        dtype, alignment = self._layout(pointee)
        parameter = replace(parameter, dtype=dtype, alignment=alignment)
        if node["tag"] in _REFERENCES and references:
            if not self._trivial(target):
                return Typed(replace(parameter, pointer=True, space="global"), trivial=False)
            if const and dtype is not None and target.get("tag") != "array_type":
                return Typed(parameter, by_address=True)
        while target.get("tag") == "array_type" and "Vector" not in target.get("flags", ""):
            # A pointer to rows, `float m[][4]`, takes a buffer of their elements.
            pointee = target["baseType"]
            target, const_element = self._strip(pointee)
            const |= const_element
            parameter = replace(parameter, dtype=self._layout(pointee)[0])
        return Typed(replace(parameter, pointer=True, const=const, space="global"))

    def _trivial(self, node: Node) -> bool:
        return "DIFlagTypePassByReference" not in node.get("flags", "")

    def _layout(self, reference: str) -> tuple[np.dtype[Any] | None, int]:
        """Return a type's dtype and alignment. Void, functions and incomplete types have none."""
        node, _ = self._strip(reference)
        tag, size = node.get("tag", ""), int(node.get("size", 0)) // 8
        if tag in _POINTERS:
            return np.dtype("u8"), 8
        if tag == "array_type":
            return self._array(node, size)
        if not size or "DIFlagFwdDecl" in node.get("flags", ""):
            return None, 0
        if tag in _RECORDS:
            if node["self"] not in self._records:  # Nested ones can repeat it exponentially often.
                self._records[node["self"]] = self._record(node, size)
            return self._records[node["self"]]
        kind = _KINDS.get(node.get("encoding", "").removeprefix("DW_ATE_"), "V")
        alignment = size // 2 if kind == "c" else size
        name = ir.unquote(node.get("name", ""))
        # NumPy has no 128-bit integers, and other formats share the sizes of its floats.
        if (
            (kind in "iu" and size > 8)
            or name in ("__bf16", "__float128")
            or (kind, size) == ("c", 4)
        ):
            kind = "V"
        return np.dtype(f"{kind}{size}"), min(alignment, 16)

    def _array(self, node: Node, size: int) -> tuple[np.dtype[Any] | None, int]:
        element, alignment = self._layout(node["baseType"])
        counts = [self._node(item).get("count", "") for item in self._list(node["elements"])]
        if element is None or not size or not all(count.isdigit() for count in counts):
            return None, 0
        if "Vector" in node.get("flags", ""):
            return ir.array_of(element, (size // element.itemsize,)), size
        if size >= 2**31:  # More than a dtype can hold.
            return None, 0
        return ir.array_of(element, tuple(map(int, counts))), alignment

    def _record(self, node: Node, size: int) -> tuple[np.dtype[Any] | None, int]:
        if code := _COMPLEX.get(self.name(node["self"])):
            return np.dtype(code), size // 2
        if size >= 2**31:
            return None, 0
        fields: dict[str, tuple[np.dtype[Any], int]] = {}
        widest, opaque, packed = 1, node["tag"] == "union_type", False
        for member in map(self._node, self._list(node.get("elements", ""))):
            flags = member.get("flags", "")
            if member.get("tag") not in ("member", "inheritance") or "StaticMember" in flags:
                continue
            dtype, alignment = self._layout(member["baseType"])
            if dtype is None:
                continue
            offset = int(member.get("offset", 0)) // 8
            widest = max(widest, alignment, int(member.get("align", 0)) // 8)
            if "BitField" in flags or "Virtual" in flags:
                opaque = True
                continue
            packed |= offset % alignment != 0
            if "name" in member:
                added = {ir.unquote(member["name"]): (dtype, offset)}
            else:  # A base class, or an anonymous struct or union.
                opaque |= dtype.fields is None
                added = {name: (f[0], offset + f[1]) for name, f in (dtype.fields or {}).items()}
            opaque |= not fields.keys().isdisjoint(added)
            fields |= added
        alignment = int(node.get("align", 0)) // 8 or (1 if packed or size % widest else widest)
        return np.dtype(f"V{size}") if opaque else ir.struct_of(fields, size), alignment

    def _spell(self, reference: str) -> str:
        node = self._node(reference)
        tag, base = node.get("tag", ""), node.get("baseType", "")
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
