"""Keeps the files that loaders read: the library, and a folder that lists every driver."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

import anydev
from anydev_icd.native import building
from anydev_icd.native.building import LIBRARY, SECOND

VENDORS = "vendors"


def prepare(drivers: Sequence[bytes], aliases: Mapping[str, str]) -> Path:
    """Return a folder with `LIBRARY` and `VENDORS`.

    It is kept in the user's cache, since a child process that outlives this one would otherwise
    lose the other drivers too. Without a cache, it is among the temporary files.

    Args:
        drivers: The libraries of the other drivers.
        aliases: Names that the folder gets too, each with the library that it stands for.
    """
    if sys.platform != "linux":  # so that mypy skips the rest on other systems
        raise NotImplementedError
    files = {LIBRARY: building.library(), SECOND: building.second()}
    files |= {name: building.alias(name, needed) for name, needed in aliases.items()}
    try:
        home = Path(platformdirs.user_cache_dir("anydev-icd", appauthor=False, ensure_exists=True))
        if not os.statvfs(home).f_flag & os.ST_NOEXEC:
            return _fill(home.absolute(), files, drivers)
    except (OSError, RuntimeError):  # no home folder, or one that cannot be written
        pass
    home = Path(tempfile.gettempdir(), f"anydev-icd-{os.getuid()}").absolute()
    home.mkdir(0o700, exist_ok=True)
    if (status := home.lstat()).st_uid != os.getuid() or status.st_mode & 0o022:
        raise anydev.UnsupportedError(
            f"other users can write to {home}, so no library can be kept there. Set XDG_CACHE_HOME "
            "or TMPDIR to a folder of your own."
        )
    return _fill(home, files, drivers)


def _fill(home: Path, files: dict[str, bytes], drivers: Sequence[bytes]) -> Path:
    key = b"\0".join([os.fsencode(home), *files.values(), *drivers])
    folder = home / hashlib.sha256(key).hexdigest()[:24]
    if all((folder / name).exists() for name in (*files, VENDORS)):
        return folder
    with tempfile.TemporaryDirectory(dir=home) as name:
        draft = Path(name, "draft")
        (draft / VENDORS).mkdir(parents=True)
        for file, data in files.items():
            (draft / file).write_bytes(data)
        _list_in_order(draft / VENDORS, [os.fsencode(folder / SECOND), *drivers])
        folder.mkdir(exist_ok=True)
        for part in list(draft.iterdir()):  # each arrives whole, also if processes race
            try:
                part.rename(folder / part.name)
            except OSError:
                if not (folder / part.name).exists():
                    raise
    return folder


def _list_in_order(folder: Path, libraries: Sequence[bytes]) -> None:
    """Write an `.icd` file for each library. Older loaders go by the order of the directory."""
    for number in range(len(libraries)):
        (folder / f"{number}.icd").touch()
    for name, library in zip(os.listdir(folder), libraries, strict=True):
        (folder / name).write_bytes(library + b"\n")
