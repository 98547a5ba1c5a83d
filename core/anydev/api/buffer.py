"""Buffers: arrays in a device's memory."""

from __future__ import annotations

from math import prod
from typing import Any, NoReturn, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

import anydev
from anydev.api.opening import Opening
from anydev.api.stream import StreamArgument, checked, is_current, resolve
from anydev.errors import ArgumentError, ReleasedError, UnsupportedError
from anydev.memory import copying, images, packing, pixels, transfers
from anydev.memory.exchange import current, dlpack, exporting, importing
from anydev.memory.layout import Layout, Shape, as_array_type, in_native_order, refuse_swapped
from anydev.memory.view import View
from anydev.names import publish
from anydev.plugin.commands import Region
from anydev.runtime import guests
from anydev.runtime.lifetime import Lease
from anydev.runtime.submission import Work
from anydev.runtime.tracker import Export
from anydev.targets.syntax import Target


class Buffer:
    """An array on a device. Make one with `Device.empty`, `zeros`, `upload` or `workspace`.

    It has a shape and a NumPy dtype, but no arithmetic. Indexing gives views. Write to it with a
    kernel, `fill` or `anydev.copy`, and read it with `numpy`. It pickles as its device and values.

    Its memory returns to the pool when it and its views are dropped, on `free`, or at the end of a
    `with` block; in every case only after the work queued on it. Using it after `free`, or after
    its device's `release`, raises `ReleasedError`.
    """

    # An owner has `_lease`, a view has `_root`, and a freed buffer has neither.
    __slots__ = ("__weakref__", "_export", "_layout", "_lease", "_root")

    _layout: Layout
    _lease: Lease | None
    _root: Buffer | None
    _export: Export

    def __init__(self, *args: object) -> None:
        """Raise `ArgumentError`: a buffer comes from a device, as with `Device.empty`."""
        raise ArgumentError("make a Buffer with dev.empty, dev.zeros or dev.upload")

    def _live(self) -> View:
        """Unwrap the buffer, or raise if it was freed or its device was released."""
        guard = self._layout.context.guard
        if guard.raise_if_closed is not None:
            guard.raise_if_closed(False)
        root = self._root
        lease = self._lease if root is None else root._lease
        if lease is None:
            what = "the buffer" if root is None else "the owner of this view"
            raise ReleasedError(f"{what} was freed. Make a new buffer.")
        return View(self._layout, lease)

    @property
    def _context(self) -> Opening:
        return cast(Opening, self._layout.context)

    def _view(self, layout: Layout) -> Buffer:
        root = self if self._root is None else self._root
        if root._lease is None or layout.context.guard.raise_if_closed is not None:
            self._live()
        view = object.__new__(Buffer)
        view._layout, view._lease, view._root = layout, None, root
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
        """The size of its elements together, in bytes."""
        return self._layout.nbytes

    @property
    def device(self) -> anydev.Device:
        """The device that holds it."""
        return self._context.device

    @property
    def scope(self) -> str:
        """The kind of memory: `global`, a texture or image scope, or one of the backend's own."""
        return self._layout.scope

    @property
    def image_shape(self) -> Shape | None:
        """The shape of the whole image that kernels see, without channels; None for linear memory.

        For a texture, it is the height and the width.

        Raises:
            ReleasedError: The texture or image was freed.
        """
        return pixels.shape(self._live()) if self._layout.pitch else None

    @property
    def native(self) -> Any:
        """The vendor's handle, such as an address or a PyOpenCL `Buffer`; None with no elements.

        It is valid while the buffer lives.

        Raises:
            UnsupportedError: The backend has no handle for this view, as OpenCL has none for one
                that starts at an offset which its driver does not allow.
            ReleasedError: The buffer was freed.
        """
        layout, lease = self._layout, self._live().lease
        if not layout.nbytes:
            return None
        resource = lease.prepare_for(layout.context.default_queue)
        for queue, epoch in resource.ready:  # the caller's own streams cannot know to follow these
            queue.wait(epoch)
        if layout.pitch:
            return layout.context.hooks.native("image", resource.handle)
        if layout.context.sanitizes:
            layout.context.mark_shared(resource)
        region = Region(resource.handle, layout.offset, layout.span()[1] - layout.offset)
        return layout.context.hooks.native("memory", region)

    def __len__(self) -> int:
        """Return the length of the first axis.

        Returns:
            `shape[0]`.

        Raises:
            ArgumentError: The buffer has no axes.
        """
        if not self.shape:
            raise ArgumentError("a buffer with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        """Return True, whatever the buffer's length and contents."""
        return True

    def __getitem__(self, index: Any) -> Buffer:
        """Return a view of part of the buffer, as NumPy's basic indexing does.

        Copies and fills take any view, but a kernel needs a contiguous one.

        Args:
            index: An integer, a slice, `...` or None, or a tuple of them.

        Returns:
            A buffer over the same memory. Even a single element is a buffer, with no axes.

        Raises:
            ArgumentError: The index is out of range or of another kind, such as a list or a mask.
                The error is also an `IndexError`.
            ReleasedError: The buffer was freed.

        Examples:
            >>> grid = anydev.device().zeros((2, 3), "int32")
            >>> grid[:, 1].fill(9)
            >>> grid.numpy().tolist()
            [[0, 9, 0], [0, 9, 0]]
        """
        return self._view(self._layout.index(index))

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        """Raise `ArgumentError`: write with `buffer[index].fill` or `anydev.copy` instead."""
        raise ArgumentError("write with buffer[index].fill(value) or anydev.copy(buffer[index], x)")

    def reshape(self, shape: Any, *more: int) -> Buffer:
        """Return a view of the same elements with another shape.

        Args:
            shape: The new shape, or its first length. One length may be -1, for what is left.
            *more: The other lengths, as in `reshape(2, 3)`.

        Returns:
            A buffer over the same memory.

        Raises:
            ArgumentError: The number of elements differs, or the buffer is a texture, is an image
                or is not contiguous.
            ReleasedError: The buffer was freed.
        """
        return self._view(self._layout.reshape((shape, *more) if more else shape))

    def view(
        self, shape: Any = None, dtype: DTypeLike | None = None, *, strides: Any = None
    ) -> Buffer:
        """Return a view of the leading bytes as another shape or dtype.

        Of a texture or an image, it is a view of the top-left corner, and the dtype cannot change.

        Args:
            shape: The view's shape, which may cover less than the buffer. Default: the buffer's,
                with the last axis scaled to the new dtype.
            dtype: What to read the bytes as. They are not converted. Default: the buffer's.
            strides: The bytes from one element to the next along each axis of `shape`, for linear
                memory. They are multiples of the item size, and each steps over all that the
                smaller ones span. The last element may end where the buffer does. Default: C order.

        Returns:
            A buffer over the same memory.

        Raises:
            ArgumentError: The view does not fit, the new dtype does not divide the last axis, the
                buffer is not contiguous, or the strides are not allowed or come without a shape.
            ReleasedError: The buffer was freed.

        Examples:
            >>> line = anydev.device().upload(np.arange(7, dtype="int32"))
            >>> line.view((2, 2), strides=(20, 4)).numpy().tolist()
            [[0, 1], [5, 6]]
        """
        layout = self._layout
        if dtype is not None:
            refuse_swapped(dtype)
        if strides is not None:
            return self._view(layout.strided_view(shape, dtype, strides))
        if shape is None and dtype is None:
            return self._view(layout)
        if not layout.pitch or (dtype is not None and as_array_type((), dtype)[1] != layout.dtype):
            return self._view(layout.view(shape, dtype))
        corner = layout.shape if shape is None else shape
        return self._view(pixels.corner(self._live(), corner))

    def numpy(self) -> NDArray[Any]:
        """Wait for the work on this buffer, on every stream, and copy it to the host.

        Returns:
            A new array with the buffer's shape and dtype.

        Raises:
            LaunchError: Queued work failed.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The buffer was freed.
        """
        return transfers.to_array(self._live())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Copy the buffer to the host for `np.asarray(buffer)`, as `numpy` does.

        Args:
            dtype: What to convert the values to. Default: the buffer's dtype.
            copy: True or None, since the result is always a copy.

        Returns:
            A new array.

        Raises:
            ArgumentError: `copy` is False. `np.from_dlpack` shares memory, where that is possible.
            ReleasedError: The buffer was freed.
        """
        if copy is False:
            raise ArgumentError("a Buffer becomes a NumPy array only by a copy; see np.from_dlpack")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def fill(self, value: Any, stream: StreamArgument = None) -> None:
        """Set every element to one value. The work is queued, and the call does not wait for it.

        Args:
            value: A number that fits the dtype, or a tuple or a NumPy value for a struct; or
                a `bytes` object of the item size, which is written as it is.
            stream: The stream to queue it on. Default: the device's default stream.

        Raises:
            ArgumentError: The value does not fit, the buffer is read-only, or the stream is
                another device's.
            ReleasedError: The buffer was freed.
        """
        layout = self._layout
        planner = layout.context.planner  # type: ignore[attr-defined]
        if (planner.fills.get(layout.dtype) or planner.fill(layout.dtype))(stream, self, value):
            return
        if layout.readonly:
            raise ArgumentError("cannot fill a read-only buffer")
        try:
            element = packing.pack(value, layout.dtype)
        except ValueError as error:
            raise ArgumentError(f"cannot fill a {layout.dtype} buffer: {error}") from None
        with Work(layout.context, resolve(layout.context, stream)) as work:
            copying.fill(work, self._live(), element)

    def to(self, device: anydev.Device | Target | str, stream: StreamArgument = None) -> Buffer:
        """Copy the buffer to a new, contiguous one on any device, its own included.

        Args:
            device: The device, or a target that picks it.
            stream: The stream for the copy, of either device.

        Returns:
            The copy, ready for work on any stream. It has this buffer's scope if the device and
            the shape allow that, and else `global`.

        Raises:
            TargetError: The target matches no device.
            OutOfMemoryError: The copy does not fit.
            ArgumentError: The stream belongs to neither device.
            ReleasedError: The buffer was freed.
        """
        target = anydev.device(device)
        scope = self._scope_on(target)
        result = target.empty(self.shape, self.dtype, scope)
        copy(result, self, stream)
        result._live().lease.resource.order_all_streams_after()
        return result

    def _scope_on(self, device: anydev.Device) -> str:
        """Return the scope for a copy: this one's, if the device and the shape allow it."""
        info = device._adapter.info
        if not self._layout.pitch:
            kept = self.scope in info.scopes
        elif self.scope in images.SCOPES:
            kept = images.offered_by(device._adapter) and images.keeps_scope(self._live())
        else:
            kept = self.ndim > 2 and self.shape[-1] == 4 and "texture" in info.features
        return self.scope if kept else "global"

    def free(self) -> None:
        """Give the memory back to the pool, once the work queued on it has ended.

        The call does not wait. The buffer and its views then raise `ReleasedError`, but graphs and
        bound launches that hold it still work. On a view, it ends only that view. A second call
        does nothing.
        """
        self._lease = self._root = None
        context = self._layout.context
        if context.accounts.limit is not None:
            context.tracker.collect()

    def __enter__(self) -> Buffer:
        """Start a `with` block that frees the buffer at its end.

        Returns:
            The buffer itself.

        Raises:
            ReleasedError: The buffer was freed.
        """
        self._live()
        return self

    def __exit__(self, *exception: object) -> None:
        """Free the buffer."""
        self.free()

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Share the memory through DLPack. Another library's `from_dlpack(buffer)` calls this.

        The memory lives until that library lets go of it, even past `free` and `Device.release`.

        Args:
            stream: The consumer's stream, which is made to wait for the work on the buffer. None
                is its default stream, and -1 skips the wait. On the CPU, the caller waits.
            max_version: The newest version of DLPack that the consumer reads.
            dl_device: The DLPack device to share it on: the buffer's own, which is the default,
                or the CPU, which gets a copy.
            copy: True always copies, False never does, and None copies only if it must.

        Returns:
            A DLPack capsule.

        Raises:
            ArgumentError: DLPack cannot share a texture, this dtype or this backend's memory, or
                cannot put it on `dl_device`. The error is also a `BufferError`.
            UnsupportedError: This thread is capturing a graph.
            ReleasedError: The buffer was freed.
        """
        if exporting.needs_download(self._layout, dl_device, copy):
            return exporting.capsule(self.numpy(), self.dtype, dlpack.CPU, max_version)
        source = self.to(self.device) if copy else self
        return exporting.share(source._live(), stream, max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        """Tell a DLPack consumer where the memory is.

        Returns:
            DLPack's number for the kind of device, and the device's index.

        Raises:
            ArgumentError: DLPack cannot share a texture or this backend's memory. The error is
                also a `BufferError`.
        """
        return exporting.dlpack_device(self._layout)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """The CUDA array interface, through which CuPy, Numba and PyTorch share the memory.

        Reading it waits for the work on the buffer.

        Raises:
            AttributeError: The buffer is a texture, or its backend lacks this interface.
        """
        return self._interface("__cuda_array_interface__")

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        """The SYCL USM array interface, through which dpctl shares the memory.

        Reading it waits for the work on the buffer.

        Raises:
            AttributeError: The buffer is a texture, or its backend lacks this interface.
        """
        return self._interface("__sycl_usm_array_interface__")

    def _interface(self, protocol: str) -> dict[str, Any]:
        offers = self._context.info.pointers and self._context.plugin.has("export_array")
        found = offers and not self._layout.pitch and exporting.interface(self._live(), protocol)
        if not found:
            raise AttributeError(f"a {self.scope} buffer on {self.device.target} has no {protocol}")
        interface, self._export = found  # consumers hold the buffer itself
        return interface

    def __reduce__(self) -> tuple[Any, ...]:
        return self.device.upload, (self.numpy(), self._scope_on(self.device))

    def __repr__(self) -> str:
        root = self if self._root is None else self._root
        state = ", freed" if root._lease is None or self._context.guard.closed else ""
        scope = "" if self.scope == "global" else f", {self.scope}"
        return (
            f"<anydev Buffer {self.dtype}{list(self.shape)} on {self.device.target}{scope}{state}>"
        )


def owner(view: View) -> Buffer:
    """Make the buffer that owns newly leased memory."""
    buffer = object.__new__(Buffer)
    buffer._layout, buffer._lease, buffer._root = view.layout, view.lease, None
    return buffer


def copy(dst: Any, src: Any, stream: StreamArgument = None) -> None:
    """Copy between any two of NumPy array, buffer, view and image, of one shape and dtype.

    They may overlap, or be on different devices or backends. A copy within one device is only
    queued. So is one between a buffer and an array from its device's `pinned` when `stream` is
    given: leave that array alone until the stream is synced. Any other copy waits for the work on
    its buffers, on every stream, and returns when it is done.

    Args:
        dst: The buffer or NumPy array to write.
        src: The buffer to read, or anything that `Device.upload` takes.
        stream: The stream for the copy, of either buffer's device. Within one device, the default
            is its default stream. With `"current"`, either side may be another library's GPU
            array, and the copy runs on that library's current stream, as a launch does.

    Raises:
        ArgumentError: The shapes or dtypes differ, `dst` is read-only or not an array, or the
            stream is another device's.
        UnsupportedError: The copy leaves a device on which this thread is capturing a graph.
        ReleasedError: A buffer was freed.

    Examples:
        >>> grid = anydev.device().zeros((2, 3), "int32")
        >>> anydev.copy(grid[0], np.int32([1, 2, 3]))  # from the host
        >>> anydev.copy(grid[1], grid[0, ::-1])  # within the device
        >>> result = np.empty((2, 3), "int32")
        >>> anydev.copy(result, grid)  # to the host
        >>> result.tolist()
        [[1, 2, 3], [3, 2, 1]]
    """
    to_buffer, from_buffer = isinstance(dst, Buffer), isinstance(src, Buffer)
    if stream is not None and is_current(stream):
        return _copy_on_current_stream(dst, src)
    if not to_buffer and not isinstance(dst, np.ndarray):
        raise ArgumentError(
            f"copy writes to a Buffer or a NumPy array, not {type(dst).__name__}. It takes another "
            'library\'s GPU array with stream="current".'
        )
    if not from_buffer and type(src) is not np.ndarray:
        src = transfers.host_array(src)
    to, from_ = dst._layout if to_buffer else dst, src._layout if from_buffer else src
    if (
        to.shape != from_.shape
        or to.dtype != from_.dtype
        or (to.readonly if to_buffer else not dst.flags.writeable)
    ):
        _check_copy(to, from_)
    if not to_buffer and not from_buffer:
        if stream is not None:
            checked(stream).sync()
        np.copyto(dst, src)
    elif not from_buffer:
        transfers.upload(dst._live(), src, None if stream is None else resolve(to.context, stream))
    elif not to_buffer:
        queue = None if stream is None else resolve(from_.context, stream)
        transfers.download(np.asarray(dst), src._live(), queue)
    elif to.context is from_.context:
        planner, dense = to.context.planner, to.dense and from_.dense
        plan = planner.copy if dense else planner.strided_copy(dst._live(), src._live())
        if not plan(stream, dst, src):
            with Work(to.context, resolve(to.context, stream)) as work:
                copying.within(work, dst._live(), src._live())
    elif stream is not None and checked(stream)._context is from_.context:
        transfers.across(dst._live(), src._live(), None, checked(stream)._queue)
    else:
        queue = None if stream is None else resolve(to.context, stream)
        transfers.across(dst._live(), src._live(), queue, None)


def _check_copy(to: Layout | NDArray[Any], from_: Layout | NDArray[Any]) -> None:
    if to.shape != from_.shape or in_native_order(to.dtype) != in_native_order(from_.dtype):
        raise ArgumentError(
            f"copy needs one shape and dtype, but the destination is {to.dtype} {to.shape} and "
            f"the source is {from_.dtype} {from_.shape}"
        )
    if to.readonly if isinstance(to, Layout) else not to.flags.writeable:
        raise ArgumentError("cannot copy into a read-only array")


def _copy_on_current_stream(dst: Any, src: Any) -> None:
    """Do a `copy` in which either side may be another library's GPU array."""
    ours, theirs = (dst, src) if isinstance(dst, Buffer) else (src, dst)
    if isinstance(ours, Buffer) and getattr(theirs, "shape", None) == ours.shape:
        plan = ours._context.planner.foreign_copy(ours.dtype)
        if plan("current", dst, src):
            return
    foreign = [s for s in (dst, src) if not isinstance(s, Buffer) and importing.is_on_gpu(s)]
    if not foreign:
        return copy(dst, src)
    own = (side._context for side in (dst, src) if isinstance(side, Buffer))
    context = next((each for each in own if importing.is_at(foreign[0], each.info.dlpack)), None)
    context = context or anydev.device(importing.adapter_of(foreign[0]).target)._context
    queue = current.queue_of(context, foreign)
    assert queue is not None
    lent = {id(array): owner(importing.borrow(array, context, queue)) for array in foreign}
    dst, src = lent.get(id(dst), dst), lent.get(id(src), src)
    with guests.GuestWork(context, queue) as work:
        if all(isinstance(side, Buffer) and side._context is context for side in (dst, src)):
            _check_copy(dst._layout, src._layout)
            return copying.within(work, dst._live(), src._live())
        if work.joins_graph:
            raise UnsupportedError("a copy that leaves the device cannot join a captured graph")
        for buffer in lent.values():
            work.use(buffer._live().lease)  # so that the copy follows their stream's work
    copy(dst, src)


publish("anydev", copy)
