"""Finds plugins. A backend is imported only when a target needs it.

A plugin that fails to import does not affect the others.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from anydev.errors import ArgumentError, ContestedFlag, PluginFault, TargetError
from anydev.registry import observers, shipped
from anydev.registry.validation import Plugin
from anydev.system import forking

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_BACKENDS = "anydev.backends"
_PLUGINS = "anydev.plugins"

lock = threading.RLock()
_registered: dict[str, Plugin] = {}
_imported: dict[str, Plugin | TargetError] = {}
_registered_plugins: dict[str, Plugin] = {}
_installed_plugins: dict[str, Plugin] | None = None

failures: dict[str, str] = {}
"""Why each compiler or observer that `plugins` tried could not be loaded."""


@cache
def _entry_points() -> dict[str, dict[str, list[EntryPoint]]]:
    from importlib.metadata import distributions

    found: dict[str, dict[str, list[EntryPoint]]] = {_BACKENDS: {}, _PLUGINS: {}}
    for distribution in distributions():
        try:
            if "[anydev." not in (distribution.read_text("entry_points.txt") or ""):
                continue
            entries = [entry for entry in distribution.entry_points if entry.group in found]
        except (OSError, ValueError, TypeError):
            continue  # one package's damaged metadata must not hide the others
        for entry in entries:
            claims = found[entry.group].setdefault(entry.name.lower(), [])
            if all(entry.value != claim.value for claim in claims):
                claims.append(entry)
    return found


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _import(entry: EntryPoint, check: Callable[[Plugin], None]) -> Plugin:
    try:
        source = entry.load()
        source = source() if isinstance(source, type) else source
        plugin = Plugin(entry.name.lower(), source, lambda: f"the package {_package(entry)}")
        check(plugin)
        observers.add(f"{entry.group}:{entry.value}", plugin.wrappers)
    except PluginFault:
        raise
    except (Exception, SystemExit) as error:
        raise TargetError(
            f"the plugin {entry.name!r} from the package {_package(entry)} failed to import: "
            f"{type(error).__name__}: {error}. Repair, reinstall or remove that package."
        ) from error
    return plugin


def drop_frames(error: BaseException | None) -> None:
    """Turn a kept error's tracebacks into text: frames would keep the caller's buffers alive."""
    import traceback

    if error is not None and error.__traceback__ is not None:
        error.add_note("".join(traceback.format_tb(error.__traceback__)).rstrip())
        error.__traceback__ = None
        drop_frames(error.__cause__)
        drop_frames(error.__context__)


def not_installed(flag: str) -> str:
    """Say that a backend is not installed, and how to install it."""
    fix = (
        f"In a clone of anydev, run: pip install {shipped.FOLDERS[flag]}"
        + shipped.OTHER_FOLDERS.get(flag, "")
        if flag in shipped.FOLDERS
        else "Install the package that provides it."
    )
    return f"the {flag} backend is not installed. {fix}"


def _entry_point(flag: str) -> EntryPoint:
    claims = _entry_points()[_BACKENDS].get(flag)
    if flag in shipped.WITHDRAWN and not claims:
        raise TargetError(shipped.WITHDRAWN[flag])
    if not claims:
        raise TargetError(not_installed(flag))
    if len(claims) == 1:
        return claims[0]
    variable = f"ANYDEV_BACKEND_{flag.upper()}"
    choice = os.environ.get(variable, "").strip()
    for claim in claims:
        if _canonical(choice) in (_canonical(_package(claim)), _canonical(claim.module)):
            return claim
    raise ContestedFlag(
        f"the packages {' and '.join(sorted(map(_package, claims)))} each claim the flag {flag!r}. "
        f"Set {variable} to the name of one" + (f", not {choice!r}." if choice else ".")
    )


def _canonical(package: str) -> str:
    return package.lower().replace("_", "-").replace(".", "-")


def installed() -> list[str]:
    """List the API flags that have a backend, working or not."""
    return sorted({*_entry_points()[_BACKENDS], *_registered})


def api_flags() -> frozenset[str]:
    """Return every flag that names a backend, installed or not."""
    return frozenset((*shipped.FOLDERS, *shipped.WITHDRAWN, *installed()))


def backend(flag: str) -> Plugin:
    """Import the backend that an API flag names, or raise `TargetError` with the reason."""
    with lock:
        if flag in _registered:
            return _registered[flag]
        entry = _entry_point(flag)
        if entry.value not in _imported:
            try:
                _imported[entry.value] = _import(entry, Plugin.check_backend)
            except TargetError as error:
                _imported[entry.value] = error
                drop_frames(error)
        found = _imported[entry.value]
    if isinstance(found, TargetError):
        raise TargetError(str(found)) from found.__cause__
    return found


def is_loaded(flag: str) -> bool:
    """Tell whether a backend has been imported."""
    claims = _entry_points()[_BACKENDS].get(flag, ())
    return flag in _registered or any(claim.value in _imported for claim in claims)


def aliases(plugin: Plugin) -> list[str]:
    """List the API flags that name a backend."""
    values = {value for value, found in _imported.items() if found is plugin}
    entries = _entry_points()[_BACKENDS]
    return [
        *(flag for flag, claims in entries.items() if any(c.value in values for c in claims)),
        *(flag for flag, found in _registered.items() if found is plugin),
    ]


def _check_plugin(plugin: Plugin) -> None:
    if any(map(plugin.has, ("devices", "malloc", "free", "copy", "sync", "launch"))):
        raise plugin.fault(
            f"implements a backend's hooks. A backend belongs in the group {_BACKENDS!r}, and an "
            "observer marks its hooks @hookimpl(wrapper=True)."
        )
    if not plugin.functions and not plugin.wrappers and (hint := plugin.hint()):
        raise plugin.fault(f"has no function marked @hookimpl.{hint}")
    plugin.check_compilers()


def plugins() -> list[Plugin]:
    """List the compilers and observers, those registered by hand first. The first call imports."""
    global _installed_plugins
    with lock:
        if _installed_plugins is None:
            _installed_plugins = {}  # first, since a plugin may use anydev as it is imported
            for name, claims in sorted(_entry_points()[_PLUGINS].items()):
                for entry in claims:
                    try:
                        _installed_plugins[entry.value] = _import(entry, _check_plugin)
                    except TargetError as error:
                        failures[name] = str(error)
        return [*reversed(_registered_plugins.values()), *_installed_plugins.values()]


def read(plugin: object, name: str) -> Plugin:
    """Read the hooks of a module, an object or a class that is to be registered by hand."""
    source = plugin() if isinstance(plugin, type) else plugin
    origin = getattr(source, "__name__", type(source).__qualname__)
    checked = Plugin(name, source, lambda: origin)
    if not checked.functions and not checked.wrappers:
        raise checked.fault(f"has no function marked @hookimpl.{checked.hint()}")
    return checked


def add(plugin: Plugin) -> None:
    """Register what `read` returned."""
    name = plugin.name
    with lock:
        taken = name in _registered or name in _registered_plugins
        if taken or (plugin.is_backend and name in installed()):
            raise ArgumentError(f"a plugin named {name!r} exists already. Choose another name.")
        if plugin.is_backend:
            plugin.check_backend()
            twins = (other for other in _registered.values() if other.source is plugin.source)
            _registered[name] = next(twins, plugin)
        else:
            plugin.check_compilers()
            _registered_plugins[name] = plugin
        observers.add(name, plugin.wrappers)


def remove(name: str) -> bool:
    """Undo `add`, and tell whether there was such a plugin."""
    with lock:
        if found := _registered.pop(name, None) or _registered_plugins.pop(name, None):
            observers.remove(name)
        return found is not None


def _after_fork() -> None:
    global lock
    lock = threading.RLock()


forking.in_child(_after_fork)
