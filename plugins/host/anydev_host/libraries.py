"""Loads shared libraries with the system's loader, so that debuggers and unwinders see them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from anydev.plugin import ModuleError
from anydev_host import systems


class Library:
    """A private copy of a shared library, with its own variables. Loading runs constructors.

    `neighbours` are the files that it depends on, and that the loader would not find.
    """

    def __init__(self, data: bytes, label: str, neighbours: Sequence[str] = ()) -> None:
        system = systems.current()
        self._label, self._loader = label, system.libraries
        try:
            with (
                system.neighbours.preloaded(system.arch, neighbours)
                if neighbours
                else nullcontext()
            ):
                self._handle = self._loader.load(data)
        except OSError as error:
            raise ModuleError(f"cannot load {label}: {error}") from error

    def address(self, symbol: str) -> int:
        if not (address := self._loader.find(self._handle, symbol)):
            raise ModuleError(f"{self._label} does not define {symbol!r}")
        return address

    def close(self) -> None:
        self._loader.unload(self._handle)
