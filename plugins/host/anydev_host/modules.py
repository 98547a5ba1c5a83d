"""Checks and links a module when it is loaded, and maps it into the process on first use."""

from __future__ import annotations

import hashlib
import math
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anydev.plugin import (
    Code,
    Format,
    KernelInfo,
    Loaded,
    ModuleError,
    Region,
    UnsupportedError,
    Variable,
    hookimpl,
    this_machine,
)
from anydev_host import binaries, libraries, linking, symbols, systems
from anydev_host.devices import MAX_SHARED, MAX_THREADS, Device
from anydev_host.systems.records import UNKNOWN_SIZE, Contents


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
        library = libraries.Library(self._data, self._label, self._neighbours)
        # Not at exit, when a kernel may still be running.
        weakref.finalize(self, library.close).atexit = False
        self._data = b""
        return library


# Code with no variables is the same in every module, so those with one hash share a copy.
_stateless: weakref.WeakValueDictionary[bytes, _SharedCopy] = weakref.WeakValueDictionary()


class _Linked(NamedTuple):
    """Machine code that is ready to map.

    Attributes:
        given: What the code holds, before it is linked.
        variables: The size of each exported variable.
        notes: What the compiler said of each kernel as it lowered it, by symbol.
        stateless: See `Loaded.stateless`.
    """

    copy: _SharedCopy
    given: Contents
    variables: dict[str, int]
    notes: dict[str, Mapping[str, Any]]
    stateless: bool


class Module:
    """A loaded module. Each part of an outline is made and linked when a symbol in it is needed.

    Attributes:
        sanitize: It is loaded on `host-sanitize`.
    """

    def __init__(self, code: Code, whole: _Linked | None, sanitize: bool) -> None:
        self.sanitize = sanitize
        self._finish = code.finish
        self._places = {symbol: index for index, part in enumerate(code.parts) for symbol in part}
        self._parts: dict[int, _Linked] | None = {0: whole} if whole else {}

    def part(self, symbol: str) -> _Linked:
        """Return the code that has a kernel or variable."""
        if (parts := self._parts) is None:
            raise ModuleError("the module was unloaded; compile or load it again")
        if (index := self._places.get(symbol, 0)) not in parts:
            assert self._finish is not None
            # Threads that race here all get the first copy, so that they share its variables.
            parts.setdefault(index, _link(self._finish(index), self.sanitize))
        return parts[index]

    def address(self, symbol: str, suffix: str = "") -> int:
        """Return the address of a kernel or variable, or of the companion that has a suffix."""
        return self.part(symbol).copy.address(symbol + suffix)

    def finished(self, info: KernelInfo) -> KernelInfo:
        """Add to a kernel's description what is known only once its code has been made."""
        if not self._places:
            return info
        return replace(info, extra=self.part(info.symbol).notes[info.symbol])

    def unload(self) -> None:
        self._parts = None


@hookimpl
def anydev_load_module(device: Device, code: Code) -> Loaded:
    if code.parts:
        stateless = not code.extra.get("stateful", True)
        return Loaded(handle=Module(code, None, device.sanitize), stateless=stateless)
    linked = _link(code, device.sanitize)
    loaded = Loaded(handle=Module(code, linked, device.sanitize), stateless=linked.stateless)
    if code.kernels is not None:
        return loaded
    given = linked.given
    return replace(loaded, kernels=symbols.kernels(given), variables=symbols.variables(given))


def _link(code: Code, sanitize: bool) -> _Linked:
    system = systems.current()
    if code.arch not in ("", system.arch):  # ELF does not record the operating system.
        raise ModuleError(f"it was built for {code.arch}, and this machine is {system.arch}")
    given = linked = binaries.read(system, code.data, code.format)
    symbols.check_mode(given, code.kernels, sanitize)
    data, neighbours = code.data, []
    if code.format != "shared-library":
        folders, names = code.extra.get("library_dirs", ()), code.extra.get("libraries", ())
        data = linking.link_object(system, data, given.undefined, folders, names)
        linked = binaries.read(system, data, "shared-library")
        if names:
            neighbours = system.neighbours.locate(linked, None, folders)
    elif code.path:
        origin = os.path.dirname(os.path.abspath(code.path))
        neighbours = system.neighbours.locate(given, origin, ())
    _check_symbols(linked)
    copy = _SharedCopy(data, neighbours, code.path or "the module")
    stateless = not (given.stateful or neighbours)
    if stateless:
        copy = _stateless.setdefault(hashlib.sha256(data).digest(), copy)
    # Other libraries may have variables, which end when the last module that needs them does.
    stateless = stateless and not code.extra.get("libraries") and code.format != "shared-library"
    notes = {info.symbol: info.extra for info in code.kernels or ()}
    return _Linked(copy, given, linked.variables, notes, stateless)


@hookimpl
def anydev_bundle_check(code: Code, format: Format) -> None:
    sanitize = "sanitize" in format.features
    # Only the machine that loads the bundle must have the libraries to link it with.
    if code.extra.get("libraries") or format.arch != this_machine():
        given = binaries.read(systems.System(format.arch), code.data, code.format)
        symbols.check_mode(given, code.kernels, sanitize)
    else:
        _link(code, sanitize)
    for info in code.kernels or ():
        shared, threads = info.shared_bytes or 0, math.prod(info.block or ())
        if shared > MAX_SHARED or threads > MAX_THREADS:
            raise ModuleError(
                f"{info.name} needs {shared:,} bytes of local memory and a block of {threads:,}, "
                f"and the limits are {MAX_SHARED:,} and {MAX_THREADS:,}"
            )


@hookimpl
def anydev_unload_module(module: Module) -> None:
    module.unload()


@hookimpl
def anydev_get_global(module: Module, variable: Variable) -> Region:
    symbol = variable.symbol or variable.name
    sizes = module.part(symbol).variables
    if symbol not in sizes:
        raise ModuleError(f"{variable.name} is read-only or not exported, so it has no buffer")
    if (nbytes := sizes[symbol]) == UNKNOWN_SIZE:
        if variable.dtype is None or variable.shape is None:
            raise UnsupportedError(
                f"a binary for {systems.architecture()} does not record the size of "
                f"{variable.name}; compile its source, or add a function that copies it"
            )
        nbytes = variable.dtype.itemsize * math.prod(variable.shape)
    return Region(module.address(symbol), 0, nbytes)


def _check_symbols(contents: Contents) -> None:
    if not contents.undefined:
        return
    loader = systems.current().libraries
    if missing := loader.unresolved(contents.undefined, contents.needed):
        raise binaries.unresolved_error([loader.demangle(symbol) for symbol in missing])
