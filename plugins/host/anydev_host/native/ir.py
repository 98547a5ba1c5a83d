"""Reads the top level of LLVM IR as clang prints it: functions, variables and their types."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

_NAME = r'"[^"]*"|[-\w$.]+'
_DEFINE = re.compile(rf"^define ([^@\n]*)@({_NAME})\((.*)$", re.M)
_GLOBAL = re.compile(rf"^@({_NAME}) = ((?:\w+(?:\([^)\n]*\))? )*?)(global|constant) (.*)$", re.M)
_NAMED_TYPE = re.compile(rf"^(%(?:{_NAME})) = type (.*)$", re.M)
_TYPE_START = re.compile(r"[%<\[{]|(void|ptr|i\d+|half|bfloat|float|double|x86_fp80|fp128)$")
_CONVENTION = re.compile(r"\w+cc|cc\d+|\w+_(kernel|device|func)")
_NOT_EXPORTED = {
    "private", "internal", "hidden", "linkonce", "linkonce_odr", "available_externally",
    "appending", "external", "extern_weak",
}  # fmt: skip
_SCALARS = {
    "i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "ptr": "u8",
    "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip


@dataclass(frozen=True)
class Value:
    """A parameter or result: its type, the attributes that go with it, and its name."""

    type: str
    attributes: tuple[str, ...] = ()
    name: str = ""

    def pointee(self, attribute: str) -> str | None:
        """Return the T of an attribute such as `byval(T)`."""
        found = (word for word in self.attributes if word.startswith(f"{attribute}("))
        return next((word[len(attribute) + 1 : -1] for word in found), None)


@dataclass(frozen=True)
class Function:
    """A definition. `reference` is its name as the IR writes it, and `debug` its metadata."""

    reference: str
    exported: bool
    convention: str
    result: Value
    parameters: tuple[Value, ...]
    variadic: bool
    debug: str


@dataclass(frozen=True)
class Global:
    """A variable. It is `exported` only if it is also writable and one for all threads."""

    reference: str
    exported: bool
    type: str
    initial: str
    debug: str


def split(text: str, separator: str) -> list[str]:
    """Split outside brackets and quotes, up to a bracket that closes what `text` did not open."""
    parts, depth, start, end = [], 0, 0, len(text)
    for match in re.finditer(rf'"[^"]*"|[()<>\[\]{{}}{separator}]', text):
        token = match[0]
        depth += (token in "(<[{") - (token in ")>]}")
        if depth < 0:
            end = match.start()
            break
        if token == separator and depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
    return [part.strip() for part in (*parts, text[start:end]) if part.strip()]


def unquote(text: str) -> str:
    """Return what a name or a string of the IR stands for."""
    if not text.startswith('"'):
        return text
    raw = re.sub(
        rb"\\(\\|[0-9A-Fa-f]{2})",
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        text[1:-1].encode(),
    )
    return raw.removeprefix(b"\1").decode(errors="replace")


def functions(text: str) -> Iterator[Function]:
    for head, reference, tail in _DEFINE.findall(text):
        words = split(head, " ")
        at = max(index for index, word in enumerate(words) if _TYPE_START.match(word))
        listed = split(tail, ",")
        yield Function(
            reference=reference,
            exported=_NOT_EXPORTED.isdisjoint(words) and not reference.isdigit(),
            convention=next(filter(_CONVENTION.fullmatch, words), ""),
            result=Value(" ".join(words[at:]), tuple(words[:at])),
            parameters=tuple(_parameter(item) for item in listed if item != "..."),
            variadic="..." in listed,
            debug=_debug(tail),
        )


def variables(text: str) -> Iterator[Global]:
    for reference, head, kind, tail in _GLOBAL.findall(text):
        shared = kind == "global" and "thread_local" not in head and not reference.isdigit()
        type_, *initial = split(split(tail[:4096], ",")[0], " ")
        exported = shared and _NOT_EXPORTED.isdisjoint(head.split())
        yield Global(reference, exported, type_, " ".join(initial), _debug(tail[-200:]))


def _parameter(text: str) -> Value:
    type_, *attributes, name = split(text, " ")
    if attributes and attributes[0].startswith("addrspace"):
        type_ += f" {attributes.pop(0)}"
    return Value(type_, tuple(attributes), unquote(name[1:]))


def _debug(text: str) -> str:
    match = re.search(r"!dbg (!\d+)", text)
    return match[1] if match else ""


class Types:
    """Lays the IR's types out as NumPy's."""

    def __init__(self, text: str) -> None:
        self._named = dict(_NAMED_TYPE.findall(text))

    def layout(self, type_: str) -> tuple[np.dtype[Any], int]:
        """Return a type's dtype and alignment. Raise `LookupError` if NumPy has none for it."""
        type_ = self._named.get(type_, type_)
        if type_.endswith(("}", "}>")):
            packed = type_.startswith("<")
            return self._struct(split(type_[1 + packed :], ","), packed)
        if match := re.fullmatch(r"([<\[])(\d+) x (.*).", type_):
            count = int(match[2])
            element, alignment = self.layout(match[3])
            if match[1] == "<":
                if element.kind == "b":
                    raise LookupError(type_)
                count = 1 << (count - 1).bit_length()
                alignment = count * element.itemsize
            return array_of(element, (count,)), alignment
        dtype = np.dtype(_SCALARS[type_])
        return dtype, dtype.itemsize

    def _struct(self, members: list[str], packed: bool) -> tuple[np.dtype[Any], int]:
        fields, size, widest = {}, 0, 1
        for index, member in enumerate(members):
            dtype, alignment = self.layout(member)
            alignment = 1 if packed else alignment
            size += -size % alignment
            fields[f"f{index}"] = dtype, size
            size, widest = size + dtype.itemsize, max(widest, alignment)
        return struct_of(fields, size + -size % widest), widest


def array_of(element: np.dtype[Any], shape: tuple[int, ...]) -> np.dtype[Any]:
    axes = (*shape, *element.shape)  # of which NumPy allows 64
    return np.dtype((element.base, axes if len(axes) <= 64 else (math.prod(axes),)))


def struct_of(fields: dict[str, tuple[np.dtype[Any], int]], size: int) -> np.dtype[Any]:
    layout: Any = {
        "names": list(fields),
        "formats": [dtype for dtype, _ in fields.values()],
        "offsets": [offset for _, offset in fields.values()],
        "itemsize": size,
    }
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype
