"""The DLLs that lie beside a file, or in the folders that it was linked with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from anydev_host.systems import toolchain
from anydev_host.systems.records import Contents
from anydev_host.systems.windows import libraries


def locate(contents: Contents, origin: str | None, folders: Sequence[str]) -> list[str]:
    places = folders if origin is None else [origin]
    return [path for name in contents.needed if (path := toolchain.first_file(places, name))]


@contextmanager
def preloaded(arch: str, paths: Sequence[str]) -> Iterator[None]:
    """The loader takes a loaded DLL for any that has its name."""
    with ExitStack() as loaded:
        for path in paths:
            loaded.callback(libraries.unload, libraries.open_file(path))
        yield
