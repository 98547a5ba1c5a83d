"""Handles, and the counts of references that decide how long they are valid."""

from __future__ import annotations

import ctypes
from collections import deque
from typing import Any, ClassVar, TypeVar

from anydev_icd.errors import Code, Refusal

_BATCH = 4096
"""How many others of its kind are released before a handle can stand for a new object."""

_T = TypeVar("_T")


class Handles(dict[int, _T]):
    """The live objects of one kind, by handle. Looking up any other handle raises `Refusal`.

    A loader reads the word at a handle to find the dispatch table, even if the object is gone. So
    those words are never freed, and each is only ever used for one kind.
    """

    table: ClassVar[int] = 0
    kinds: ClassVar[list[Handles[Any]]] = []

    def __init__(self, code: Code, what: str) -> None:
        self._code, self._what = code, what
        self._words: list[object] = []
        self.free: deque[int] = deque()
        self.kinds.append(self)

    def __missing__(self, handle: int) -> _T:
        raise Refusal(self._code, f"{handle:#x} is not {self._what}, or it was released")

    def add(self, item: _T) -> int:
        """Give an object a handle."""
        if len(self.free) <= _BATCH:
            words = (ctypes.c_size_t * _BATCH)(*[self.table] * _BATCH)
            self._words.append(words)
            start = ctypes.addressof(words)
            self.free.extendleft(range(start, start + ctypes.sizeof(words), 8))
        handle = self.free.popleft()
        self[handle] = item
        return handle


class Counted:
    """An object with a count of references: the client's, and those of objects that need it.

    No lock guards the count, since the GIL is not given up within `+=` on an attribute.
    """

    __slots__ = ("handle", "references")

    handles: ClassVar[Handles[Any]]

    def publish(self) -> int:
        """Give the object its handle and its first reference."""
        self.references = 1
        self.handle = handle = self.handles.add(self)
        return handle

    def retain(self) -> None:
        self.references += 1

    def release(self) -> None:
        self.references -= 1
        if not self.references:
            handles = self.handles
            del handles[self.handle]
            handles.free.append(self.handle)
            self.destroy()

    def destroy(self) -> None:
        """Let go of what the object holds. Queued work keeps what it needs by itself."""
