"""Starts, reads and ends child processes."""

from __future__ import annotations

import contextlib
import ctypes
import io
import msvcrt
import os
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from ctypes import byref, c_uint32, c_void_p
from typing import TYPE_CHECKING, Any

assert sys.platform == "win32"

from anydev.system.windows._api import check, kernel32, ntdll
from anydev.system.windows.limits import Job

if TYPE_CHECKING:
    from pathlib import Path

INTERPRETERS = ("Scripts/python.exe", "python.exe")
"""Where Python's own program may be, from `sys.exec_prefix`."""
EXTENSIONS = "../DLLs"
"""Where the standard library's extension modules are, from its folder."""
QUIET = subprocess.CREATE_NO_WINDOW
"""The `creationflags` of a process that must open no window."""

starting = contextlib.nullcontext()
"""Holds off forks, of which there are none."""

_SUSPENDED = 4
_PIPE_BYTES = 1 << 20
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0005, 0.02
_PAUSE_SHARE = 0.02


class Child:
    """A process out of reach of the console's Ctrl-C. Its stdout and stderr both go to `log`.

    It ends with this one. `settings` are `Popen`'s.
    """

    def __init__(self, command: Sequence[str | Path], **settings: Any) -> None:
        self._job = Job()
        self.log, log = pipe()
        try:
            with log:
                # Suspended, so that it can start no other process before it is in the job.
                self._process = subprocess.Popen(
                    command, stdout=log, stderr=log, creationflags=QUIET | _SUSPENDED, **settings
                )
            handle = self._process._handle  # type: ignore[attr-defined]  # noqa: SLF001
            try:
                self._job.add(handle)
                if status := ntdll.NtResumeProcess(c_void_p(handle)):
                    raise ctypes.WinError(ntdll.RtlNtStatusToDosError(status))
            except BaseException:
                self._process.kill()
                self._process.wait()
                raise
        except BaseException:
            self.log.close()
            raise

    def limit(self, seconds: float, nbytes: int) -> None:
        """Bound its processor time, counted from now, and its memory."""
        self._job.limit(seconds, nbytes)

    def kill(self) -> None:
        """End it, and the processes that it started."""
        self._job.kill()

    def reap(self) -> int | None:
        """Wait for it, close `log`, and return its status."""
        with self.log:
            return self._process.wait()


def pipe() -> tuple[io.FileIO, io.FileIO]:
    """Make a pipe. Those of `os.pipe` hold 4 KiB, which `read` would take one at a time."""
    reading, writing = c_void_p(), c_void_p()
    check(kernel32.CreatePipe(byref(reading), byref(writing), None, _PIPE_BYTES))
    return open_handle(reading.value or 0, "r"), open_handle(writing.value or 0, "w")


def open_handle(handle: int, mode: str) -> io.FileIO:
    return io.FileIO(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), mode)


def read(files: Sequence[Any]) -> Generator[list[tuple[Any, bytes]], None, None]:
    """Yield the files that have data, each with its data, until all have ended.

    It yields many times a second, also when nothing has come. Windows cannot wait for one of
    several anonymous pipes, and Ctrl-C does not end a read, so this polls.
    """
    handles = {file: c_void_p(msvcrt.get_osfhandle(file.fileno())) for file in files}
    waiting, heard = c_uint32(), time.perf_counter()
    while handles:
        arrived = []
        for file, handle in list(handles.items()):
            if not kernel32.PeekNamedPipe(handle, None, 0, None, byref(waiting), None):
                del handles[file]
                arrived.append((file, b""))
            elif waiting.value:
                arrived.append((file, file.read(waiting.value)))
        yield arrived
        if arrived:
            heard = time.perf_counter()
        else:
            pause = _PAUSE_SHARE * (time.perf_counter() - heard)
            time.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
