"""A trace file that is valid JSON after every write, and that processes can share.

Sharing uses two locks on the file. Every writer holds a shared one for as long as it traces, so a
process that finds it free starts the file afresh. The other is held during each write.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from anydev.errors import ArgumentError
from anydev.system import files

_HEAD = b'{"displayTimeUnit": "ns", "traceEvents": [\n'
_TAIL = b"\n]}\n"
_WRITING, _TRACING = 0, 1


class TraceFile:
    """One process's handle on the trace file. It is not thread-safe."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | files.BINARY, 0o666)
            self._file = open(descriptor, "r+b", buffering=0)  # noqa: SIM115
            with self._writing():
                if self._lock(_TRACING, wait=False) or not self._ends_validly():
                    self._file.truncate(0)
                    self._put(0, _HEAD + _TAIL)
                files.unlock(descriptor, _TRACING)
                self.join()
        except (OSError, ValueError) as error:
            if hasattr(self, "_file"):
                self._file.close()
            raise ArgumentError(f"cannot write a trace to {path!r}: {error}") from error

    def join(self) -> None:
        """Register as one of the file's writers. A forked child must do so again."""
        self._lock(_TRACING, shared=True)

    def _lock(self, number: int, *, shared: bool = False, wait: bool = True) -> bool:
        """Take a lock. Return False only if another process holds it."""
        with suppress(OSError):
            return files.lock(self._file.fileno(), number, shared=shared, wait=wait)
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._lock(_WRITING)
        try:
            yield
        finally:
            files.unlock(self._file.fileno(), _WRITING)

    def _ends_validly(self) -> bool:
        self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - len(_TAIL)))
        return self._file.read() == _TAIL

    def _put(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def write(self, events: Sequence[dict[str, Any]]) -> None:
        """Add events. On failure, warn once and end the trace, but raise nothing."""
        if not events or self._file.closed:
            return
        text = ",\n".join(map(json.dumps, events)).encode()
        try:
            with self._writing():
                end = self._file.seek(0, os.SEEK_END) - len(_TAIL)
                try:
                    self._put(end, b",\n" * (end > len(_HEAD)) + text + _TAIL)
                except OSError:
                    self._file.truncate(end + len(_TAIL))
                    self._put(end, _TAIL)
                    raise
        except OSError as error:
            self.close()
            warnings.warn(f"the trace {self._path} ends here: {error}", stacklevel=1)

    def close(self) -> None:
        self._file.close()
