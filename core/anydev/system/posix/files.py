"""Locks, replaces and vets files that other processes use too.

The locks are POSIX record locks: they end with their process, a forked child does not inherit them,
and NFS knows them.
"""

from __future__ import annotations

import contextlib
import os
import sys

assert sys.platform != "win32"

BINARY = 0
"""The flag of `os.open` that leaves line ends as they are."""
NO_WAIT = os.O_NONBLOCK
"""The flag of `os.open` that keeps a named pipe from blocking it."""


def lock(descriptor: int, number: int, *, shared: bool = False, wait: bool = True) -> bool:
    """Take one of a file's numbered locks. Return False if another process holds it.

    Raises:
        OSError: The file system has no locks.
    """
    import fcntl

    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.lockf(descriptor, kind if wait else kind | fcntl.LOCK_NB, 1, number)
    except (BlockingIOError, PermissionError):
        return False
    return True


def unlock(descriptor: int, number: int) -> None:
    """Give up a lock, if it is held."""
    import fcntl

    with contextlib.suppress(OSError):
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, number)


def take_lock_file(path: str) -> int | None:
    """Make and lock a file. Return its descriptor, or None if another process holds it.

    Raises:
        OSError: It cannot be made, or the file system has no locks.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    with contextlib.ExitStack() as on_failure, contextlib.suppress(FileNotFoundError):
        on_failure.callback(os.close, descriptor)
        # Each holder removes the file, so the one just locked may be gone already.
        if lock(descriptor, 0, wait=False) and os.path.samestat(os.stat(descriptor), os.stat(path)):
            on_failure.pop_all()
            return descriptor
    return None


def drop_lock_file(path: str, descriptor: int) -> None:
    """Undo `take_lock_file`."""
    with contextlib.suppress(OSError):
        os.unlink(path)
    os.close(descriptor)


def replace(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Rename a file over another, in one step."""
    os.replace(source, target)


def is_private(status: os.stat_result) -> bool:
    """Tell whether only this user can write to a file or a folder."""
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def roomy(folder: str) -> str:
    """Spell an absolute folder so that long names fit in it, as they always do here."""
    return folder
