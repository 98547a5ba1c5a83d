"""`anydev cache`: show or clear the compile cache."""

from __future__ import annotations

import argparse

from anydev import cache
from anydev.cache import disk, settings
from anydev.messages import render_table


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("action", choices=("info", "clear"), nargs="?", default="info")


def run(args: argparse.Namespace) -> int:
    """List the folders, or empty the user's."""
    folder = settings.user_folder()
    if args.action == "clear":
        return _clear(folder)
    rows = [("user", folder, _size(settings.size_cap()))] if folder else []
    rows += [("read-only", site, "-") for site in settings.readonly_folders()]
    table = []
    for kind, path, cap in rows:
        entries, size = disk.usage(path)
        table.append((kind, entries, _size(size), cap, path))
    print(render_table(("cache", "entries", "size", "cap", "folder"), table))
    if folder is None:
        print("There is no home folder, so nothing is kept between runs. Set ANYDEV_CACHE_DIR.")
    return 0


def _clear(folder: str | None) -> int:
    if folder is None:
        print("There is no cache folder to clear.")
        return 0
    entries, size = disk.usage(folder)
    cache.clear()
    left, left_size = disk.usage(folder)
    print(f"Removed {entries - left} entries ({_size(size - left_size)}) from {folder}")
    if left:
        print(f"{left} remain; the folder may be read-only or in use.")
    return 1 if left else 0


def _size(count: int) -> str:
    for unit, power in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> power > 0:
            return f"{count / 2**power:.1f} {unit}"
    return f"{count} B"
