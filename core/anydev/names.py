"""Keeps pickles loading when code moves between modules.

A pickle names each class and function by its module. New pickles use the public names, which never
move. The modules that older pickles name are found through `_MOVED`.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "anydev.cache.statistics": "anydev.stats",
    "anydev.hardware": "anydev",
    "anydev.implementation": "anydev.errors",
    "anydev.launch.bound": "anydev",
    "anydev.launch.graph": "anydev",
    "anydev.launch.kernel": "anydev",
    "anydev.memory.buffer": "anydev",
    "anydev.memory.copies": "anydev",
    "anydev.memory.importing": "anydev",
    "anydev.memory.mirror": "anydev",
    "anydev.memory.pools": "anydev.stats",
    "anydev.modules.module": "anydev.api.module",
    "anydev.plugin.opencl": "anydev.plugin",
    "anydev.plugin.spirv": "anydev.plugin",
    "anydev.plugin.work": "anydev.plugin",
    "anydev.routing": "anydev",
    "anydev.stream": "anydev",
    "anydev.target": "anydev",
}
"""Each module that no longer exists, and where its names are now."""


def publish(package: str, *exported: Any) -> None:
    """Have pickles and tracebacks name classes and functions by the package that exports them."""
    for each in exported:
        each.__module__ = package


class _MovedModules:
    """An import hook that makes a stand-in for each module in `_MOVED`."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = import_module(_MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(home, name)


sys.meta_path.append(_MovedModules())
