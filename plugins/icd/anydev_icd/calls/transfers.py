"""The work of copies, for buffers and images alike."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

import anydev
from anydev_icd.objects.memory import Part
from anydev_icd.objects.queues import Queue, Work


def with_host(queue: Queue, part: Part, array: NDArray[Any], writes: bool) -> Work:
    """Make a copy from or to the client's memory. It ends before the call returns, unless held."""

    def work() -> bool:
        if writes:
            anydev.copy(part(queue.device), array, queue.stream)
        else:
            anydev.copy(array, part(queue.device), queue.stream)
        queue.sync()
        return True

    return work


def within(queue: Queue, dst: Part, src: Part) -> Work:
    """Make a copy on the device."""
    return lambda: anydev.copy(dst(queue.device), src(queue.device), queue.stream)
