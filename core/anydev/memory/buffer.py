"""Buffers: arrays in a device's memory."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from anydev.errors import ArgumentError, ReleasedError
from anydev.lifetime import Export, Lease
from anydev.memory import copies, textures, transfers
from anydev.memory.layout import Layout, Shape, as_array_type, refuse_swapped
from anydev.plugin.commands import Region

if TYPE_CHECKING:
    from anydev.context import Context
    from anydev.hardware import Device
    from anydev.stream import Stream
    from anydev.target import Target


class Buffer:
    """An array on a device. Make one with `Device.empty`, `zeros`, `upload` or `workspace`.

    Indexing gives views. Its memory returns to the pool when it and its views are dropped, or on
    `free`, or at the end of a `with` block; in every case only after the work queued on it.
    """

    # An owner has `_lease`, a view has `_root`, and a freed buffer has neither.
    __slots__ = ("__weakref__", "_export", "_layout", "_lease", "_root")

    _layout: Layout
    _lease: Lease | None
    _root: Buffer | None
    _export: Export

    def __init__(self, *args: object) -> None:
        raise ArgumentError("make a Buffer with dev.empty, dev.zeros or dev.upload")

    def _live(self) -> Lease:
        context = self._layout.context
        if context.obstacle is not None:
            context.obstacle(False)
        root = self._root
        lease = self._lease if root is None else root._lease
        if lease is None:
            what = "the buffer" if root is None else "the owner of this view"
            raise ReleasedError(f"{what} was freed. Make a new buffer.")
        return lease

    def _view(self, layout: Layout) -> Buffer:
        self._live()
        view = object.__new__(Buffer)
        view._layout, view._lease = layout, None
        view._root = self if self._root is None else self._root
        return view

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._layout.dtype

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next along each axis."""
        return self._layout.strides

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self._layout.shape)

    @property
    def nbytes(self) -> int:
        """The bytes in its elements."""
        return self._layout.nbytes

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._layout.context.device

    @property
    def scope(self) -> str:
        """The kind of memory: `global`, a texture scope, or one of the backend's own."""
        return self._layout.scope

    @property
    def image_shape(self) -> tuple[int, int] | None:
        """The height and width of the image that kernels see; None unless it is a texture."""
        return textures.image_shape(self._live().claim) if self._layout.pitch else None

    @property
    def native(self) -> Any:
        """The vendor's handle, valid while the buffer lives; None for an empty buffer."""
        layout, lease = self._layout, self._live()
        if not layout.nbytes:
            return None
        claim = lease.enter(layout.context.default_stream._queue)
        for queue, epoch in claim.ready:  # the caller's own streams cannot know to follow these
            queue.wait(epoch)
        if layout.pitch:
            return layout.context.hooks.native("image", claim.handle)
        region = Region(claim.handle, layout.offset, layout.span()[1] - layout.offset)
        return layout.context.hooks.native("memory", region)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentError("a buffer with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Buffer:
        return self._view(self._layout.index(index))

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise ArgumentError("write with buffer[index].fill(value) or anydev.copy(buffer[index], x)")

    def reshape(self, shape: Any, *more: int) -> Buffer:
        """View a contiguous buffer with another shape, in which one extent may be -1."""
        return self._view(self._layout.reshape((shape, *more) if more else shape))

    def view(self, shape: Any = None, dtype: DTypeLike | None = None) -> Buffer:
        """View the leading bytes as another shape or dtype; of a texture, the top-left corner."""
        layout = self._layout
        if shape is None and dtype is None:
            return self._view(layout)
        if dtype is not None:
            refuse_swapped(dtype)
        if not layout.pitch or (dtype is not None and as_array_type((), dtype)[1] != layout.dtype):
            return self._view(layout.view(shape, dtype))
        corner = layout.shape if shape is None else shape
        return self._view(textures.corner(layout, self._live().claim, corner))

    def numpy(self) -> NDArray[Any]:
        """Wait for the work on this buffer, and return a copy of it."""
        array = np.empty(self._layout.shape, self._layout.dtype)
        transfers.transfer(self, array, None, False)
        self._layout.context.tidy()
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a Buffer becomes a NumPy array only by a copy; see np.from_dlpack")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def fill(self, value: Any, stream: Stream | None = None) -> None:
        """Queue setting every element to a value, which must fit the dtype."""
        copies.fill(self, value, stream)

    def to(self, device: Device | Target | str, stream: Stream | None = None) -> Buffer:
        """Return a contiguous copy on a device, ready on every stream."""
        from anydev import routing

        target = routing.device(device)
        scope = self._scope_on(target)
        result = target.empty(self.shape, self.dtype, scope)
        copies.copy(result, self, stream)
        result._live().claim.publish()
        return result

    def _scope_on(self, device: Device) -> str:
        """Return the scope for a copy: this one's, if the device and the shape allow it."""
        info = device._info
        rgba = self.ndim > 2 and self.shape[-1] == 4
        kept = self._layout.pitch and rgba and "texture" in info.features
        return self.scope if kept or self.scope in info.scopes else "global"

    def free(self) -> None:
        """Give the memory back, which ends its views too. On a view, end only that view."""
        self._lease = self._root = None
        context = self._layout.context
        if context.device._pool_limit is not None:
            context.collect()

    def __enter__(self) -> Buffer:
        self._live()
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        from anydev.memory import exporting

        return exporting.capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        from anydev.memory import exporting

        return exporting.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        from anydev.memory import exporting

        return exporting.interface(self, "__cuda_array_interface__")

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        from anydev.memory import exporting

        return exporting.interface(self, "__sycl_usm_array_interface__")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.device.upload, (self.numpy(), self._scope_on(self.device))

    def __repr__(self) -> str:
        root = self if self._root is None else self._root
        state = ", freed" if root._lease is None or self._layout.context.ended else ""
        scope = "" if self.scope == "global" else f", {self.scope}"
        return (
            f"<anydev Buffer {self.dtype}{list(self.shape)} on {self.device.target}{scope}{state}>"
        )


def owner(layout: Layout, lease: Lease) -> Buffer:
    """Make the buffer that holds a lease."""
    buffer = object.__new__(Buffer)
    buffer._layout, buffer._lease, buffer._root = layout, lease, None
    return buffer


def borrow(
    context: Context, region: Region, shape: Shape, dtype: np.dtype[Any], resource: Lease
) -> Buffer:
    """Make a buffer of memory that belongs to a module."""
    lease = context.borrow(region.handle, resource)
    lease.claim.word = context.word(region.handle)
    # Kernels reach a module's variables without naming them, so all its launches count as uses.
    lease.claim.alias = resource.claim
    shape, dtype = as_array_type(shape, dtype)
    return owner(Layout(context, shape, dtype, offset=region.offset), lease)
