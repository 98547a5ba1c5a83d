"""Writes a new backend's package from the templates in this folder."""

from __future__ import annotations

import importlib.util
import re
import shutil
from pathlib import Path
from string import Template

from anydev.errors import ArgumentError
from anydev.plugin.hookspecs import API_VERSION
from anydev.targets import flags
from anydev.targets.syntax import Alternative

_NAME = re.compile(r"[a-z](?:[a-z0-9_]{0,30}[a-z0-9])?")

# Each template, and where it goes.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "backend.py": "anydev_$name/__init__.py",
    "suite.toml": "anydev_$name/conformance/suite.toml",
    "test_conformance.py": "tests/test_conformance.py",
}


def _check(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ArgumentError(
            f"{name!r} cannot name a backend. The name becomes a target flag and part of a package "
            "name: use up to 32 lower-case letters, digits and inner underscores, with a letter "
            "first, such as 'my_fpga'."
        )
    api, requirements = flags.split(Alternative((name,)))
    if flags.is_reserved(name) or api or name not in requirements:
        raise ArgumentError(f"{name!r} already means something in a target. Choose another name.")
    if importlib.util.find_spec(f"anydev_{name}"):
        raise ArgumentError(f"a package anydev_{name} is installed already. Choose another name.")


def write_backend(name: str, parent: Path) -> Path:
    """Write the package `anydev-NAME` into a new folder in `parent`, and return that folder."""
    _check(name)
    folder = parent / f"anydev-{name}"
    parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        raise ArgumentError(
            f"{folder} exists already, and is never overwritten. Move it, or choose another name."
        ) from None
    values = {"name": name, "api_version": API_VERSION}
    try:
        for template, place in _FILES.items():
            text = Path(__file__).with_name(f"{template}.template").read_text(encoding="utf-8")
            path = folder / Template(place).substitute(values)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(values), encoding="utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a package would block the next try
        raise
    return folder
