"""The OpenCL C 1.2 builtin library, for the CPU and for NVPTX.

Clang declares the builtins, so a module names the overloads that it needs by their mangled
symbols. `mangling` reads those, `templates` holds the generic definitions in the `.cl` files,
`instances` fills in their types, and `overloads` wraps each instance in the function asked for.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from .instances import Instances
from .mangling import demangle
from .overloads import define_overload
from .templates import load_templates

__all__ = ["PRELUDE", "definitions", "version"]

_FOLDER = Path(__file__).parent
PRELUDE = _FOLDER / "prelude.h"


@cache
def version() -> str:
    """A digest that changes whenever the library does."""
    digest = hashlib.sha256()
    for pattern in ("*.py", "*.h", "*/*.cl"):
        for path in sorted(_FOLDER.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def definitions(
    symbols: Iterable[str],
    machine: Literal["cpu", "nvptx"],
    fast_math: bool,
    exact_sqrt: bool = False,
) -> tuple[str, list[str]]:
    """OpenCL C that defines `symbols`, and the readable names of those that are not builtins.

    The text is to be compiled with `PRELUDE` and without fast-math options.
    """
    layers = ["portable", machine]
    layers += [f"{machine}_relaxed"] * fast_math + [f"{machine}_exact"] * exact_sqrt
    instances = Instances(load_templates(*(_FOLDER / layer for layer in layers)))
    overloads, missing = [], []
    for symbol in sorted(set(symbols)):
        signature = demangle(symbol)
        if signature and (text := define_overload(signature, instances)):
            overloads.append(text)
        else:
            missing.append(str(signature or symbol))
    if not overloads:
        return "", missing
    macros = (_FOLDER / "macros.h").read_text(encoding="utf-8")
    return "\n".join([macros, *instances.texts, *overloads, ""]), missing
