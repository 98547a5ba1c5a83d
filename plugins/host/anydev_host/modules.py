"""Loads objects and shared libraries."""

from __future__ import annotations

from anydev.plugin import Code, Loaded, cached, hookimpl
from anydev_host import elf, libraries, machine, toolchain


class Module:
    def __init__(self, data: bytes, label: str) -> None:
        self.library = libraries.Library(data, label)

    def address(self, symbol: str) -> int:
        return self.library.address(symbol)


@hookimpl
def anydev_load_module(code: Code) -> Loaded:
    label = code.path or "the module"
    elf.read(code.data, code.format, machine.architecture(), label)
    key = ["host", "link", toolchain.link_version(), code.data]
    return Loaded(handle=Module(cached(key, lambda: toolchain.link([code.data], label)), label))


@hookimpl
def anydev_unload_module(module: Module) -> None:
    module.library.close()
