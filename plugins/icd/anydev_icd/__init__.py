"""anydev as an OpenCL platform. `enable` is all of its API."""

from __future__ import annotations

import os
import sys

import anydev

__all__ = ["enable"]


def enable(target: str | anydev.Target | None = None) -> None:
    """Add the platform `anydev` to OpenCL, for this process and the Python workers that it starts.

    Call it before the first OpenCL call. The platform comes first, and hides no other.

    Args:
        target: Picks the platform's devices, as for `anydev.devices`. Default: every device.

    Raises:
        TargetError: The target matches no device that takes OpenCL C.
        UnsupportedError: OpenCL has already listed its platforms, or this platform's devices for
            another target; or the system is not Linux. Nothing was changed.
    """
    if not sys.platform.startswith("linux"):
        raise anydev.UnsupportedError("anydev can be an OpenCL platform only on Linux")
    from anydev_icd.native import loaders
    from anydev_icd.objects import devices

    before = dict(os.environ)
    try:
        loaders.register()
        devices.PLATFORM.choose(None if target is None else str(target))
    except BaseException:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        raise
