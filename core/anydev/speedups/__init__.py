"""The optional C extensions. Python does the work of one that is missing or turned off."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any


def load(name: str) -> Any:
    """Import one of the extensions, or return None."""
    if os.environ.get("ANYDEV_LAUNCHER", "").strip().lower() == "python":
        return None
    try:
        return import_module(f"{__name__}.{name}")
    except ImportError:
        return None
