"""Finds kernels by the names that users write, and applies their `signatures=`."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from anydev.errors import ArgumentError, ModuleError
from anydev.messages import suggest
from anydev.modules import formats
from anydev.plugin.code import KernelInfo, Parameter, Variable

if TYPE_CHECKING:
    from anydev.modules.declarations import Declaration

Named = TypeVar("Named", KernelInfo, Variable)

_POINTER_BYTES = 8
_C_LONG_BYTES = struct.calcsize("l")
_MOST_LISTED = 40


def check(signatures: Any) -> dict[str, str]:
    """Return the `signatures=` keyword as a dict of text."""
    if signatures is None:
        return {}
    if isinstance(signatures, Mapping) and all(
        isinstance(word, str) and "\0" not in word for pair in signatures.items() for word in pair
    ):
        return dict(signatures)
    raise ArgumentError(
        f"signatures must be a dict such as {{'scale': 'float* y, float a'}}, not {signatures!r}"
    )


def parse(
    signatures: Mapping[str, str], format: str, *, bundled: bool = False
) -> dict[str, Declaration]:
    """Parse each signature as it is meant for a language or format, or a bundle made from that."""
    if not signatures:
        return {}
    from anydev.modules import declarations

    packed = format in formats.PACKED_VECTORS
    long_bytes: int | None = _C_LONG_BYTES if format in formats.NATIVE_LONG else 8
    # A bundle of CUDA C++ is built on one system, and may be loaded on another.
    if _C_LONG_BYTES != 8 and (format in formats.FOREIGN_LONG or (bundled and packed)):
        long_bytes = None
    return {
        name: declarations.parse(text, packed_vectors=packed, long_bytes=long_bytes)
        for name, text in signatures.items()
    }


def find(items: Sequence[Named], name: str, kind: str, owner: str) -> Named:
    """Find a kernel or variable by its source name, in any spacing, or by its symbol."""
    matches = [item for item in items if item.name == name]
    matches = matches or [item for item in items if item.symbol == name != ""]
    matches = matches or [item for item in items if _squeeze(item.name) == _squeeze(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        symbols = ", ".join(item.symbol or item.name for item in matches)
        raise ModuleError(f"{owner} has several {kind}s named {name!r}; ask for one of {symbols}")
    names = [item.name for item in items]
    listed = ", ".join(names[:_MOST_LISTED]) or "none"
    if len(names) > _MOST_LISTED:
        listed += f" and {len(names) - _MOST_LISTED} more"
    template = f" To instantiate a template, compile with names=[{name!r}]."
    hint = template if "<" in name else suggest(name, names)
    raise ModuleError(f"{owner} has no {kind} {name!r}; it has {listed}.{hint}")


def apply(
    kernels: Sequence[KernelInfo] | None, declared: Mapping[str, Declaration], owner: str
) -> tuple[KernelInfo, ...]:
    """Give kernels their declared signatures. If `kernels` is None, list the declared ones."""
    if kernels is None:
        kernels = [KernelInfo(name=name, function=d.result_given) for name, d in declared.items()]
    result = list(kernels)
    for name, declaration in declared.items():
        info = find(result, name, "kernel", owner)
        result[result.index(info)] = _declare(info, declaration)
    return tuple(result)


def _declare(info: KernelInfo, declaration: Declaration) -> KernelInfo:
    declared, known = declaration.parameters, info.parameters
    if known is not None and len(known) != len(declared):
        raise ArgumentError(
            f"{info.name} takes {len(known)} parameters, but its signature declares {len(declared)}"
        )
    parameters = tuple(
        _merge(info.name, parameter, known[index] if known else None)
        for index, parameter in enumerate(declared)
    )
    if not declaration.result_given:
        return replace(info, parameters=parameters)
    returns = declaration.returns
    if returns is not None:
        if not info.function:
            raise ArgumentError(f"{info.name} is a kernel, so it cannot return {returns.type_name}")
        returns = _merge(info.name, returns, info.returns)
    return replace(info, parameters=parameters, returns=returns)


def _merge(kernel: str, declared: Parameter, known: Parameter | None) -> Parameter:
    """Check a declared parameter against what the module knows, and fill in what it left out."""
    if declared.space == "unknown":
        inherits = known and known.pointer and known.space != "unknown"
        declared = replace(declared, space=known.space if known and inherits else "global")
    if known is None:
        return declared
    if known.space == "unknown":
        actual = f"{known.size} bytes"
        agrees = known.size in (0, _size(declared))
    else:
        actual = f"{known.type_name or known.space} ({_kind(known)})"
        unsized = not known.pointer and known.dtype is None and known.space == "private"
        agrees = unsized or _kind(known) == _kind(declared)
    if not agrees:
        raise ArgumentError(
            f"the signature of {kernel} declares {declared.name} as {declared.type_name} "
            f"({_kind(declared)}), but in the module it is {actual}"
        )
    # What the compiler saw of the parameter's uses still holds.
    declared = replace(declared, cast_alignment=known.cast_alignment, channels=known.channels)
    declared = replace(declared, qualifiers=known.qualifiers)
    if known.space == "image":
        declared = replace(declared, type_name=known.type_name or declared.type_name)
    return replace(declared, const=declared.const or (known.const and known.pointer))


def _kind(parameter: Parameter) -> str:
    if parameter.space in ("image", "sampler"):
        return parameter.space
    if parameter.pointer:
        return "local pointer" if parameter.space == "local" else "pointer"
    return f"{_size(parameter)} bytes"


def _size(parameter: Parameter) -> int:
    if parameter.pointer or parameter.dtype is None:
        return _POINTER_BYTES
    return parameter.dtype.itemsize


def _squeeze(name: str) -> str:
    """Spell a C++ name one way: `&::f< unsigned  int >` is `f<unsigned int>`."""
    return re.sub(r" ?([^\w ]) ?", r"\1", " ".join(name.split())).lstrip("&:")
