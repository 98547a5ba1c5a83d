"""Gives the C extensions the classes whose slots they read and write."""

from __future__ import annotations

from typing import Any

import numpy as np

from anydev import speedups
from anydev.api.buffer import Buffer
from anydev.api.stream import Stream
from anydev.launch.arguments import Local
from anydev.memory.layout import Layout
from anydev.runtime.lifetime import GuestQueue, Lease, Queue, QueueOwner, Resource
from anydev.runtime.pools.accounts import Block
from anydev.runtime.tracker import Export


def prepare(name: str) -> Any:
    """Return an extension, ready for use; or None if it is not built or is turned off."""
    if extension := speedups.load(name):
        kinds = (
            Block, Buffer, Export, GuestQueue, Layout, Lease, Local, Queue, QueueOwner, Resource,
            Stream, np.float32, np.generic, np.integer, np.ndarray,
        )  # fmt: skip
        extension.setup({kind.__name__.lower(): kind for kind in kinds})
    return extension
