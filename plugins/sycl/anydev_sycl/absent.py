"""The whole backend on a system where it cannot run: the required hooks, which say why."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import NoReturn

from anydev.plugin import TargetError, hookimpl


def _cause() -> str:
    if sys.platform != "linux":
        return "the SYCL backend runs on Linux only. Use the OpenCL backend here."
    if find_spec("dpctl") is None:
        return "dpctl is not installed. On x86-64, run: pip install dpctl. Elsewhere, use OpenCL."
    return ""


CAUSE = _cause()


@hookimpl
def _refuse() -> NoReturn:
    raise TargetError(CAUSE)


anydev_devices = anydev_bundle_formats = _refuse
anydev_malloc = anydev_free = anydev_copy = anydev_sync = _refuse
anydev_load_module = anydev_launch = _refuse
