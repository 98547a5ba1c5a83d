"""The OpenCL C builtin library, for the CPU, NVPTX and WGSL.

Clang declares the builtins, so a module names the overloads that it needs by their mangled
symbols. `mangling` reads those, `templates` holds the generic definitions in the `.cl` files,
`instances` fills in their types, and `overloads` wraps each instance in the function asked for.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from . import images
from .instances import Instances
from .mangling import demangle
from .overloads import define_overload
from .templates import load_templates

__all__ = ["LATER_PRELUDE", "PRELUDE", "WIDE_ATOMICS", "cooperates", "definitions"]

_FOLDER = Path(__file__).parent
PRELUDE = _FOLDER / "prelude.h"
LATER_PRELUDE = _FOLDER / "later.h"
WIDE_ATOMICS = _FOLDER / "wide_atomics.h"
_BASES = {"nvptx": ("gpu",), "wgsl": ("cpu", "gpu")}
"""The folders whose definitions a machine keeps where it has none of its own."""


def cooperates(symbol: str) -> bool:
    """Tell whether a builtin waits for other work-items of the group."""
    return bool(re.match(r"_Z\d+(?:work|sub)_group_", symbol))


def definitions(
    symbols: Iterable[str], machine: str, fast_math: bool, exact_sqrt: bool = False
) -> tuple[str, list[str]]:
    """OpenCL C that defines `symbols`, and the readable names of those that are not builtins.

    `machine` is the folder whose definitions replace the portable ones. The text is to be compiled
    with `PRELUDE` and without fast-math options.
    """
    folders = [*_BASES.get(machine, ()), machine]
    modes = ["", *["_relaxed"] * fast_math, *["_exact"] * exact_sqrt]
    layers = ["portable", *(folder + mode for mode in modes for folder in folders)]
    instances = Instances(load_templates(*(_FOLDER / layer for layer in layers)))
    overloads, missing, headers = [], [], dict.fromkeys(["macros.h"])
    for symbol in sorted(set(symbols)):
        signature = demangle(symbol)
        if text := images.define(symbol, instances):
            overloads.append(text)
            headers["images.h"] = None
        elif signature and (text := define_overload(symbol, signature, instances)):
            overloads.append(text)
        else:
            missing.append(str(signature or symbol))
    if not overloads:
        return "", missing
    macros = [(_FOLDER / name).read_text(encoding="utf-8") for name in headers]
    return "\n".join([*macros, *instances.texts, *overloads, ""]), missing
