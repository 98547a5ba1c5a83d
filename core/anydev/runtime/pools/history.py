"""Detects that a program's allocations repeat, as they do in a loop."""

from __future__ import annotations

import struct

_ENTRY = struct.Struct("q")
_MOST_ENTRIES = 8192
_LONGEST_RUN = 48


class History:
    """The latest requests of a pool, each as a hash of its size and of the bytes then live."""

    def __init__(self) -> None:
        self._entries = bytearray()

    def add(self, nbytes: int, in_use: int) -> None:
        entries = self._entries
        entries += _ENTRY.pack(hash((nbytes, in_use)))
        if len(entries) >= 2 * _MOST_ENTRIES * _ENTRY.size:
            del entries[: _MOST_ENTRIES * _ENTRY.size]

    def repeats(self) -> bool:
        """Tell whether the latest run of requests has come before.

        The longer the history, the likelier a match by chance, so the longer the run must be.
        """
        entries = self._entries
        run = min(_LONGEST_RUN, max(2, len(entries) // _ENTRY.size // 3))
        return entries.rfind(entries[-run * _ENTRY.size :], 0, -_ENTRY.size) >= 0
