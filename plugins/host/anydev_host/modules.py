"""Checks and links a module when it is loaded, and maps it into the process on first use."""

from __future__ import annotations

import hashlib
import math
import os
import re
import threading
import weakref
from collections.abc import Sequence
from dataclasses import replace

from anydev.plugin import Code, Loaded, ModuleError, Region, Variable, hookimpl
from anydev_host import elf, libraries, linking, machine, symbols
from anydev_host.devices import MAX_SHARED, MAX_THREADS

_MOST_LISTED = 8


class _SharedCopy:
    """One copy of a shared library. It is unloaded when the last module that uses it goes."""

    def __init__(self, data: bytes, neighbours: Sequence[str], label: str) -> None:
        self._data, self._neighbours, self._label = data, neighbours, label
        self._lock = threading.Lock()
        self._library: libraries.Library | None = None
        self._addresses: dict[str, int] = {}

    def address(self, symbol: str) -> int:
        if symbol not in self._addresses:
            with self._lock:
                self._library = self._library or self._open()
                self._addresses[symbol] = self._library.address(symbol)
        return self._addresses[symbol]

    def _open(self) -> libraries.Library:
        preloader = None
        if self._neighbours:
            preloader = libraries.Library(linking.link_preloader(self._neighbours), self._label)
        try:
            library = libraries.Library(self._data, self._label)
        finally:
            if preloader:
                preloader.close()
        # Not at exit, when a kernel may still be running.
        weakref.finalize(self, library.close).atexit = False
        self._data = b""
        return library


# Code with no variables is the same in every module, so those with one hash share a copy.
_stateless: weakref.WeakValueDictionary[bytes, _SharedCopy] = weakref.WeakValueDictionary()


class Module:
    def __init__(self, copy: _SharedCopy, variables: dict[str, int]) -> None:
        self.copy: _SharedCopy | None = copy
        self.variables = variables

    def address(self, symbol: str) -> int:
        if (copy := self.copy) is None:
            raise ModuleError("the module was unloaded; compile or load it again")
        return copy.address(symbol)


@hookimpl
def anydev_load_module(code: Code) -> Loaded:
    arch = machine.architecture()
    if code.arch not in ("", arch):  # ELF does not record the operating system.
        raise ModuleError(f"it was built for {code.arch}, and this machine is {arch}")
    given = linked = elf.read(code.data, code.format, arch)
    data, neighbours = code.data, []
    if code.format == "cpu-object":
        folders, names = code.extra.get("library_dirs", ()), code.extra.get("libraries", ())
        data = linking.link_object(data, given.undefined, folders, names)
        linked = elf.read(data, "shared-library", arch)
    elif code.path:
        neighbours = _neighbours(given, code.path)
    _check_symbols(linked)
    copy = _SharedCopy(data, neighbours, code.path or "the module")
    stateless = not (given.stateful or neighbours)
    if stateless:
        copy = _stateless.setdefault(hashlib.sha256(data).digest(), copy)
    # Other libraries may have variables, which end when the last module that needs them does.
    stateless = stateless and not code.extra.get("libraries") and code.format == "cpu-object"
    loaded = Loaded(handle=Module(copy, linked.variables), stateless=stateless)
    if code.kernels is not None:
        return loaded
    return replace(loaded, kernels=symbols.kernels(given), variables=symbols.variables(given))


@hookimpl
def anydev_bundle_check(code: Code) -> None:
    if code.extra.get("libraries"):  # Only the machine that loads the bundle must have them.
        elf.read(code.data, code.format, machine.architecture())
    else:
        anydev_load_module(code)
    for info in code.kernels or ():
        shared, threads = info.shared_bytes or 0, math.prod(info.block or ())
        if shared > MAX_SHARED or threads > MAX_THREADS:
            raise ModuleError(
                f"{info.name} needs {shared:,} bytes of local memory and a block of {threads:,}, "
                f"and the limits are {MAX_SHARED:,} and {MAX_THREADS:,}"
            )


@hookimpl
def anydev_unload_module(module: Module) -> None:
    module.copy = None


@hookimpl
def anydev_get_global(module: Module, variable: Variable) -> Region:
    symbol = variable.symbol or variable.name
    if symbol not in module.variables:
        raise ModuleError(f"{variable.name} is read-only or not exported, so it has no buffer")
    return Region(module.address(symbol), 0, module.variables[symbol])


def _neighbours(contents: elf.Contents, path: str) -> list[str]:
    """Find the libraries that a file names through `$ORIGIN`, which a copy in memory lacks."""
    origin = os.path.dirname(os.path.abspath(path))
    folders = [
        re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, entry)
        for entry in contents.search_path
        if "ORIGIN" in entry
    ]
    paths = (
        next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)
        for name in contents.needed
    )
    return [path for path in paths if path]


def _check_symbols(contents: elf.Contents) -> None:
    if not contents.undefined:
        return
    if missing := libraries.unresolved(contents.undefined, contents.needed):
        names = ", ".join(libraries.demangle(symbol) for symbol in missing[:_MOST_LISTED])
        more = f" and {len(missing) - _MOST_LISTED} more" if len(missing) > _MOST_LISTED else ""
        raise ModuleError(
            f"unresolved symbol: the module uses {names}{more}, which neither it nor a library "
            "of this process defines. Define it, or name its library with options=['-lNAME']"
        )
