"""The sanitizer of `host-sanitize`. Its C files are built on first use, and kept in the cache."""

from __future__ import annotations

import ctypes
import os
import threading
from pathlib import Path

from anydev_host import libraries, linking, systems
from anydev_host.systems.toolchain import PACKAGE

_opening = threading.Lock()
_library: libraries.Library | None = None


def sources(system: systems.System) -> list[Path]:
    own, shared = Path(__file__).parent.glob("*.[ch]"), (PACKAGE / "runtime").glob("*.h")
    return [*sorted(own), *sorted(shared), system.folder / "system.c"]


def library() -> libraries.Library:
    """Return the process's one copy of the sanitizer's C library. It is never unloaded."""
    global _library
    if _library is None:
        with _opening:
            _library = _library or linking.own_library(sources(systems.current()))
    return _library


def _restart_in_child() -> None:
    global _opening
    _opening = threading.Lock()
    if _library is not None:
        ctypes.CFUNCTYPE(None)(_library.address("sanitizer_restart"))()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_in_child)
