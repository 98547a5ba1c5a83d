"""Finds plugins, checks their hooks, and passes hook calls through the observers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Answer for the names that older pickles expect here."""
        if name not in ("register", "unregister", "ContestedFlag"):
            raise AttributeError(f"module 'anydev.registry' has no attribute {name!r}")
        return getattr(import_module("anydev.errors" if name[0] == "C" else "anydev"), name)
