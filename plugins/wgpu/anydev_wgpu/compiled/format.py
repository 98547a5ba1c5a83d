"""Names `wgsl-2` and reads it.

docs/authors/formats.md defines the format. A bundle may hold anything, so all of it is checked.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from anydev.plugin import Code, Format, KernelInfo, ModuleError, Parameter

NAME = "wgsl-2"
HEADER_WORDS = 14
_MOST_WORDS = 1 << 24


@dataclass(frozen=True)
class Buffer:
    """How a kernel uses one pointer.

    Attributes:
        parameter: The pointer's position, or None for the module's data.
        written: The kernel may write through it.
        atomic: The kernel uses atomics on it.
        width: The words that it moves at once; 0 if it only looks at the address.
    """

    parameter: int | None
    written: bool
    atomic: bool
    width: int


@dataclass(frozen=True)
class Text:
    """One kernel's WGSL, and what it asks of the prologue.

    Attributes:
        info: The kernel's description.
        code: The WGSL.
        words: The length of its arguments, with their header.
        places: Each parameter's first word.
        indexed: It picks an argument word at run time.
        dynamic: It has local memory that the launch sizes.
        buffers: The pointers that it uses.
        compares: It may compare or subtract two of those.
        item_bytes: The local memory that it needs for each work-item, beyond its source's.
        max_threads: The largest block, if its source bounds that.
    """

    info: KernelInfo
    code: str
    words: int
    places: tuple[int, ...]
    indexed: bool
    dynamic: bool
    buffers: tuple[Buffer, ...]
    compares: bool
    item_bytes: int
    max_threads: int | None


@dataclass(frozen=True)
class Contents:
    """A module.

    Attributes:
        kernels: Its kernels.
        refused: For each kernel that the compiler left out, the reason.
        data: The first bytes of its buffer of tables and variables.
        size: That buffer's length, or 0.
        writable: Its kernels or its user may change that buffer.
        variables: The offset and the length of each variable, by name.
    """

    kernels: tuple[Text, ...]
    refused: Mapping[str, str]
    data: bytes
    size: int
    writable: bool
    variables: Mapping[str, tuple[int, int]]


def for_flags(flags: frozenset[str]) -> Format:
    """Return the format for a device or a target. A `double` is stored as a 64-bit integer."""
    wide = {"fp64", "int64"} if "int64" in flags else set()
    return Format(NAME, features=flags & {"fp16", "partial", *wide})


def read(code: Code) -> Contents:
    """Read a module, or raise `ModuleError`."""
    if code.kernels is None or any(info.parameters is None for info in code.kernels):
        raise ModuleError(f"{NAME} does not describe its own kernels. Load its source or a bundle.")
    try:
        notes = json.loads(code.data.decode())
        size, data = _number(notes["size"], 0, 2**63), base64.b64decode(notes["data"], None, True)
        if len(data) > size:
            raise ValueError("its first bytes are longer than its data")
        variables = {}
        for variable in code.variables:
            offset, nbytes = notes["variables"][variable.symbol or variable.name]
            variables[variable.name] = _number(offset, 0, size), _number(nbytes, 0, size - offset)
        kernels, refused, reasons = [], {}, dict(code.extra.get("refused", {}))
        for info in code.kernels:
            if (symbol := info.symbol or info.name) in reasons:
                refused[info.name] = str(reasons[symbol])
            else:
                kernels.append(_text(info, notes["kernels"][symbol], size))
        writable = _flag(notes["writable"]) or bool(variables)
        return Contents(tuple(kernels), refused, data, size, writable, variables)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise ModuleError(f"this {NAME} code is malformed: {error!r:.200}") from error


def _text(info: KernelInfo, notes: Mapping[str, Any], data_bytes: int) -> Text:
    parameters, code = info.parameters or (), notes["text"]
    str.encode(code)  # JSON can spell half of a surrogate pair
    words = _number(notes["words"], HEADER_WORDS, _MOST_WORDS)
    places = tuple(
        _number(place, HEADER_WORDS, words - _words_of(parameter))
        for place, parameter in zip(notes["places"], parameters, strict=True)
    )
    pointers: set[int | None] = {None} if data_bytes else set()
    pointers |= {i for i, each in enumerate(parameters) if each.space in ("global", "constant")}
    buffers = []
    for each in notes["buffers"]:
        position, atomic, width = each["parameter"], _flag(each["atomic"]), each["width"]
        pointers.remove(position if position is None else _number(position, 0, len(parameters)))
        if _number(width, 0, 4) not in ((1,) if atomic else (0, 1, 2, 4)):
            raise ValueError(f"a buffer of {info.name} has the width {width}")
        buffers.append(Buffer(position, _flag(each["written"]) or atomic, atomic, width))
    dynamic = bool(re.search(r"\bSHARED\b", code))
    most = _number(info.extra["max_threads"], 1, 2**32) if "max_threads" in info.extra else None
    indexed, compares = _flag(notes["indexed"]), _flag(notes["compares"])
    each = _number(notes["item_bytes"], 0, 1 << 16)
    return Text(info, code, words, places, indexed, dynamic, tuple(buffers), compares, each, most)


def _words_of(parameter: Parameter) -> int:
    if parameter.space in ("global", "constant", "local"):
        return 1
    if parameter.space != "private" or parameter.pointer or parameter.dtype is None:
        raise ValueError(f"it cannot pass the parameter {parameter.name}")
    return -(-parameter.dtype.itemsize // 4)


def _number(value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{value!r} is not from {least} to {most}")
    return value


def _flag(value: object) -> bool:
    if type(value) is not bool:
        raise ValueError(f"{value!r} is not true or false")
    return value
