"""Writes the C of a thunk, for a function of a binary whose signature the user gave."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from anydev.plugin import Parameter, UnsupportedError

_C_TYPES = {
    "b1": "bool", "i1": "signed char", "i2": "short", "i4": "int", "i8": "long long",
    "u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned", "u8": "unsigned long long",
    "f2": "_Float16", "f4": "float", "f8": "double", "f16": "long double",
    "c8": "_Complex float", "c16": "_Complex double", "c32": "_Complex long double",
}  # fmt: skip


def write_thunk(parameters: Sequence[Parameter], returns: Parameter | None) -> str:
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
        return _c_vector(dtype.base, dtype.itemsize)
    return _c_type(dtype, parameter.alignment or 1, parameter.vectors)


def _c_vector(element: np.dtype[Any], size: int) -> str:
    return f"{_c_type(element)} __attribute__((vector_size({size})))"


def _c_type(dtype: np.dtype[Any], alignment: int = 1, vectors: Sequence[int] = ()) -> str:
    if dtype.fields is None:
        code = f"{dtype.kind}{dtype.itemsize}"
        if dtype.name == "bfloat16":
            return "__bf16"
        if code not in _C_TYPES:
            raise UnsupportedError(f"C has no type for {dtype}, so it cannot be passed by value")
        return _C_TYPES[code]
    members = []
    for index, (field, offset, *_) in enumerate(dtype.fields.values()):
        if offset in vectors and field.base.fields is None:
            shape, lanes = field.shape[:-1], field.shape[-1]
            align = lanes * field.base.itemsize
            type_ = _c_vector(field.base, align)
        else:
            # A member may be aligned beyond its type. Its offset and the struct's alignment tell.
            shape, align = field.shape, min(offset & -offset or alignment, alignment)
            type_ = _c_type(field.base, 1, [at - offset for at in vectors])
        extents = "".join(f"[{extent}]" for extent in shape)
        members.append(f"{type_} m{index}{extents} __attribute__((aligned({align})));")
    return f"struct {{ {' '.join(members)} }}"
