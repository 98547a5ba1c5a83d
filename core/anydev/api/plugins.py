"""Adding and removing plugins by hand."""

from __future__ import annotations

from anydev.errors import ArgumentError
from anydev.names import publish
from anydev.registry import discovery
from anydev.targets import flags
from anydev.targets.syntax import FLAG


def register(plugin: object, name: str) -> None:
    """Add a plugin without packaging it: a module or object with `@hookimpl` functions.

    One that implements `anydev_devices` is a backend, and `name` becomes its API flag. Any other
    is a compiler or an observer.
    """
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"a plugin's name must be a string, not {name!r}")
    checked = discovery.read(plugin, name := name.lower())
    if checked.is_backend and not FLAG.fullmatch(name):
        raise ArgumentError(
            f"a backend's name is a target flag, so {name!r} may have only letters, digits and '_'"
        )
    if checked.is_backend and flags.is_reserved(name):
        raise ArgumentError(f"{name!r} means something else in a target. Choose another name.")
    discovery.add(checked)


def unregister(name: str) -> None:
    """Remove a plugin that `register` added. Devices that it opened keep working."""
    if not discovery.remove(str(name).lower()):
        raise ArgumentError(f"no plugin was registered as {name!r}")


publish("anydev", register, unregister)
