"""The libraries that a file names through `@rpath` or by a bare name."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from anydev_host.systems import posix, toolchain
from anydev_host.systems.records import Contents


def locate(contents: Contents, origin: str | None, folders: Sequence[str]) -> list[str]:
    places = list(folders)
    if origin is not None:
        places += [entry.replace("@loader_path", origin) for entry in contents.search_path]
        places.append(origin)
    names = (name.removeprefix("@rpath/") for name in contents.needed if not os.path.isabs(name))
    return [path for name in names if (path := toolchain.first_file(places, name))]


@contextmanager
def preloaded(arch: str, paths: Sequence[str]) -> Iterator[None]:
    """The loader takes a loaded library for any that has its install name."""
    with ExitStack() as loaded:
        for path in paths:
            loaded.callback(posix.unload, posix.open_file(path))
        yield
