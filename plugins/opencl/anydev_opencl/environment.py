"""Undoes what importing pyopencl does to the environment. This module must be imported first."""

from __future__ import annotations

import os
import sys

_HOME = "PYOPENCL_HOME"
_originals = [] if "pyopencl" in sys.modules else [os.environ.get(_HOME)]


def restore() -> None:
    """Put the variable back. pyopencl's loader must have started, since it finds drivers by it."""
    if not _originals:
        return
    if (original := _originals.pop()) is None:
        os.environ.pop(_HOME, None)
    else:
        os.environ[_HOME] = original
