"""Turns an entry point's bindings into a kernel's parameters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from anydev.plugin import KernelInfo, Parameter
from anydev_wgpu.formats.model import Binding, Entry, Member, Type, padded, round_up


def describe(entry: Entry) -> KernelInfo:
    """Describe an entry point as a kernel.

    A storage buffer is a pointer. A uniform is a value, or one for each member of its struct.
    """
    parameters: dict[str, Parameter] = {}
    for binding in entry.bindings:
        for parameter in _parameters(binding):
            name = parameter.name
            while name in parameters:  # members of two structs may share a name
                name = f"{binding.name}_{name}"
            parameters[name] = replace(parameter, name=name)
    x, y, z = entry.block
    return KernelInfo(
        name=entry.name,
        parameters=tuple(parameters.values()),
        block=None if entry.block_is_open else (int(x), int(y), int(z)),
        cooperative=entry.cooperative,
        shared_bytes=entry.shared_bytes,
    )


def values_in(binding: Binding) -> tuple[Member, ...]:
    """List the arguments that fill a uniform or an immediate."""
    return binding.type.members or (Member(binding.name, binding.type, 0),)


def _parameters(binding: Binding) -> Iterator[Parameter]:
    if binding.kind in ("uniform", "immediate"):
        for member in values_in(binding):
            yield _parameter(member.name, member.type)
        return
    name, whole = binding.name, binding.type
    # GLSL and SPIR-V wrap every array in a block, and WGSL may.
    if len(whole.members) == 1 and whole.members[0].offset == 0:
        name, whole = whole.members[0].name, whole.members[0].type
    pointee = _parameter(name, whole.element or whole, whole.stride)
    yield replace(
        pointee,
        pointer=True,
        space="global",
        const=binding.kind == "read-only-storage",
        type_name=whole.name,
    )


def _parameter(name: str, kind: Type, stride: int = 0) -> Parameter:
    stride = stride or round_up(kind.size, kind.alignment)
    dtype = None if kind.dtype is None else padded(kind, stride)
    spare = dtype is not None and dtype.ndim == 1 and stride > kind.size
    lanes = (kind.lanes or 1) if spare else 0
    return Parameter(
        name=name, dtype=dtype, type_name=kind.name, lanes=lanes, alignment=kind.alignment
    )
