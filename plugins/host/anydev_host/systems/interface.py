"""The modules of a system's folder. A test compares each folder with this."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from anydev_host.systems.records import Contents, Processor


class Machine(Protocol):
    def processor(self, arch: str) -> Processor:
        """Describe the CPU, with every extension that programs may use."""

    def cores(self) -> int:
        """Return how many cores the process may keep busy."""

    def memory(self) -> tuple[int, int]:
        """Return the bytes that the process could still use, and the most that it may."""


class Memory(Protocol):
    """A refused request gives None."""

    def allocate(self, alignment: int, nbytes: int) -> int | None:
        """Take bytes, a multiple of `alignment`, from the C library's heap."""

    def free(self, address: int) -> None: ...

    def map_pages(self, nbytes: int) -> int | None:
        """Take whole pages from the system."""

    def unmap_pages(self, address: int, nbytes: int) -> None: ...

    def prefer_huge_pages(self, address: int, nbytes: int) -> None:
        """Ask for huge pages, where a process may."""


class Binaries(Protocol):
    """It works on any system."""

    def index(self, data: bytes, kind: str, arch: str) -> Contents:
        """Check that `data` is a whole `cpu-object` or `shared-library` for `arch`, and index it.

        Damage may raise `struct.error`, `IndexError` or `ValueError` instead of `ModuleError`.
        """


class Linking(Protocol):
    def version(self) -> str:
        """Identify what shapes the result of `link`, besides this package and zig."""

    def link(
        self,
        arch: str,
        objects: Sequence[bytes],
        needs: Sequence[str],
        folders: Sequence[str],
        names: Sequence[str],
    ) -> bytes:
        """Link a library whose own definitions win over the process's.

        It gets the support code that the undefined symbols `needs` require. It depends on the
        libraries with these `names`, which are looked for in `folders` first.
        """

    def own_options(self, arch: str) -> list[str]:
        """Return what clang needs for `system.c` and `call.cpp`."""


class Libraries(Protocol):
    def load(self, data: bytes) -> int:
        """Load a private copy and return its handle, or raise `OSError` with the loader's words."""

    def find(self, handle: int, symbol: str) -> int | None: ...

    def unload(self, handle: int) -> None: ...

    def unresolved(self, symbols: Sequence[str], needed: Sequence[str]) -> list[str]:
        """Return the symbols that loading would fail on, as far as can be told without it."""

    def demangle(self, symbol: str) -> str:
        """Return a C++ symbol as the source would spell it, and any other unchanged."""


class Neighbours(Protocol):
    """A private copy lies elsewhere than its file, so the loader would miss what is beside that."""

    def locate(self, contents: Contents, origin: str | None, folders: Sequence[str]) -> list[str]:
        """Find such libraries for a file from the folder `origin`, or linked with `-L` folders."""

    def preloaded(self, arch: str, paths: Sequence[str]) -> AbstractContextManager[None]:
        """Let the loader find those libraries meanwhile."""
