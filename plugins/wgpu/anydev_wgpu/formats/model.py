"""A shader's entry points, bindings and types, in the same form for every language."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from anydev_wgpu.formats import limits
from anydev_wgpu.formats.limits import UnreadableError

Kind = Literal["storage", "read-only-storage", "uniform", "immediate"]

OFFSET_ALIGNMENT = 256
"""The most that WebGPU lets a device ask of a binding's offset."""


@dataclass(frozen=True)
class Member:
    """A field of a struct."""

    name: str
    type: Type
    offset: int


@dataclass(frozen=True)
class Type:
    """A type and its layout. An array that takes its buffer's length counts as one element."""

    name: str
    size: int
    alignment: int
    dtype: np.dtype[Any] | None  # None if the size depends on the buffer
    lanes: int = 0  # of a vector
    element: Type | None = None  # of an array
    column: Type | None = None  # of a matrix
    stride: int = 0
    members: tuple[Member, ...] = ()
    fields: int = 1  # counts itself and every type nested in it
    depth: int = 1

    def __post_init__(self) -> None:
        limits.spend(10)
        limits.check(self.fields, limits.FIELDS, "fields in a type, with those of its members")
        limits.check(self.depth, limits.DEPTH, "nested types")


@dataclass(frozen=True)
class Binding:
    """A buffer that a shader declares. Immediates (push constants) have no group or number."""

    name: str
    kind: Kind
    type: Type
    group: int = 0
    number: int = 0


@dataclass(frozen=True)
class Entry:
    """A compute entry point. A name in `block` is that of an override that each launch sets."""

    name: str
    bindings: tuple[Binding, ...]
    block: tuple[int | str, ...]
    cooperative: bool
    shared_bytes: int | None

    @property
    def block_is_open(self) -> bool:
        """Whether each launch chooses some side of its block."""
        return any(isinstance(side, str) for side in self.block)


@dataclass(frozen=True)
class Shader:
    """Code as wgpu takes it. `inserted` holds the numbers of lines that the user did not write.

    `ignored` has a warning for each define or directive that has no effect. Code that is
    `generated` comes from a compiler, and needs fewer of wgpu's checks at run time.
    """

    code: str | bytes
    entries: tuple[Entry, ...] = ()
    constants: Mapping[str, float] = field(default_factory=dict)
    inserted: range = range(0)
    ignored: tuple[str, ...] = ()
    generated: bool = False


def round_up(size: int, multiple: int) -> int:
    """Return the least multiple of `multiple` that is at least `size`."""
    return -(-size // multiple) * multiple


def check_private(types: Iterable[Type]) -> None:
    """Refuse a work-item's variables if no GPU has room for them. A CPU's stack would overflow."""
    nbytes = sum(kind.size for kind in types)
    limits.check(nbytes, limits.PRIVATE_BYTES, "bytes in a work-item's private and local variables")


def in_order(bindings: Iterable[Binding]) -> tuple[Binding, ...]:
    """Sort bindings as parameters: by group and number, with immediates last."""
    return tuple(sorted(bindings, key=lambda b: (b.kind == "immediate", b.group, b.number)))


def scalar(name: str, code: str) -> Type:
    """Make the type of a number, given NumPy's code for it."""
    dtype = np.dtype(code)
    return Type(name, dtype.itemsize, dtype.itemsize, dtype)


def vector(name: str, component: Type, lanes: int) -> Type:
    """Make a vector. One of three is aligned as one of four."""
    dtype = np.dtype((component.dtype, (lanes,)))
    return Type(name, dtype.itemsize, component.size * (4 if lanes == 3 else lanes), dtype, lanes)


def array(name: str, element: Type, count: int | None, stride: int = 0, alignment: int = 0) -> Type:
    """Make an array, of its buffer's length if `count` is None."""
    alignment = max(alignment, element.alignment)
    stride = stride or round_up(element.size, alignment)
    size, fields, depth = stride * (count or 1), element.fields + 1, element.depth + 1
    limits.check(size, limits.TYPE_BYTES, "bytes in a type")
    dtype = None if count is None else np.dtype((padded(element, stride), (count,)))
    return Type(
        name, size, alignment, dtype, element=element, stride=stride, fields=fields, depth=depth
    )


def matrix(name: str, column: Type, columns: int, stride: int = 0, alignment: int = 0) -> Type:
    """Make a matrix: laid out as an array of columns, but passed as one value."""
    whole = array(name, column, columns, stride, alignment)
    return Type(name, whole.size, whole.alignment, whole.dtype, column=column, stride=whole.stride)


def struct(name: str, members: Sequence[Member], alignment: int = 1, end: int = 0) -> Type:
    """Make a struct of members whose offsets are known."""
    alignment = max(alignment, *(member.type.alignment for member in members))
    size = round_up(max(end, *(m.offset + m.type.size for m in members)), alignment)
    fields = 1 + sum(member.type.fields for member in members)
    depth = 1 + max(member.type.depth for member in members)
    limits.check(size, limits.TYPE_BYTES, "bytes in a type")
    dtype = None
    if all(member.type.dtype is not None for member in members):
        names, formats, offsets = zip(
            *((m.name, m.type.dtype, m.offset) for m in members), strict=True
        )
        dtype = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    return Type(name, size, alignment, dtype, members=tuple(members), fields=fields, depth=depth)


def padded(element: Type, stride: int) -> np.dtype[Any]:
    """Return the dtype of an array's element together with the gap that follows it."""
    dtype = element.dtype
    if dtype is None:
        raise UnreadableError(f"an array cannot hold {element.name}, which has no fixed size")
    if stride == dtype.itemsize:
        return dtype
    if dtype.names is None and dtype.ndim <= 1:
        return np.dtype((dtype.base, (stride // dtype.base.itemsize,)))
    return np.dtype({"names": ["value"], "formats": [dtype], "itemsize": stride})
