"""A live array in a device's memory, as the layers below the public API see it."""

from __future__ import annotations

from typing import Any

from anydev.memory.layout import Layout
from anydev.runtime.lifetime import Lease


class View:
    """Where an array's elements lie, and a lease that keeps its memory alive."""

    __slots__ = ("layout", "lease")

    def __init__(self, layout: Layout, lease: Lease) -> None:
        self.layout = layout
        self.lease = lease

    def __getitem__(self, index: Any) -> View:
        return View(self.layout.index(index), self.lease)

    def shaped_like(self, other: View) -> View:
        """View the leading bytes with another view's shape."""
        return View(self.layout.view(other.layout.shape, None), self.lease)

    def __repr__(self) -> str:
        return "a Buffer"  # which is what the user passed
