"""One launch in Python: check the arguments, resolve the shape, place the arrays, and queue it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from anydev.launch import arguments, conventions, images, placing
from anydev.launch.recording import Recording
from anydev.memory.exchange import current
from anydev.modules.kernels import LoadedKernel
from anydev.plugin.commands import Launch
from anydev.runtime import guests
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Lease, Queue
from anydev.runtime.submission import Work


def begin(context: Context, queue: Queue, stream: object, args: Sequence[Any]) -> tuple[Work, bool]:
    """Begin work with some arguments, and tell whether to wait for it if any is a foreign array.

    Args:
        context: The device.
        queue: What `stream` means if no argument is another library's GPU array.
        stream: The `stream=` argument, which was checked.
        args: The arguments.
    """
    if stream is None:
        return guests.work_on(context, current.queue_to_wait_on(context, args)), True
    if not isinstance(stream, str):
        return Work(context, queue), False
    guest = current.queue_of(context, args)
    return guests.work_on(context, guest or queue), guest is None


def submit(
    work: Work, kernel: LoadedKernel, module: Lease, args: Sequence[Any], shape: tuple[Any, ...]
) -> tuple[Any, placing.Placement | None]:
    """Queue or record a launch. Return a host function's result, and where the arrays went.

    Args:
        work: Where the launch goes.
        kernel: What to launch.
        module: The lease on the kernel's module.
        args: The arguments in order, with each buffer as a `View` and each mirror as `Mirrored`.
        shape: The keywords `size`, `cover`, `grid`, `block`, `shared` and `offset`.
    """
    recording = work.capture if isinstance(work.capture, Recording) else None
    info = kernel.info if kernel.info.parameters is not None else arguments.infer(kernel.info, args)
    checked = arguments.check(info, args, work)
    if kernel.convention < 2 and (image := images.newest(checked)):
        conventions.require(kernel, image)
    size, cover, blocks, threads, dynamic, offset = shape
    grid, block, dims, shared = resolved = kernel.shapes.resolve(
        size, cover, blocks, threads, dynamic
    )
    if offset is None:
        offset = conventions.NO_OFFSET
    else:
        offset, dims = conventions.offset_and_dims(kernel, offset, resolved)
    total = placing.local_memory(info, checked, shared)
    if total != shared:
        kernel.shapes.dynamic_bytes(total)
    if 0 in grid:
        if recording is not None:
            recording.declare(args)
        return None, None
    with work:
        work.use(module)
        placement = placing.Placement(work, info, checked, kernel.limits.offset_alignment)
        launch = Launch(kernel.handle, info, grid, block, dims, total, placement.args, offset)
        result = None
        if recording is None:
            result = placement.launch(launch)
        else:
            recording.add_launch(launch, args, kernel.offer)
        placement.after_launch()
    return arguments.returned(info, result), placement
