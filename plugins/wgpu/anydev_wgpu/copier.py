"""Copies host memory on several threads. One alone is far slower than a GPU's bus."""

from __future__ import annotations

import functools
import os
from contextlib import suppress
from itertools import pairwise

import numpy as np

from anydev.plugin import HostBytes
from anydev_wgpu.worker import Worker

_MOST_THREADS = 4
_BYTES_PER_THREAD = 1 << 20


def copy(dst: HostBytes, src: HostBytes) -> None:
    """Copy between two arrays of one shape."""
    wanted = dst.size // _BYTES_PER_THREAD
    helpers = _helpers()[: wanted - 1] if wanted > 1 else []
    if not helpers:
        np.copyto(dst, src)
        return
    count = len(helpers) + 1
    axis = next((axis for axis, side in enumerate(dst.shape) if side >= count), 0)
    ends = [dst.shape[axis] * turn // count for turn in range(count + 1)]
    own, *rest = ((*[slice(None)] * axis, slice(*pair)) for pair in pairwise(ends))
    jobs = [
        helper.post(functools.partial(np.copyto, dst[part], src[part]))
        for helper, part in zip(helpers, rest, strict=True)
    ]
    np.copyto(dst[own], src[own])
    for job in jobs:
        job.result()


@functools.cache
def _helpers() -> list[Worker]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    helpers = []
    with suppress(RuntimeError):  # no thread starts at exit, or past a limit on the process
        for _ in range(min(_MOST_THREADS, cores or 1) - 1):
            helpers.append(Worker(1 << 20))
    return helpers
