"""The optional C extensions. Python does the work of one that is missing or turned off."""

from __future__ import annotations

from typing import Any

from anydev.plugin.extensions import import_extension

NAMES = ("_launcher", "_recycling", "_copier")


def load(name: str) -> Any:
    """Import one of the extensions, or return None."""
    return import_extension(f"{__name__}.{name}", switched=True)
