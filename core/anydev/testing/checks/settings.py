"""A device leaves the process's settings alone, and its results do not depend on them."""

from __future__ import annotations

import numpy as np

import anydev
from anydev.system import settings
from anydev.testing.child import run_scenario
from anydev.testing.expect import Unsupported, assume, raises
from anydev.testing.rig import Rig

_SCALE = 1.31
_SHOWN = "shown 1.3 -1.310e+00\n"


def _run_with_unusual_settings(rig: Rig, early: bool) -> None:
    assume(settings.READABLE, "the suite reads a process's settings on Linux and Windows only")
    # Results that are subnormal, inexact, too large and invalid.
    x = np.tile(np.array([1e-40, 0, 1.1, -7.7, 0.3, 3e38, np.inf, 1e-30], "f4"), 2**14)
    y = np.tile(np.array([0, 1e-41, 1e-3, 1e-3, 100, 3e38, -np.inf, 1], "f4"), 2**14)
    a, result = np.float32(_SCALE), rig.dev.upload(y)
    rig.saxpy(result, rig.dev.upload(x), a, len(x))
    given = early, x, y, a, result.numpy().view("uint32")
    shown = run_scenario(rig, "unusual_settings", given).stdout
    if rig.prints:  # the decimal point has a check of its own
        assert shown.replace(",", ".") == 2 * _SHOWN, f"a kernel printed {shown!r}"


def check_made_before_the_driver_starts(rig: Rig) -> None:
    _run_with_unusual_settings(rig, early=True)


def check_made_after_the_driver_starts(rig: Rig) -> None:
    _run_with_unusual_settings(rig, early=False)


def check_printf_ignores_the_locale(rig: Rig) -> None:
    rig.need("opencl_c")
    if not rig.prints:
        with raises(anydev.CompileError, "printf"):
            rig.portable("printing", "show")
        raise Unsupported("the device has no printf")
    shown = run_scenario(rig, "decimal_comma").stdout
    assert shown == _SHOWN, f"a kernel printed {shown!r}"
