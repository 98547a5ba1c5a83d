"""Puts checked arguments where the device can reach them, and brings their results back."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anydev.errors import ArgumentError
from anydev.launch import pointees
from anydev.launch.arguments import HOST_MEMORY, Foreign, Local, Mirrored, refusal
from anydev.launch.images import ImageObject
from anydev.memory import allocation, copying, pixels, recycling, transfers
from anydev.memory.view import View
from anydev.plugin.code import KernelInfo, Parameter
from anydev.plugin.commands import Argument, Launch, LocalMemory, Region
from anydev.runtime.submission import Work

_LOCAL_ALIGNMENT = 16
_OVERLAP_EFFORT = 100_000


def local_alignment(parameter: Parameter) -> int:
    """Return what the offset of a `local` pointer's memory is a multiple of."""
    return max(_LOCAL_ALIGNMENT, pointees.alignment(parameter))


def local_memory(info: KernelInfo, checked: list[Any], shared: int) -> int:
    """Give each `Local` its place after the user's `shared` bytes, and return the new total."""
    for index, arg in enumerate(checked):
        if isinstance(arg, Local):
            alignment = local_alignment((info.parameters or ())[index])
            checked[index] = place = LocalMemory(shared + -shared % alignment, arg.nbytes or 1)
            shared = place.offset + place.nbytes
    return shared


class Placement:
    """The memory arguments of one launch.

    Attributes:
        args: What the backend is given.
        borrowed: The kernel uses another library's array.
    """

    def __init__(
        self, work: Work, info: KernelInfo, checked: list[Any], offset_alignment: int
    ) -> None:
        self._work = work
        self._offset_alignment = offset_alignment
        self._context = work.context
        self._staged: list[tuple[View, View]] = []
        self._downloads: list[tuple[NDArray[Any], View]] = []
        self._mirrors: list[Mirrored] = []
        self._in_place = self.borrowed = False
        parameters = info.parameters or ()
        copied = list(map(self._is_copied, parameters, checked))
        if True in copied:
            self._refuse_overlaps(info, checked, copied)
            self._refuse_moves(info, checked, copied)
        self.args = tuple(map(self._place, parameters, checked, copied))

    def _is_copied(self, parameter: Parameter, arg: Any) -> bool:
        if not isinstance(arg, View):
            return type(arg) is not bytes and isinstance(arg, HOST_MEMORY)
        layout = arg.layout
        coarse = layout.offset and layout.offset % self._offset_alignment
        if parameter.cast_alignment:
            coarse = coarse or arg.start() % parameter.cast_alignment
        return bool(coarse and layout.nbytes)

    def _refuse_overlaps(self, info: KernelInfo, checked: list[Any], copied: list[bool]) -> None:
        """Refuse overlapping arguments that must be copied: writes to one copy would be lost."""
        parameters = info.parameters or ()
        memory = [(index, arg) for index, arg in enumerate(checked) if type(arg) is not bytes]
        for (i, a), (j, b) in combinations(memory, 2):
            writable = not (parameters[i].const and parameters[j].const)
            if writable and (copied[i] or copied[j]) and _overlap(a, b):
                casts = (parameters[i].cast_alignment, parameters[j].cast_alignment)
                remedy = (
                    "This device must copy a view whose offset is not a multiple of "
                    f"{max(self._offset_alignment, *casts)} bytes"
                    if isinstance(a, View)
                    else "Upload the array and pass views of that buffer"
                )
                reason = f"it overlaps {parameters[i].name!r}, and one is writable. {remedy}"
                raise refusal(info, j, reason)

    def _refuse_moves(self, info: KernelInfo, checked: list[Any], copied: list[bool]) -> None:
        """Refuse to copy a view whose own address matters to the kernel."""
        for index, arg in enumerate(checked):
            if copied[index] and isinstance(arg, View) and index in info.extra.get("in_place", ()):
                cast = (info.parameters or ())[index].cast_alignment
                multiple = max(self._offset_alignment, cast)
                reason = (
                    "the kernel stores addresses or follows stored ones, but this device must copy "
                    f"a view whose offset is not a multiple of {multiple} bytes. Pass the whole "
                    "buffer and an index"
                )
                raise refusal(info, index, reason)

    def _place(self, parameter: Parameter, arg: Any, copied: bool) -> Argument:
        if type(arg) is bytes:
            return arg
        if isinstance(arg, View):
            self.borrowed |= type(arg) is Foreign
            return self._place_view(self._stage(parameter, arg) if copied else arg)
        if isinstance(arg, np.ndarray):
            return self._place_array(parameter, np.asarray(arg))
        if isinstance(arg, Mirrored):
            return self._place_view(self._upload(parameter, arg))
        if isinstance(arg, ImageObject):
            handle = self._work.use(arg.view.lease).handle
            return np.uint64(self._context.hooks.image_object(handle, arg.sampler)).tobytes()
        return arg  # type: ignore[no-any-return]

    def _upload(self, parameter: Parameter, mirror: Mirrored) -> View:
        twin = mirror.upload()
        # A mirror orders its own uses, whichever streams they are on.
        resource = twin.lease.resource
        if earlier := resource.lead(self._work.queue):
            self._work.use(twin.lease)
            resource.forget(earlier)  # so that the next stream follows only this one
        if not parameter.const:
            self._mirrors.append(mirror)
        return twin

    def _stage(self, parameter: Parameter, view: View) -> View:
        """Copy a view that the device cannot take where it lies."""
        copy = copying.temporary_for(self._work, view)
        copying.within(self._work, copy, view)
        if not parameter.const:
            self._staged.append((view, copy))
        return copy

    def _place_view(self, view: View) -> Argument:
        if not view.layout.nbytes:
            return None
        self._work.use(view.lease)
        return pixels.whole(view) if view.layout.pitch else view.region()

    def _place_array(self, parameter: Parameter, array: NDArray[Any]) -> Argument:
        context = self._context
        if not array.size:
            return None
        if pinned := allocation.pinned_lease(array, context):
            pinned.resource.wait()
        if context.info.host_memory and array.flags.c_contiguous and array.dtype.isnative:
            address = array.ctypes.data
            if address % pointees.alignment(parameter) == 0:
                self._in_place = True
                self._work.keep(array)
                return Region(address, 0, array.nbytes)
        known = recycling.recycle(context.requests, array.shape, array.dtype)
        view = View(*(known or recycling.allocate(context, array.shape, array.dtype)))
        transfers.upload(view, array, self._work.queue)
        if not parameter.const:
            self._downloads.append((array, view))
        self._in_place |= pinned is not None
        return self._place_view(view)

    def launch(self, launch: Launch) -> bytes | None:
        """Queue the kernel. Mirrors are marked dirty first, in case Ctrl-C comes just after."""
        were_clean = []
        for mirror in self._mirrors:
            were_clean += [mirror] if mirror.mark_written() else []
        try:
            result: bytes | None = self._context.hooks.launch(launch, self._work.queue.handle)
        except ArgumentError:  # this error means that nothing was queued
            for mirror in were_clean:
                mirror.mark_clean()
            raise
        return result

    def after_launch(self) -> None:
        """Queue the copies back into misaligned views, and mark the mirrors again."""
        for mirror in self._mirrors:
            mirror.mark_written()
        for original, copy in self._staged:
            copying.within(self._work, original, copy)

    def finish(self, wait_for_foreign: bool) -> None:
        """Return once the caller's arrays hold their results and are no longer needed."""
        for array, view in self._downloads:
            transfers.download(array, view, self._work.queue)
        # DLPack offers no way to order the producer's later work.
        if self._in_place or (self.borrowed and wait_for_foreign and not self._work.joins_graph):
            self._context.wait(self._work.queue)


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, View) or isinstance(b, View):
        return isinstance(a, View) and isinstance(b, View) and copying.overlap(a, b)
    if isinstance(a, Mirrored) and isinstance(b, Mirrored) and a == b:
        return False
    a, b = (arg.host if isinstance(arg, Mirrored) else arg for arg in (a, b))
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return False
    try:
        return np.shares_memory(a, b, max_work=_OVERLAP_EFFORT)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
