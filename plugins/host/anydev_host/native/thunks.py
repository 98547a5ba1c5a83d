"""Writes `void thunk(void **args, void *result, void *function)`, in LLVM IR or in C."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from anydev.plugin import Parameter, UnsupportedError
from anydev_host.native import ir

# The attributes that change how a value travels, and so must be repeated at the call.
_ABI = re.compile(r"zeroext|signext|inreg|nest|(byval|sret|alignstack)\(.*|align|\d+")
_C_TYPES = {
    "b1": "bool", "i1": "signed char", "i2": "short", "i4": "int", "i8": "long",
    "u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned", "u8": "unsigned long",
    "f2": "_Float16", "f4": "float", "f8": "double", "f16": "long double",
    "c8": "_Complex float", "c16": "_Complex double", "c32": "_Complex long double",
}  # fmt: skip


@dataclass(frozen=True)
class Place:
    """Where the value of one IR parameter comes from.

    Attributes:
        argument: Its index in `args`; None for the memory that takes the result.
        offset: Where it lies in that argument, which the ABI may have cut in two.
        by_address: The function takes the argument's address.
    """

    argument: int | None
    offset: int = 0
    by_address: bool = False


def in_ir(name: str, function: ir.Function, places: Sequence[Place]) -> str:
    """Write a thunk for a function of the same module."""
    lines, values = [], []
    for index, (parameter, place) in enumerate(zip(function.parameters, places, strict=True)):
        value = "%result"
        if place.argument is not None:
            value = f"%start{index}"
            lines += [
                f"%slot{index} = getelementptr ptr, ptr %args, i64 {place.argument}",
                f"{value} = load ptr, ptr %slot{index}",
            ]
            if not place.by_address:
                value = f"%value{index}"
                lines += [
                    f"%at{index} = getelementptr i8, ptr %start{index}, i64 {place.offset}",
                    f"{value} = load {parameter.type}, ptr %at{index}, align 1",
                ]
        values.append(f"{parameter.type} {_abi(parameter)} {value}")
    result = function.result
    call = (
        f"call {function.convention} {_abi(result)} {result.type} "
        f"@{function.reference}({', '.join(values)}) noinline"
    )
    if result.type == "void":
        lines.append(call)
    elif result.type == "i1":
        lines += [f"%bit = {call}", "%byte = zext i1 %bit to i8", "store i8 %byte, ptr %result"]
    else:
        lines += [f"%returned = {call}", f"store {result.type} %returned, ptr %result, align 1"]
    body = "".join(f"  {line}\n" for line in lines)
    return (
        f"define void @{name}(ptr %args, ptr %result, ptr %self) uwtable {{\n{body}  ret void\n}}\n"
    )


def _abi(value: ir.Value) -> str:
    return " ".join(filter(_ABI.fullmatch, value.attributes))


def in_c(parameters: Sequence[Parameter], returns: Parameter | None) -> str:
    """Write a thunk for any function of this signature. It holds none of the user's text."""
    types = [_c_parameter(parameter) for parameter in parameters]
    result = "void" if returns is None else _c_parameter(returns)
    typedefs = "".join(f"typedef {type_} T{index};\n" for index, type_ in enumerate(types))
    prototype = ", ".join(f"T{index}" for index in range(len(types)))
    values = ", ".join(f"*(T{index} *)args[{index}]" for index in range(len(types)))
    store = "" if returns is None else "*(R *)result = "
    return (
        f"{typedefs}typedef {result} R;\n"
        '__attribute__((visibility("default")))\n'
        f"void thunk(void **args, void *result, R (*function)({prototype})) "
        f"{{ {store}function({values}); }}\n"
    )


def _c_parameter(parameter: Parameter) -> str:
    if parameter.pointer or parameter.dtype is None:
        return "void *"
    dtype = parameter.dtype
    if dtype.shape:
        return f"{_c_type(dtype.base)} __attribute__((vector_size({dtype.itemsize})))"
    return _c_type(dtype, parameter.alignment or 1)


def _c_type(dtype: np.dtype[Any], alignment: int = 1) -> str:
    if dtype.fields is None:
        code = f"{dtype.kind}{dtype.itemsize}"
        if dtype.name == "bfloat16":
            return "__bf16"
        if code not in _C_TYPES:
            raise UnsupportedError(f"C has no type for {dtype}, so it cannot be passed by value")
        return _C_TYPES[code]
    members = []
    for index, (field, offset, *_) in enumerate(dtype.fields.values()):
        # A vector is aligned beyond its elements; its offset and the struct's alignment show that.
        align = min(offset & -offset or alignment, alignment)
        extents = "".join(f"[{extent}]" for extent in field.shape)
        members.append(
            f"{_c_type(field.base)} m{index}{extents} __attribute__((aligned({align})));"
        )
    return f"struct {{ {' '.join(members)} }}"
