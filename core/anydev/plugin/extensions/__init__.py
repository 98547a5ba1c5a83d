"""Imports the optional C extensions of the core and of the shipped plugins.

One that no compiler built at install time is built with zig and kept in the compile cache.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any

states: dict[str, tuple[str, str]] = {}
"""For each extension that was asked for, its state and the reason for it, which may be empty.

The state is "installed", "built" (with zig), "off" or "missing".
"""

_OFF = "off", "ANYDEV_LAUNCHER is set to python. Unset it."


def import_extension(name: str, *, switched: bool = False) -> Any:
    """Import an extension, or return None and note the reason in `states`.

    Once this has succeeded, an `import` statement finds the extension too.

    Args:
        name: Its full name. Its source is the `.c` file of that name, in its package's folder.
        switched: Whether `ANYDEV_LAUNCHER=python` turns it off even where it is installed. That
            setting always keeps zig from building it.
    """
    off = os.environ.get("ANYDEV_LAUNCHER", "").strip().lower() == "python"
    if not (off and switched):
        try:
            extension = import_module(name)
        except ImportError:
            pass
        else:
            states.setdefault(name, ("installed", ""))
            return extension
    if off:
        states[name] = _OFF
    elif name in sys.modules:
        states[name] = "missing", "sys.modules holds None for it."
    elif states.get(name, _OFF) is _OFF:  # what has failed is not tried again
        try:
            from anydev.plugin.extensions import loading

            sys.modules[name] = loading.load(name)
        except Exception as error:  # whatever the cause, Python can do the work
            states[name] = "missing", str(error)
        else:
            states[name] = "built", ""
            return sys.modules[name]
    return None
