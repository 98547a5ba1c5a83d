"""A backend's `conformance/suite.toml`: kernels in its own language, and its known failures."""

from __future__ import annotations

import importlib.metadata
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import anydev

KERNELS = Path(__file__).parent / "kernels"

_SETTINGS = {
    "language": str,
    "kernels": list,
    "longest_loop": int,
    "printf": bool,
    "expected_failure": list,
}
_FAILURE = {"test": str, "reason": str, "flags": list, "device": str}


@dataclass(frozen=True)
class ExpectedFailure:
    """Tests that fail on some devices, for a known reason."""

    test: str
    reason: str
    flags: tuple[str, ...] = ()
    device: str = ""

    def covers(self, test: str, dev: anydev.Device) -> bool:
        """Tell whether this entry applies to a test on a device."""
        return (
            fnmatchcase(test, self.test)
            and {dev.backend, *dev.features}.issuperset(self.flags)
            and self.device.lower() in dev.name.lower()
        )


@dataclass(frozen=True)
class Manifest:
    """The contents of a `suite.toml`. The defaults suit a backend that takes OpenCL C."""

    language: str = "opencl-c"
    kernels: tuple[Path, ...] = (KERNELS / "basic.cl",)
    longest_loop: int = 2**32 - 1
    printf: bool = True
    expected_failures: tuple[ExpectedFailure, ...] = ()


def entry_points(backend: str) -> list[importlib.metadata.EntryPoint]:
    """Find the installed packages that claim an API flag."""
    return list(importlib.metadata.entry_points(group="anydev.backends", name=backend))


def find(dev: anydev.Device) -> Path | None:
    """Look for a manifest beside the module that provides the device."""
    for entry in entry_points(dev.backend):
        # Of several packages that claim one flag, only the chosen one has been imported.
        if file := getattr(sys.modules.get(entry.module), "__file__", None):
            path = Path(file).parent / "conformance" / "suite.toml"
            if path.is_file():
                return path
    return None


def read(path: Path | None) -> Manifest:
    """Read and check a manifest; None gives the defaults."""
    if path is None:
        return Manifest()
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise anydev.ArgumentError(f"cannot read {path}: {error}") from error
    _check(settings, _SETTINGS, str(path))
    if ("language" in settings) != bool(settings.get("kernels")):
        raise anydev.ArgumentError(f"{path}: give both `language` and `kernels`, or neither")
    kernels = tuple(path.parent / str(name) for name in settings.get("kernels", ()))
    for file in kernels:
        if not file.is_file():
            raise anydev.ArgumentError(f"{path} names {file.name}, which is not beside it")
    return Manifest(
        language=settings.get("language", Manifest.language),
        kernels=kernels or Manifest.kernels,
        longest_loop=max(1, settings.get("longest_loop", Manifest.longest_loop)),
        printf=settings.get("printf", Manifest.printf),
        expected_failures=tuple(_failure(t, path) for t in settings.get("expected_failure", ())),
    )


def _failure(table: Any, path: Path) -> ExpectedFailure:
    where = f"{path}, [[expected_failure]]"
    if not isinstance(table, dict) or not (table.get("test") and table.get("reason")):
        raise anydev.ArgumentError(f"{where}: each needs a `test` and a `reason`")
    _check(table, _FAILURE, where)
    flags = tuple(map(str, table.get("flags", ())))
    return ExpectedFailure(**{**table, "flags": flags})


def _check(table: dict[str, Any], types: Mapping[str, type], where: str) -> None:
    for key, value in table.items():
        if key not in types:
            raise anydev.ArgumentError(f"{where}: unknown key {key!r}; use {', '.join(types)}")
        if not isinstance(value, types[key]):
            raise anydev.ArgumentError(
                f"{where}: {key} must be of type {types[key].__name__}, not {value!r}"
            )
