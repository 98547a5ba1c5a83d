"""Adds and removes plugins that are not installed as packages."""

from __future__ import annotations

from anydev.errors import ArgumentError
from anydev.names import publish
from anydev.registry import discovery
from anydev.targets import flags
from anydev.targets.syntax import FLAG


def register(plugin: object, name: str) -> None:
    """Add a backend, a compiler or an observer to this process, without packaging it.

    Args:
        plugin: A module or an object whose hooks are marked with `anydev.plugin.hookimpl`, or a
            class to make one from. It is a backend if it implements `anydev_devices`.
        name: Its name, in any case. A backend's name becomes the target flag that picks it.

    Raises:
        ArgumentError: The name is empty or taken, or cannot be a target flag for a backend.
        TargetError: The plugin has no hooks, or breaks their specifications.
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
    """Remove a plugin that `register` added. Devices that it opened keep working.

    Args:
        name: The name that it was registered under.

    Raises:
        ArgumentError: No plugin was registered under that name.
    """
    if not discovery.remove(str(name).lower()):
        raise ArgumentError(f"no plugin was registered as {name!r}")


publish("anydev", register, unregister)
