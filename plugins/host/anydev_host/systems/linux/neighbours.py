"""The libraries that a file names through `$ORIGIN`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from anydev.plugin import cached
from anydev_host.systems import toolchain
from anydev_host.systems.linux import libraries, linking
from anydev_host.systems.records import Contents


def locate(contents: Contents, origin: str | None, folders: Sequence[str]) -> list[str]:
    if origin is None:  # The linker has recorded `folders`.
        return []
    places = [
        re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, entry)
        for entry in contents.search_path
        if "ORIGIN" in entry
    ]
    paths = (toolchain.first_file(places, name) for name in contents.needed)
    return [path for path in paths if path]


@contextmanager
def preloaded(arch: str, paths: Sequence[str]) -> Iterator[None]:
    """Load an empty library that depends on `paths`, so that others find those by bare names."""
    folders, names = list(map(os.path.dirname, paths)), list(map(os.path.basename, paths))
    key = ["host", "preloader", toolchain.version(arch), linking.version(), *paths]
    handle = libraries.load(cached(key, lambda: linking.link(arch, [], [], folders, names)))
    try:
        yield
    finally:
        libraries.unload(handle)
