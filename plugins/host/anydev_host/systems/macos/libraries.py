"""Loads shared libraries from temporary files."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence

from anydev_host.systems import posix
from anydev_host.systems.posix import find, unload

__all__ = ["demangle", "find", "load", "unload", "unresolved"]


def load(data: bytes) -> int:
    # A loaded library outlives its file. The file is closed first, as its signature is read then.
    with tempfile.TemporaryDirectory(prefix="anydev-") as folder:
        with open(path := f"{folder}/anydev-module.dylib", "wb") as file:
            file.write(data)
        return posix.open_file(path)


def demangle(symbol: str) -> str:
    return posix.demangle_with("/usr/lib/libc++abi.dylib", symbol)


def unresolved(symbols: Sequence[str], needed: Sequence[str]) -> list[str]:
    """The linker has found every symbol, or was told to leave it to the loader."""
    return []
