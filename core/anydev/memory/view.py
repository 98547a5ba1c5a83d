"""A live array in a device's memory, as the layers below the public API see it."""

from __future__ import annotations

from typing import Any

from anydev.memory.layout import Layout
from anydev.plugin.commands import Region
from anydev.runtime.lifetime import Lease


class View:
    """Where an array's elements lie, and a lease that keeps its memory alive."""

    __slots__ = ("layout", "lease")

    def __init__(self, layout: Layout, lease: Lease) -> None:
        self.layout = layout
        self.lease = lease

    def __getitem__(self, index: Any) -> View:
        return View(self.layout.index(index), self.lease)

    def region(self) -> Region:
        """Return the bytes of a contiguous view, as the hooks take them."""
        return Region(self.lease.resource.handle, self.layout.offset, self.layout.nbytes)

    def start(self) -> int:
        """Return the first element's address, or its offset on a device without pointers."""
        base = self.lease.resource.handle if self.layout.context.info.pointers else None
        return self.layout.offset + (base or 0)

    def shaped_like(self, other: View) -> View:
        """View the leading bytes with another view's shape."""
        return View(self.layout.view(other.layout.shape, None), self.lease)

    def __repr__(self) -> str:
        return "a Buffer"  # which is what the user passed
