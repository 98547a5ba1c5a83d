"""Keeps pickles loading when code moves between modules.

A pickle names each class and function by its module. Pickles of anydev's objects use the public
names, `anydev.errors` and `anydev.stats`, none of which may move. Any other module that a released
version had, and that a pickle may name, is found through `_MOVED`.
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
    "anydev.plugin.opencl": "anydev.plugin.khronos.opencl",
    "anydev.plugin.spirv": "anydev.plugin.khronos.spirv",
    "anydev.plugin.work": "anydev.plugin",
    "anydev.registry": "anydev",
    "anydev.routing": "anydev",
    "anydev.stream": "anydev",
    "anydev.target": "anydev",
}
"""Each module of an earlier release, and where its names are now."""


def publish(package: str, *exported: Any) -> None:
    """Have pickles name classes and functions by the package that exports them.

    `inspect.getsource` then cannot find a class, so leave out those whose objects pickle otherwise.
    """
    for each in exported:
        each.__module__ = package


def find(module: str, name: str) -> Any:
    """Return what had this name in a module of an earlier release."""
    return getattr(import_module(_MOVED[module]), name)


class _MovedModules:
    """An import hook that makes a stand-in for each module in `_MOVED` that no longer exists."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: find(module.__name__, name)


sys.meta_path.append(_MovedModules())
