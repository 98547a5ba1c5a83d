"""The functions in WGSL that printed kernels call.

A file that is named for a feature replaces definitions of the others where the device has that.
A definition with `REAL` in it stands for one for each floating-point type.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from anydev_clc.ir.flow import reverse_postorder

_FOLDER = Path(__file__).parent
_FEATURES = ("int64", "fp64")
_REALS = ("f32", "f64")
_DEFINITION = re.compile(r"^const (\w+) .*|^fn (\w+)\(.*(?:(?<=})$|(?:\n.*)*?\n}$)", re.MULTILINE)


@cache
def _definitions(features: tuple[str, ...]) -> dict[str, str]:
    paths = [path for path in sorted(_FOLDER.glob("*.wgsl")) if path.stem not in _FEATURES]
    paths += [_FOLDER / f"{feature}.wgsl" for feature in features]
    texts = (path.read_text("utf-8").replace("REAL", real) for path in paths for real in _REALS)
    found = (each for text in texts for each in _DEFINITION.finditer(text))
    return {match[1] or match[2]: match[0] for match in found}


def helpers_for(text: str, features: Collection[str]) -> str:
    """Define what some code uses, and no more."""
    definitions = _definitions(tuple(name for name in _FEATURES if name in features))

    def used(name: str) -> list[str]:
        return sorted(definitions.keys() & re.findall(r"\w+", definitions[name] if name else text))

    return "".join(f"{definitions[name]}\n" for name in reverse_postorder("", used)[1:])
