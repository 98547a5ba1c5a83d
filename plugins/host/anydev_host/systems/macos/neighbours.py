"""The libraries that a file names through `@rpath` or by a relative path."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from anydev_host.systems import posix, toolchain
from anydev_host.systems.macos.linking import USUAL_FOLDERS
from anydev_host.systems.records import Contents


def locate(contents: Contents, origin: str | None, folders: Sequence[str]) -> list[str]:
    places = [*folders, *USUAL_FOLDERS]
    if origin is not None:
        places = [*(each.replace("@loader_path", origin) for each in contents.search_path), origin]
    names = (name.removeprefix("@rpath/") for name in contents.needed if not os.path.isabs(name))
    # By default a library's name is the path that it was built at, such as `build/libx.dylib`.
    paths = (
        toolchain.first_file(places, name) or toolchain.first_file(places, os.path.basename(name))
        for name in names
    )
    return [path for path in paths if path]


@contextmanager
def preloaded(arch: str, paths: Sequence[str]) -> Iterator[None]:
    """The loader takes a loaded library for any that has its install name."""
    with ExitStack() as loaded:
        for path in paths:
            loaded.callback(posix.unload, posix.open_file(path))
        yield
