"""Modules: from what a user hands over to code loaded on a device."""

from anydev.modules.module import Module, compile_module, load_module

__all__ = ["Module", "compile_module", "load_module"]
