"""Buffers that the host can map, which transfers go through a chunk at a time.

Each direction has two, so that the device copies one while the host copies the other.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from anydev.plugin import HostBytes
from anydev_wgpu.native import Queue

PIECE_BYTES = 8 << 20
"""The most that goes through a chunk at once."""
CHUNK_BYTES = PIECE_BYTES + 8
"""A piece is read with the rest of its first and last words."""


@dataclass
class Chunk:
    """A staging buffer, with the number of the last submit that used it and the bytes it moved."""

    buffer: Any
    submit: int = 0
    nbytes: int = 0


class _Pair:
    def __init__(self, gpu: Any, queue: Queue, usage: str) -> None:
        self._queue = queue
        self._chunks = [Chunk(gpu.create_buffer(size=CHUNK_BYTES, usage=usage)) for _ in range(2)]

    def _next(self) -> Chunk:
        self._chunks.reverse()
        return self._chunks[0]


class Readback(_Pair):
    """The chunks for downloads."""

    def __init__(self, gpu: Any, queue: Queue) -> None:
        super().__init__(gpu, queue, "MAP_READ|COPY_DST")

    def fetch(self, src: Any, offset: int, nbytes: int) -> Chunk:
        """Start to copy whole words of a `GPUBuffer`. The fetch after the next overwrites them."""
        chunk = self._next()
        chunk.submit, chunk.nbytes = self._queue.copy(chunk.buffer, 0, src, offset, nbytes), nbytes
        return chunk

    def reading(self, chunk: Chunk) -> AbstractContextManager[HostBytes]:
        """Wait for a fetch, and show its bytes."""
        return self._queue.mapped(chunk.buffer, chunk.nbytes, False, chunk.submit)


class Outbox(_Pair):
    """The chunks for uploads."""

    def __init__(self, gpu: Any, queue: Queue) -> None:
        super().__init__(gpu, queue, "MAP_WRITE|COPY_SRC")

    @contextmanager
    def sending(self, dst: Any, offset: int, nbytes: int) -> Iterator[HostBytes]:
        """Give whole words to fill, and then start to copy them to a `GPUBuffer`."""
        chunk = self._next()
        with self._queue.mapped(chunk.buffer, nbytes, True, chunk.submit) as mapped:
            yield mapped
        chunk.submit, chunk.nbytes = self._queue.copy(dst, offset, chunk.buffer, 0, nbytes), nbytes
