"""Reading kernels' signatures from the driver."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from anydev.plugin import KernelInfo, Parameter

_SCALARS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


class Declaration(NamedTuple):
    """A parameter as the driver reports it, in plain values that a binary's header can keep."""

    name: str
    type_name: str
    space: Any
    const: bool


def declarations(kernel: Any) -> list[Declaration]:
    """Ask for a kernel's parameters. Some drivers forget all but their kind in a binary."""
    try:
        return [_query_declaration(kernel, index) for index in range(kernel.num_args)]
    except cl.Error:
        return [_guess_declaration(kernel, index) for index in range(kernel.num_args)]


def _query_declaration(kernel: Any, index: int) -> Declaration:
    asked = ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "TYPE_QUALIFIER", "ACCESS_QUALIFIER")
    name, type_name, address, qualifiers, access = (
        kernel.get_arg_info(index, getattr(cl.kernel_arg_info, what)) for what in asked
    )
    if access != cl.kernel_arg_access_qualifier.NONE:
        read_only = access == cl.kernel_arg_access_qualifier.READ_ONLY
        return Declaration(name, type_name, "image", read_only)
    space = "sampler" if type_name == "sampler_t" else _SPACES.get(address, "private")
    const = space == "constant" or bool(qualifiers & cl.kernel_arg_type_qualifier.CONST)
    return Declaration(name, type_name, space, const)


def _guess_declaration(kernel: Any, index: int) -> Declaration:
    """Tell pointers from the rest, since a number in a buffer's place would crash the driver."""
    for space, value in (("local", cl.LocalMemory(3)), ("global", None)):
        try:
            kernel.set_arg(index, value)
        except cl.Error:
            continue
        return Declaration(f"arg{index}", "void*", space, False)
    return Declaration(f"arg{index}", "", "private", False)


def describe(kernel: Any, device: Any, declared: list[Declaration]) -> KernelInfo:
    """Describe a kernel whose arguments have not been set."""
    ask = cl.kernel_work_group_info
    x, y, z = kernel.get_work_group_info(ask.COMPILE_WORK_GROUP_SIZE, device)
    shared = static_local_bytes(kernel, device)
    return KernelInfo(
        name=kernel.function_name,
        parameters=tuple(map(_parameter, declared)),
        block=(x, y, z) if x else None,
        cooperative=shared > 0 or any(each.space == "local" for each in declared),
        shared_bytes=shared,
    )


def static_local_bytes(kernel: Any, device: Any) -> int:
    """Measure a kernel's own `local` arrays. Arguments that have been set would count too."""
    nbytes: int = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    return nbytes if nbytes > 1 else 0  # NVIDIA's driver says 1 for none


def _parameter(declared: Declaration) -> Parameter:
    spelling = declared.type_name.replace("unsigned ", "u").rstrip("* ")
    parts = re.fullmatch(r"([a-z]+)(2|3|4|8|16|)", spelling)
    dtype, lanes = None, 0
    if parts and parts[1] in _SCALARS:
        lanes = int(parts[2] or 0)
        dtype = np.dtype((_SCALARS[parts[1]], (4 if lanes == 3 else lanes,) if lanes else ()))
    return Parameter(
        name=declared.name,
        dtype=dtype,
        pointer=declared.space in _SPACES.values(),
        const=declared.const,
        space=declared.space,
        type_name=declared.type_name,
        lanes=3 if lanes == 3 else 0,
        alignment=0 if dtype is None else dtype.itemsize,
    )
