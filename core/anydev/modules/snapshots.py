"""Remembers the files that a compile read, to tell quickly whether any has changed.

Contents are compared. Times would miss an edit within one tick of the file system's clock, and a
network file system may refresh them only when the file is opened.
"""

from __future__ import annotations

import os

from anydev.system import files

PATH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
# Without these a pipe that took a file's place would block, and Windows would change line ends.
_READING = os.O_RDONLY | files.NO_WAIT | files.BINARY


def read(path: str) -> bytes | None:
    """Read a regular file, or return None."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


class Snapshot:
    """What some paths held when they were read, those that held no file included."""

    def __init__(self) -> None:
        self._files: dict[str, bytes | None] = {}
        self._links: dict[str, str] = {}
        self._search: list[str | None] | None = None
        self._torn = False

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        return sum(len(path) + len(data or b"") for path, data in self._files.items())

    def read(self, path: str) -> bytes | None:
        """Read a regular file or return None, and remember which."""
        data = read(path)
        self._add(path, data)
        return data

    def add_given(self, path: str, data: bytes) -> None:
        """Remember what the caller has read from a path, which may be relative or name a pipe."""
        self._add(path, data)
        self._torn |= not os.path.isfile(path)
        if not os.path.isabs(path) and self._search is None:
            self.add_search_path()

    def _add(self, path: str, data: bytes | None) -> None:
        self._torn |= self._files.setdefault(path, data) != data

    def resolve(self, folder: str) -> str:
        """Follow the links in a folder's path, and remember where they led."""
        real = os.path.realpath(folder)
        if real != folder:
            self._torn |= self._links.setdefault(folder, real) != real
        return real

    def add_search_path(self) -> None:
        """Remember the working directory and the variables that name include folders."""
        self._search = _search()

    def is_current(self) -> bool:
        """Tell whether reading everything again would give the same."""
        if self._torn or (self._search is not None and self._search != _search()):
            return False
        try:
            for path, data in self._files.items():
                if data is None:
                    if os.access(path, os.F_OK) and read(path) is not None:
                        return False
                elif not _holds(path, data):
                    return False
            return not self._links or all(os.path.samefile(*it) for it in self._links.items())
        except (OSError, ValueError):
            return False


def _holds(path: str, data: bytes) -> bool:
    file = os.open(path, _READING)
    try:
        return os.read(file, len(data) + 1) == data
    finally:
        os.close(file)


def _search() -> list[str | None]:
    try:
        here = os.getcwd()
    except OSError:  # it has been deleted
        here = None
    return [here, *map(os.environ.get, PATH_VARIABLES)]
