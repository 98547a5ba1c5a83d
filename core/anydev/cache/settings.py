"""Where the cache lives and how large it may grow. Read on each use, so changes take effect."""

from __future__ import annotations

import os
import re
import sys
import warnings

import platformdirs

DEFAULT_CAP = 2**30

_warned: set[str] = set()


def user_folder() -> str | None:
    """Return the user's cache folder, or None if the user has no home folder."""
    if chosen := os.environ.get("ANYDEV_CACHE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    try:
        return platformdirs.user_cache_dir("anydev", appauthor=False, opinion=False)
    except RuntimeError:  # no home folder
        return None


def readonly_folders() -> list[str]:
    """List the prebuilt caches to consult after the user's own."""
    folders = os.environ.get("ANYDEV_CACHE_READONLY", "").split(os.pathsep)
    return [os.path.abspath(os.path.expanduser(folder)) for folder in folders if folder]


def size_cap() -> int:
    """Return the most bytes to keep in the user's folder. With 0 the folder is not used."""
    text = os.environ.get("ANYDEV_CACHE_SIZE", "").strip()
    if not text:
        return DEFAULT_CAP
    if match := re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) *(?:([KMGT])I?)?B?", text.upper()):
        return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
    warn_once(text, f"ANYDEV_CACHE_SIZE={text!r} is not a size such as 500M or 2G; using 1G")
    return DEFAULT_CAP


def warn_once(subject: str, message: str) -> None:
    """Warn, unless this process has already warned about `subject`."""
    if subject in _warned:
        return
    _warned.add(subject)
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        # Even under `-W error`, trouble with the cache must not fail the compile.
        print(f"anydev: {message}", file=sys.stderr)
