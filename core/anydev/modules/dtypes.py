"""The dtypes that NumPy lacks and the optional package ml_dtypes supplies."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from anydev.errors import Error, ModuleError


def extension_dtype(name: str, error: type[Error] = ModuleError) -> np.dtype[Any]:
    """Return `bfloat16` or a small float by name. Raise `error` if ml_dtypes is missing."""
    if not re.fullmatch(r"bfloat16|float[468]_\w+", name):
        raise ValueError(f"{name!r} is no type")
    try:
        import ml_dtypes  # noqa: F401  (importing it teaches NumPy the names)
    except ImportError:
        raise error(f"{name} needs the ml_dtypes package: pip install ml_dtypes") from None
    return np.dtype(name)
