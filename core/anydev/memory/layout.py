"""Where a buffer's elements lie in its allocation, and how views change that."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from anydev.errors import ArgumentError, IndexingError
from anydev.modules.dtypes import extension_dtype
from anydev.runtime.context import Context

Shape = tuple[int, ...]
STAGING_BYTES = 32 << 20
"""The most memory that one step of a copy or a fill borrows."""

HASHABLE_DTYPES = (str, type, np.dtype)
"""The ways to write a dtype that can be a key."""

_MOST_AXES = 32


class Layout:
    """An array's place in an allocation. It never changes, so buffers share it.

    A texture or an image is laid out as if it were linear memory with rows `pitch` bytes apart.

    Attributes:
        offset: Bytes from the allocation's start to the element at index 0.
        pitch: The bytes in a row of the image; 0 for linear memory.
        dense: It is linear memory in C order, with no gaps.
        launchable_dtype: The dtype if the buffer can go to any kernel as it is, else None.
    """

    __slots__ = (
        "context", "dense", "dtype", "launchable_dtype", "nbytes", "offset", "pitch", "readonly",
        "scope", "shape", "strides",
    )  # fmt: skip

    def __init__(
        self,
        context: Context,
        shape: Shape,
        dtype: np.dtype[Any],
        scope: str = "global",
        strides: Shape | None = None,
        offset: int = 0,
        pitch: int = 0,
        readonly: bool = False,
    ) -> None:
        self.context = context
        self.shape = shape
        self.dtype = dtype
        self.scope = scope
        self.offset = offset
        self.pitch = pitch
        self.readonly = readonly
        self.nbytes, self.strides, dense = _measure(shape, strides, dtype.itemsize)
        self.dense = dense and not pitch
        self.launchable_dtype = dtype if self.dense and not readonly else None

    def derive(
        self, shape: Shape, strides: Shape | None, offset: int, dtype: np.dtype[Any] | None = None
    ) -> Layout:
        """Describe other elements of the same allocation."""
        dtype = self.dtype if dtype is None else dtype
        return Layout(
            self.context, shape, dtype, self.scope, strides, offset, self.pitch, self.readonly
        )

    def span(self) -> tuple[int, int]:
        """Return the offsets of the first byte and of one past the last."""
        low, high = reach(self.shape, self.strides, self.dtype.itemsize)
        return self.offset + low, self.offset + high

    def index(self, key: Any) -> Layout:
        """Apply integers, slices, `...` and None, as NumPy does."""
        if type(key) is slice and self.dense and self.nbytes and self.shape:
            length = self.shape[0]
            try:
                start, stop, step = key.indices(length)
            except (TypeError, ValueError):
                step = 0  # refused below
            if step == 1 and start < stop:  # the usual case, which leaves most of this as it is
                part = object.__new__(Layout)
                part.context, part.dtype, part.scope = self.context, self.dtype, self.scope
                part.strides, part.readonly = self.strides, self.readonly
                part.dense, part.pitch, part.launchable_dtype = True, 0, self.launchable_dtype
                part.shape = (stop - start,) + self.shape[1:]  # noqa: RUF005
                part.nbytes = self.nbytes // length * (stop - start)
                part.offset = self.offset + self.strides[0] * start
                return part
        items = key if isinstance(key, tuple) else (key,)
        lengths, steps, offset = self.shape, self.strides, self.offset
        spare, dots = len(lengths), 0
        for item in items:
            if item is Ellipsis:
                dots += 1
            elif item is not None:
                spare -= 1
        if spare < 0 or dots > 1:
            raise IndexingError(f"too many indices in {key!r} for the shape {self.shape}")
        shape: Shape = ()
        strides: Shape = ()
        axis = 0
        for item in items:
            if type(item) is slice:
                rows, stride = _slice(item, lengths[axis]), steps[axis]
                shape += (count := len(rows),)
                strides += (stride * rows.step if count > 1 else stride,)
                offset += stride * rows.start if count else 0
                axis += 1
            elif item is None:
                shape, strides = (*shape, 1), (*strides, 0)
            elif item is Ellipsis:
                shape += lengths[axis : axis + spare]
                strides += steps[axis : axis + spare]
                axis += spare
            else:
                offset += steps[axis] * _position(item, lengths[axis])
                axis += 1
        return self.derive(shape + lengths[axis:], strides + steps[axis:], offset)

    def reshape(self, shape: Any) -> Layout:
        """Give the same elements another shape, in which one extent may be -1."""
        self._need_dense("reshaped")
        extents, size = as_shape(shape, unknown=True), prod(self.shape)
        known = prod(n for n in extents if n != -1)
        if extents.count(-1) == 1 and known:
            extents = tuple(size // known if n == -1 else n for n in extents)
        if -1 in extents or prod(extents) != size:
            raise ArgumentError(f"cannot reshape {self.shape}, of {size} elements, to {shape}")
        return self.derive(extents, None, self.offset)

    def view(self, shape: Any, dtype: DTypeLike | None) -> Layout:
        """Read the leading bytes as another shape or dtype."""
        self._need_dense("viewed with another shape or dtype")
        lanes, element = as_array_type((), self.dtype if dtype is None else dtype)
        if shape is not None:
            view = self.derive(as_shape(shape) + lanes, None, self.offset, element)
            if view.nbytes > self.nbytes:
                raise ArgumentError(
                    f"a view of shape {view.shape} and dtype {element} needs {view.nbytes} bytes, "
                    f"but the buffer has {self.nbytes}"
                )
            return view
        itemsize = prod(lanes) * element.itemsize
        if itemsize == self.dtype.itemsize:
            return self.derive(self.shape + lanes, None, self.offset, element)
        last = prod(self.shape[-1:]) * self.dtype.itemsize
        if last % itemsize:
            raise ArgumentError(
                f"cannot view {self.dtype} of shape {self.shape} as {element}: the last axis has "
                f"{last} bytes, which is not a multiple of {itemsize}"
            )
        return self.derive((*self.shape[:-1], last // itemsize, *lanes), None, self.offset, element)

    def strided_view(self, shape: Any, dtype: DTypeLike | None, strides: Any) -> Layout:
        """Read the leading bytes as elements that lie some bytes apart along each axis."""
        self._need_dense("viewed with other strides")
        if shape is None:
            raise ArgumentError("a view with strides needs a shape")
        lanes, element = as_array_type((), self.dtype if dtype is None else dtype)
        extents = as_shape(shape)
        steps = _as_strides(strides, len(extents), element.itemsize)
        view = self.derive(
            extents + lanes, steps + c_strides(lanes, element.itemsize), self.offset, element
        )
        if view.nbytes and not _is_nested(view.shape, view.strides, element.itemsize):
            raise ArgumentError(
                f"with the strides {steps}, the axes of a view of shape {extents} overlap or "
                "interleave. Each stride must step over all that the smaller ones span."
            )
        if (needed := view.span()[1] - self.offset) > self.nbytes:
            raise ArgumentError(
                f"a view of shape {extents}, dtype {element} and strides {steps} needs {needed} "
                f"bytes, but the buffer has {self.nbytes}"
            )
        return view

    def _need_dense(self, verb: str) -> None:
        if not self.dense:
            kind = "a texture or an image" if self.pitch else "a strided view"
            raise ArgumentError(f"{kind} cannot be {verb}. Copy it to a new buffer first.")


@lru_cache(maxsize=1024)
def _measure(shape: Shape, strides: Shape | None, itemsize: int) -> tuple[int, Shape, bool]:
    """Return an array's bytes, its strides, and whether it is in C order with no gaps."""
    nbytes, packed = prod(shape) * itemsize, c_strides(shape, itemsize)
    if strides is None or strides == packed:
        return nbytes, packed, True
    dense = all(n == 1 or a == b for n, a, b in zip(shape, strides, packed, strict=True))
    return nbytes, strides, dense or not nbytes


def _as_strides(strides: Any, axes: int, itemsize: int) -> Shape:
    """Check a user's strides."""
    try:
        steps = tuple(map(operator.index, strides if np.iterable(strides) else (strides,)))
    except TypeError:
        raise ArgumentError(f"strides are an integer or a tuple of them, not {strides!r}") from None
    if len(steps) != axes:
        raise ArgumentError(f"the shape has {axes} axes, but there are {len(steps)} strides")
    if any(not 0 <= step < 1 << 63 or step % itemsize for step in steps):
        raise ArgumentError(
            f"strides are multiples of the item size, {itemsize}, from 0 to 2**63, unlike {steps}"
        )
    return steps


def _is_nested(shape: Shape, strides: Shape, itemsize: int) -> bool:
    """Tell whether each axis steps over all that the faster ones span, so no bytes are shared."""
    spanned = itemsize
    for stride, extent in sorted(zip(strides, shape, strict=True)):
        if extent > 1 and stride < spanned:
            return False
        spanned += (extent - 1) * stride
    return True


def _slice(item: slice, length: int) -> range:
    try:
        return range(length)[item]
    except (TypeError, ValueError) as error:
        raise IndexingError(f"bad slice {item!r}: {error}") from None


def _position(item: Any, length: int) -> int:
    if type(item) is int and 0 <= item < length:
        return item
    try:
        position = operator.index(None if isinstance(item, bool) else item)  # type: ignore[arg-type]
    except TypeError:
        raise IndexingError(
            f"a buffer's index is integers, slices, ... and None, not {type(item).__name__}"
        ) from None
    if not -length <= position < length:
        raise IndexingError(f"the index {position} is outside an axis of length {length}")
    return position % length


def c_strides(shape: Shape, unit: int) -> Shape:
    """Return the strides of C order, for a last axis whose stride is `unit`."""
    strides = []
    for extent in reversed(shape):
        strides.append(unit)
        unit *= extent or 1
    return tuple(reversed(strides))


def reach(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    """Return how far an array's bytes extend below and above its element at index 0."""
    if 0 in shape:
        return 0, 0
    steps = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    return sum(s for s in steps if s < 0), sum(s for s in steps if s > 0) + itemsize


def is_exact_shape(shape: Any) -> bool:
    """Tell whether a shape is all integers, and so can be a key. Otherwise 8.0 would find 8."""
    if type(shape) is not tuple:
        return type(shape) is int
    for extent in shape:  # a generator would cost more than the look-up
        if type(extent) is not int and not isinstance(extent, np.integer):
            return False
    return True


def as_shape(shape: Any, unknown: bool = False) -> Shape:
    """Check a user's shape."""
    try:
        extents = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    except TypeError:
        raise ArgumentError(f"a shape is an integer or a tuple of them, not {shape!r}") from None
    if min(extents, default=0) < -unknown or len(extents) > _MOST_AXES:
        raise ArgumentError(f"a shape has at most {_MOST_AXES} extents from 0 up, unlike {shape!r}")
    if 0 in extents and prod(filter(None, extents)) >> 56:  # no allocation will refuse it
        raise ArgumentError(f"the shape {shape!r} is empty, but too large for NumPy to describe")
    return extents


def as_array_type(shape: Any, dtype: DTypeLike) -> tuple[Shape, np.dtype[Any]]:
    """Check a user's shape and dtype. The dtype becomes native, and its own axes join the shape."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        dtype = extension_dtype(dtype, ArgumentError)
    try:
        if dtype is None:
            raise TypeError("NumPy would take it for float64")
        found = np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{dtype!r} is not a dtype: {error}") from None
    if found.hasobject or not found.itemsize:
        raise ArgumentError(
            f"a device cannot hold the dtype {found}: it needs numbers or structs of a fixed size"
        )
    return as_shape(shape) + found.shape, in_native_order(found.base)


def in_native_order(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a dtype in this machine's byte order."""
    if dtype.isnative and dtype.names is None:
        return dtype
    swapped = dtype.newbyteorder("=")
    return dtype if swapped == dtype else swapped


def refuse_swapped(dtype: DTypeLike) -> None:
    """Refuse a dtype in the other byte order, for a view of memory that cannot be converted."""
    element = as_array_type((), dtype)[1]
    if element != np.dtype(dtype).base:
        raise ArgumentError(
            f"a device reads bytes in this machine's order, so not as {np.dtype(dtype)}. Upload a "
            "NumPy array of that dtype, which converts it."
        )


def pieces(shape: Shape, itemsize: int, limit: int) -> Iterator[tuple[Any, ...]]:
    """Yield indices that cut an array into parts of at most `limit` bytes, or single elements."""
    if not shape or prod(shape) * itemsize <= limit:
        yield (...,)
    elif rows := limit // (prod(shape[1:]) * itemsize):
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        for row in range(shape[0]):
            yield from ((row, *rest) for rest in pieces(shape[1:], itemsize, limit))
