"""Loads an extension from the compile cache, and has it built on a miss."""

from __future__ import annotations

import itertools
import os
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from anydev.cache import chain, disk, settings
from anydev.plugin.zig import Zig
from anydev.system.machine import this_machine

_HERE = Path(__file__).parent
_LEAST_CACHE_BYTES = 2**20
_NO_CACHE = (
    "the compile cache, which would keep what zig builds, is off or cannot be written. "
    "Set ANYDEV_CACHE_DIR to a writable folder of your own, and ANYDEV_CACHE_SIZE to 1M or more."
)

_serials = itertools.count()


def load(name: str) -> ModuleType:
    """Return the extension, or raise an error that says why not and what mends it."""
    package, _, stem = name.rpartition(".")
    source = Path(import_module(package).__path__[0], f"{stem}.c")
    headers = [*sorted(source.parent.glob("*.h")), _HERE.with_name("anydev_launch.h")]
    texts = [file.read_bytes() for file in (source, *headers, _HERE / "building.py")]
    # The suffix names the ABI: the version, a debug or free-threaded build, and the C library.
    python = [sys.version, EXTENSION_SUFFIXES[0], this_machine()]
    key: list[str | bytes] = ["extension", name, *python, Zig().version(), *texts]
    return _import(name, chain.support_file(key, lambda: _build(source)))


def _build(source: Path) -> bytes:
    # A build at every start would cost most programs more than the extension saves them.
    folder = disk.writable_folder()
    if not folder or not os.access(folder, os.W_OK) or settings.size_cap() < _LEAST_CACHE_BYTES:
        raise ImportError(_NO_CACHE)
    from anydev.plugin.extensions import building

    return building.build(source, building.this_python())


def _import(name: str, library: bytes) -> ModuleType:
    if not hasattr(os, "memfd_create"):
        if path := disk.as_file(library):
            return _import_file(name, path)
        raise ImportError(_NO_CACHE)
    # A copy in memory loads from a cache that is mounted `noexec`, and outlives its entry on NFS.
    with open(os.memfd_create(name), "wb") as file:
        file.write(library)
        file.flush()
        # The loader hands back a library that it knows by name, and descriptors get reused.
        module = _import_file(name, f"/proc/self/fd/../fd/{'./' * next(_serials)}{file.fileno()}")
    vars(module).pop("__file__", None)  # tools read it, and that path will lead to another file
    return module


def _import_file(name: str, path: str) -> ModuleType:
    loader = ExtensionFileLoader(name, path)
    try:
        module = module_from_spec(ModuleSpec(name, loader, origin=path))
    except ImportError as error:
        raise ImportError(
            f"the system refused to load what zig built ({error}). Reinstall the package from a "
            "wheel, or with a C compiler at hand."
        ) from error
    loader.exec_module(module)
    return module
