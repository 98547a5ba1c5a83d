"""Cache entries as files: checksummed, written atomically, private and capped in size."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import time

from anydev.cache import settings
from anydev.system import files

# A cache folder may hold other things, so entries live one level down, in a folder that is ours.
_LAYOUT = "v1"
_MAGIC = b"anydev cache 1\n\0"
_SEAL_BYTES = len(_MAGIC) + hashlib.sha256().digest_size
_LARGEST_ENTRY = 2**30
_OUR_FILE = re.compile(r"[0-9a-f]{64}(?:\.library)?(\.lock|\.[0-9a-f]+\.part)?")
_ABANDONED_SECONDS = 3600

# For each folder, how many more bytes this process may write before it measures the folder again.
_allowance: dict[str, int] = {}


def seal(key: str, payload: bytes) -> bytes:
    """Make an entry. Its checksum covers the key, so a file under the wrong name is refused."""
    checksum = hashlib.sha256(key.encode())
    checksum.update(payload)
    return _MAGIC + checksum.digest() + payload


def unseal(key: str, entry: bytes) -> bytes | None:
    """Return an entry's payload, or None if it is damaged."""
    payload = entry[_SEAL_BYTES:]
    return payload if seal(key, payload) == entry else None


def read_own(key: str) -> bytes | None:
    """Read an entry from the user's folder, and mark it as recently used."""
    folder = settings.user_folder()
    if folder is None or not settings.size_cap():
        return None
    payload = read(folder, key, own=True)
    if payload is not None:
        _touch(folder, key)
    return payload


def read(folder: str, key: str, *, own: bool = False) -> bytes | None:
    """Read an entry. With `own`, refuse one that others could have written, as it holds code."""
    entry = _read_file(folder, key, own=own)
    return None if entry is None else unseal(key, entry)


def _read_file(folder: str, name: str, *, own: bool) -> bytes | None:
    path = os.path.join(_entries(folder), name)
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > _LARGEST_ENTRY or (own and not files.is_private(status)):
                return None
            return file.read()
    except OSError:
        return None


def writable_folder() -> str | None:
    """Make the folder that entries go in and return it, or warn and return None."""
    if not settings.size_cap():
        return None
    root = settings.user_folder()
    if root is None:
        _warn_unusable("there is no home folder")
        return None
    folder = _entries(root)
    try:
        if not os.path.isdir(folder):
            os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
            os.makedirs(folder, mode=0o700, exist_ok=True)
        if files.is_private(os.stat(folder)):
            return folder
        _warn_unusable(f"other users can write to {folder}")
    except OSError as error:
        _warn_unusable(f"{root} cannot be used ({error.strerror})")
    return None


def write(key: str, payload: bytes) -> None:
    """Store an entry in the user's folder if that is possible."""
    _write_file(key, seal(key, payload))


def as_file(library: bytes) -> str | None:
    """Return a file that holds just these bytes, for the system's loader, or None if none can.

    It is counted, evicted and cleared as an entry is.
    """
    name = f"{hashlib.sha256(library).hexdigest()}.library"
    own = settings.user_folder() if settings.size_cap() else None
    if own and _read_file(own, name, own=True) == library:
        return _touch(own, name)
    for folder in settings.readonly_folders():
        if _read_file(folder, name, own=False) == library:
            return os.path.join(_entries(folder), name)
    _write_file(name, library)
    return _touch(own, name) if own and _read_file(own, name, own=True) == library else None


def _touch(folder: str, name: str) -> str:
    """Mark a file as recently used, and return its path."""
    path = os.path.join(_entries(folder), name)
    with contextlib.suppress(OSError):
        os.utime(path)
    return path


def _write_file(name: str, data: bytes) -> None:
    cap = settings.size_cap()
    size = len(data)
    if size > min(cap, _LARGEST_ENTRY) or (folder := writable_folder()) is None:
        return
    path = os.path.join(folder, name)
    part = f"{path}.{os.urandom(8).hex()}.part"
    try:
        # No fsync: an entry that a power cut tears fails its checksum and is rebuilt.
        with open(part, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        files.replace(part, path)
    except BlockingIOError:  # another process is reading the old entry, which can stay
        _remove(part)
        return
    except OSError as error:
        _remove(part)
        _warn_unusable(f"{folder} cannot be written ({error.strerror})")
        return
    _allowance[folder] = min(_allowance.get(folder, 0), cap // 16) - size
    if _allowance[folder] < 0:
        _allowance[folder] = cap - _evict(root=os.path.dirname(folder), cap=cap, keep=path)


def usage(root: str) -> tuple[int, int]:
    """Count the entries in a cache folder, and their bytes."""
    sizes = [status.st_size for _, status, is_entry in _files(root) if is_entry]
    return len(sizes), sum(sizes)


def clear() -> None:
    """Remove every entry from the user's folder, and what killed writers left there."""
    if (root := settings.user_folder()) is not None:
        for _, _, path in _sweep(root):
            _remove(path)


def _evict(root: str, cap: int, keep: str) -> int:
    """Remove the entries used longest ago if the folder is over its cap; return what remains."""
    entries = _sweep(root)
    total = sum(size for _, size, _ in entries)
    if total > cap:
        for _, size, path in sorted(entries):
            if total <= cap * 0.9:  # leave room, so that the next write need not measure again
                break
            if path != keep and _remove(path):
                total -= size
    return total


def _sweep(root: str) -> list[tuple[int, int, str]]:
    """Remove what killed writers left, and list each entry's time of last use, size and path."""
    entries = []
    for path, status, is_entry in _files(root):
        if is_entry:
            entries.append((status.st_mtime_ns, status.st_size, path))
        elif time.time() - status.st_mtime > _ABANDONED_SECONDS:
            _remove(path)
    return entries


def _files(root: str) -> list[tuple[str, os.stat_result, bool]]:
    """List our files: the path, its status, and whether it is a finished entry."""
    found = []
    with contextlib.suppress(OSError), os.scandir(_entries(root)) as listing:
        for item in listing:
            if match := _OUR_FILE.fullmatch(item.name):
                with contextlib.suppress(OSError):  # another process has just removed it
                    found.append((item.path, item.stat(), match[1] is None))
    return found


def _entries(root: str) -> str:
    return files.roomy(os.path.join(root, _LAYOUT))


def _remove(path: str) -> bool:
    """Remove a file, and tell whether it is gone. On Windows, one that is open stays."""
    try:
        os.unlink(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _warn_unusable(reason: str) -> None:
    settings.warn_once(
        str(settings.user_folder()),
        f"compiled kernels will not be kept between runs: {reason}. "
        "Set ANYDEV_CACHE_DIR to a writable folder of your own.",
    )
