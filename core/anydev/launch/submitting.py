"""One launch in Python: check the arguments, resolve the shape, place the arrays, and queue it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from anydev.launch import arguments, placing
from anydev.launch.recording import Recording
from anydev.modules.kernels import LoadedKernel
from anydev.plugin.commands import Launch
from anydev.runtime.lifetime import Lease
from anydev.runtime.submission import Work


def submit(
    work: Work, kernel: LoadedKernel, module: Lease, args: Sequence[Any], shape: tuple[Any, ...]
) -> tuple[Any, placing.Placement | None]:
    """Queue or record a launch. Return a host function's result, and where the arrays went.

    Args:
        work: Where the launch goes.
        kernel: What to launch.
        module: The lease on the kernel's module.
        args: The arguments in order, with each buffer as a `View` and each mirror as `Mirrored`.
        shape: The keywords `size`, `cover`, `grid`, `block` and `shared`.
    """
    recording = work.capture if isinstance(work.capture, Recording) else None
    info = kernel.info if kernel.info.parameters is not None else arguments.infer(kernel.info, args)
    checked = arguments.check(info, args, work)
    grid, block, dims, shared = kernel.shapes.resolve(*shape)
    total = placing.local_memory(info, checked, shared)
    if total != shared:
        kernel.shapes.dynamic_bytes(total)
    if 0 in grid:
        if recording is not None:
            recording.declare(args)
        return None, None
    with work:
        work.use(module)
        placement = placing.Placement(work, info, checked)
        launch = Launch(kernel.handle, info, grid, block, dims, total, placement.args)
        result = None
        if recording is None:
            result = placement.launch(launch)
        else:
            recording.add_launch(launch, args, kernel.offer)
        placement.after_launch()
    return arguments.returned(info, result), placement
