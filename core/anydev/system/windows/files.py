"""Locks, replaces and vets files that other processes use too.

A file that any process has open can be neither removed nor replaced, and virus scanners open new
files for a moment. Locks end with their process.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import msvcrt
import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

assert sys.platform == "win32"

from anydev.system.windows._api import check, kernel32

T = TypeVar("T")

BINARY = os.O_BINARY
"""The flag of `os.open` that leaves line ends as they are."""
NO_WAIT = 0
"""The flag of `os.open` that keeps a named pipe from blocking it."""

_FAIL_IMMEDIATELY, _EXCLUSIVE = 1, 2
_LOCK_VIOLATION = 33
_FIRST_LOCK = 1 << 62  # past any data, since others cannot read or write a byte that is locked
_PAUSES = (0.001, 0.004, 0.015, 0.03, 0.05, 0.1, 0.1, 0.2)
_LONGEST_PLAIN_FOLDER = 150  # of the 259 characters that a plain path may have
_VERBATIM = "\\\\?\\"
_Overlapped = ctypes.c_uint64 * 4  # whose third word is the offset


def lock(descriptor: int, number: int, *, shared: bool = False, wait: bool = True) -> bool:
    """Take one of a file's numbered locks. Return False if another process holds it.

    Raises:
        OSError: The file system has no locks.
    """
    flags = _EXCLUSIVE * (not shared) | _FAIL_IMMEDIATELY * (not wait)
    locked = kernel32.LockFileEx(_handle(descriptor), flags, 0, 1, 0, _place(number))
    return bool(locked) if ctypes.get_last_error() == _LOCK_VIOLATION else bool(check(locked))


def unlock(descriptor: int, number: int) -> None:
    """Give up a lock, if it is held."""
    kernel32.UnlockFileEx(_handle(descriptor), 0, 1, 0, _place(number))


def take_lock_file(path: str) -> int | None:
    """Make and lock a file. Return its descriptor, or None if another process holds it.

    Raises:
        OSError: It cannot be made, or the file system has no locks.
    """
    # Opening is refused while the last holder removes it.
    descriptor = _patiently(lambda: os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(os.close, descriptor)
        if lock(descriptor, 0, wait=False):
            on_failure.pop_all()
            return descriptor
    return None


def drop_lock_file(path: str, descriptor: int) -> None:
    """Undo `take_lock_file`. If another process has the file open, that one removes it later."""
    unlock(descriptor, 0)
    os.close(descriptor)
    with contextlib.suppress(OSError):
        os.unlink(path)


def replace(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Rename a file over another, in one step.

    Raises:
        BlockingIOError: One of them stayed open in another process.
    """
    try:
        _patiently(lambda: os.replace(source, target))
    except PermissionError as error:
        raise BlockingIOError(errno.EAGAIN, "it is open in another program or read-only") from error


def is_private(status: os.stat_result) -> bool:
    """Return True: who can write to a file is left to the access list of the user's profile."""
    return True


def roomy(folder: str) -> str:
    """Spell an absolute folder so that long names fit in it."""
    if len(folder) <= _LONGEST_PLAIN_FOLDER or folder.startswith((_VERBATIM, "\\\\.\\")):
        return folder
    folder = os.path.abspath(folder)
    return _VERBATIM + (f"UNC{folder[1:]}" if folder.startswith("\\\\") else folder)


def _handle(descriptor: int) -> ctypes.c_void_p:
    return ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))


def _place(number: int) -> ctypes.Array[ctypes.c_uint64]:
    return _Overlapped(0, 0, _FIRST_LOCK + number, 0)


def _patiently(act: Callable[[], T]) -> T:
    """Do something to a file that another process may have open for a moment."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return act()
        time.sleep(pause)
    return act()
