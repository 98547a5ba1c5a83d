"""NumPy dtypes for the types in clang's debug information, which alone has field names."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from anydev_clc.ir.parser import Module

_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "enumeration_type")
_KINDS = {"float": "f", "signed": "i", "signed_char": "i", "boolean": "b"}
_MOST_AXES = 64  # NumPy's limit
_Known = dict[object, np.dtype[Any] | None]


def parameter_layout(module: Module, suffix: str, index: int) -> tuple[np.dtype[Any] | None, int]:
    """The dtype and the lanes of a kernel's parameter, or of its pointee.

    `suffix` is the kernel's, in a module that has debug information.
    """
    prototype = module.fields(module.fields(module.attachment(suffix, "dbg"))["type"])
    node = _resolve(module, module.items(prototype["types"])[index + 1])
    if node.get("tag") == "DW_TAG_pointer_type":
        node = _resolve(module, node["baseType"])
    elif not int(node.get("size", 0)):  # An empty struct, which GNU C allows.
        return np.dtype([]), 0
    # A pointer to an array walks the same memory as a pointer to its elements.
    while node.get("tag") == "DW_TAG_array_type" and not _is_vector(node):
        node = _resolve(module, node["baseType"])
    lanes = 3 if _is_vector(node) and _shape(module, node) == (3,) else 0
    return _dtype(module, node, {}), lanes


def _resolve(module: Module, reference: str) -> dict[str, str]:
    node = module.fields(reference)
    while node.get("tag", "").removeprefix("DW_TAG_") in _ALIASES:
        node = module.fields(node.get("baseType", ""))
    return node


def _is_vector(node: dict[str, str]) -> bool:
    return "DIFlagVector" in node.get("flags", "")


def _shape(module: Module, node: dict[str, str]) -> tuple[int, ...]:
    ranges = module.items(node["elements"])
    return tuple(max(int(module.fields(axis).get("count", 0)), 0) for axis in ranges)


def _dtype(module: Module, node: dict[str, str], known: _Known) -> np.dtype[Any] | None:
    """Each struct is read once, since nested ones can repeat it exponentially often."""
    if (members := node.get("elements")) is None or node["tag"] == "DW_TAG_array_type":
        return _read_dtype(module, node, known)
    if (key := (members, node.get("size"))) not in known:
        known[key] = _read_dtype(module, node, known)
    return known[key]


def _read_dtype(module: Module, node: dict[str, str], known: _Known) -> np.dtype[Any] | None:
    tag, size = node.get("tag", ""), int(node.get("size", 0)) // 8
    if not size or size >= 2**31:
        return None
    if "encoding" in node:
        kind = _KINDS.get(node["encoding"].removeprefix("DW_ATE_"), "u")
        return np.dtype(f"{kind if size <= 8 else 'V'}{size}")
    if tag == "DW_TAG_pointer_type":
        return np.dtype(np.uint64)
    if tag == "DW_TAG_array_type":
        element = _dtype(module, _resolve(module, node["baseType"]), known)
        assert element is not None
        shape = (size // element.itemsize,) if _is_vector(node) else _shape(module, node)
        shape += element.shape
        return np.dtype((element.base, shape if len(shape) <= _MOST_AXES else (math.prod(shape),)))
    names, formats, offsets = [], [], []
    for index, member in enumerate(map(module.fields, module.items(node["elements"]))):
        if member.get("tag") != "DW_TAG_member":
            continue
        if (dtype := _dtype(module, _resolve(module, member["baseType"]), known)) is not None:
            names.append(member.get("name", f"<anonymous {index}>"))
            formats.append(dtype)
            offsets.append(int(member.get("offset", 0)) // 8)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
