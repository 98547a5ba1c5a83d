"""Putting checked arguments where the device can reach them, and their results back."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anydev.errors import ArgumentError
from anydev.launch import pointees
from anydev.launch.arguments import Foreign, Local, refusal
from anydev.memory import allocation, copies, textures, transfers
from anydev.memory.buffer import Buffer
from anydev.memory.mirror import Mirror
from anydev.plugin.code import KernelInfo, Parameter
from anydev.plugin.commands import Argument, ImageRegion, Launch, LocalMemory, Region
from anydev.work import Work

_LOCAL_ALIGNMENT = 16
_HOST_MEMORY = (np.ndarray, Mirror)
_OVERLAP_EFFORT = 100_000


def local_memory(info: KernelInfo, checked: list[Any], shared: int) -> int:
    """Give each `Local` its place after the user's `shared` bytes, and return the new total."""
    for index, arg in enumerate(checked):
        if isinstance(arg, Local):
            alignment = max(_LOCAL_ALIGNMENT, pointees.alignment((info.parameters or ())[index]))
            checked[index] = place = LocalMemory(shared + -shared % alignment, arg.nbytes or 1)
            shared = place.offset + place.nbytes
    return shared


class Placement:
    """The memory arguments of one launch.

    Attributes:
        args: What the backend is given.
        borrowed: The kernel uses another library's array.
    """

    def __init__(self, work: Work, info: KernelInfo, checked: list[Any]) -> None:
        self._work = work
        self._context = work.context
        self._staged: list[tuple[Buffer, Buffer]] = []
        self._downloads: list[tuple[NDArray[Any], Buffer]] = []
        self._mirrors: list[tuple[Mirror, Buffer]] = []
        self._in_place = self.borrowed = False
        parameters = info.parameters or ()
        memory = [
            (index, arg.buffer if type(arg) is Foreign else arg)
            for index, arg in enumerate(checked)
            if type(arg) is not bytes
        ]
        copied = {index for index, arg in memory if self._is_copied(parameters[index], arg)}
        if copied:
            self._refuse_overlaps(info, memory, copied)
        self.args = tuple(map(self._place, parameters, checked))

    def _is_copied(self, parameter: Parameter, arg: Any) -> bool:
        if not isinstance(arg, Buffer):
            return isinstance(arg, _HOST_MEMORY)
        layout, device = arg._layout, self._context.info
        coarse = layout.offset % device.limits.offset_alignment
        if parameter.cast_alignment and device.pointers and layout.nbytes:
            coarse = coarse or (arg._live().claim.handle + layout.offset) % parameter.cast_alignment
        return bool(coarse and layout.nbytes)

    def _refuse_overlaps(
        self, info: KernelInfo, memory: list[tuple[int, Any]], copied: set[int]
    ) -> None:
        """A kernel's writes to one copy would not show in another, and one would be lost."""
        parameters = info.parameters or ()
        for (i, a), (j, b) in combinations(memory, 2):
            writable = not (parameters[i].const and parameters[j].const)
            if writable and (i in copied or j in copied) and _overlap(a, b):
                casts = (parameters[i].cast_alignment, parameters[j].cast_alignment)
                remedy = (
                    "This device must copy a view whose offset is not a multiple of "
                    f"{max(self._context.info.limits.offset_alignment, *casts)} bytes"
                    if isinstance(a, Buffer)
                    else "Upload the array and pass views of that buffer"
                )
                reason = f"it overlaps {parameters[i].name!r}, and one is writable. {remedy}"
                raise refusal(info, j, reason)

    def _place(self, parameter: Parameter, arg: Any) -> Argument:
        if type(arg) is bytes:
            return arg
        if isinstance(arg, Foreign):
            self.borrowed, arg = True, arg.buffer
        elif isinstance(arg, Mirror):
            mirror, arg = arg, arg.copy_to_device(self._context.device)
            # A mirror orders its own uses, whichever streams they are on.
            claim = arg._live().claim
            earlier = [use for use in claim.uses() if use[0] is not self._work.queue]
            for queue, epoch in earlier:
                self._work.queue.follow(queue.fence(epoch))
                queue.prune()
            if earlier:
                self._work.use(arg._live())
                claim.forget(earlier)  # so that the next stream follows only this one
            if not parameter.const:
                self._mirrors.append((mirror, arg))
        elif isinstance(arg, np.ndarray):
            return self._place_array(parameter, np.asarray(arg))
        if isinstance(arg, Buffer):
            return self._place_buffer(parameter, arg)
        return arg  # type: ignore[no-any-return]

    def _place_buffer(self, parameter: Parameter, buffer: Buffer) -> Argument:
        if not buffer._layout.nbytes:
            return None
        doubtful = buffer._layout.offset or parameter.cast_alignment
        if doubtful and self._is_copied(parameter, buffer):
            view, buffer = buffer, copies.temporary(buffer)
            copies.within(self._work, buffer, view)
            if not parameter.const:
                self._staged.append((view, buffer))
        layout, claim = buffer._layout, self._work.use(buffer._live())
        if layout.pitch:
            height, width = textures.image_shape(claim)
            return ImageRegion(claim.handle, 0, 0, width, height, layout.dtype)
        return Region(claim.handle, layout.offset, layout.nbytes)

    def _place_array(self, parameter: Parameter, array: NDArray[Any]) -> Argument:
        context = self._context
        if not array.size:
            return None
        if pinned := allocation.pinned_lease(array, context):
            pinned.claim.wait()
        if context.info.host_memory and array.flags.c_contiguous and array.dtype.isnative:
            address = array.ctypes.data
            if address % pointees.alignment(parameter) == 0:
                self._in_place = True
                self._work.keep(array)
                return Region(address, 0, array.nbytes)
        buffer = context.device.empty(array.shape, array.dtype)
        transfers.transfer(buffer, array, self._work.stream, True)
        if not parameter.const:
            self._downloads.append((array, buffer))
        self._in_place |= pinned is not None
        return self._place_buffer(parameter, buffer)

    def launch(self, launch: Launch) -> bytes | None:
        """Queue the kernel. Its mirrors are dirty from before that, since Ctrl-C may follow it."""
        clean = []
        for mirror, twin in self._mirrors:
            clean += [] if mirror.device_dirty else [mirror]
            mirror._written(twin)
        try:
            result: bytes | None = self._context.hooks.launch(launch, self._work.queue.handle)
        except ArgumentError:  # which promises that nothing was queued
            for mirror in clean:
                mirror.set_device_dirty(False)
            raise
        return result

    def queued(self) -> None:
        """Queue what must follow the kernel."""
        for mirror, twin in self._mirrors:
            mirror._written(twin)
        for view, copy in self._staged:
            copies.within(self._work, view, copy)

    def finish(self) -> None:
        """Return once the caller's arrays hold their results and are no longer needed."""
        for array, buffer in self._downloads:
            transfers.transfer(buffer, array, self._work.stream, False)
        if self._in_place:
            self._work.stream.sync()


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, Buffer) and isinstance(b, Buffer):
        return copies.overlap(a, b)
    if a is b and isinstance(a, Mirror):
        return False
    a, b = (arg.host if isinstance(arg, Mirror) else arg for arg in (a, b))
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return False
    try:
        return np.shares_memory(a, b, max_work=_OVERLAP_EFFORT)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
