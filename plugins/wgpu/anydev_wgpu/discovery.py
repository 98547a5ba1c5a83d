"""Starts wgpu, quietly."""

from __future__ import annotations

import ctypes
import functools
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

_log = logging.getLogger("anydev.wgpu")

_WANTED = ("shader-", "subgroup", "immediates")

KEPT: set[object] = set()
"""What is in here is never finalized: not at exit, when wgpu's finalizers could wait for a queue,
nor in a forked child, where the driver's threads are gone."""
ctypes.pythonapi.Py_IncRef(ctypes.py_object(KEPT))


@functools.cache
def find() -> tuple[Any, ...]:
    """List wgpu's adapters."""
    import wgpu

    wgpu.logger.addFilter(_demote)
    try:
        with _stderr_logged():
            adapters = tuple(wgpu.gpu.enumerate_adapters_sync())
    finally:
        wgpu.logger.removeFilter(_demote)
    KEPT.add(adapters)
    return adapters


def request_device(adapter: Any) -> Any:
    """Open a `GPUDevice` with the adapter's greatest limits, and all that it offers shaders."""
    features = [feature for feature in adapter.features if feature.startswith(_WANTED)]
    return adapter.request_device_sync(label="anydev", required_features=features)


def _demote(record: logging.LogRecord) -> bool:
    """wgpu warns of each API that it tries and does not find."""
    _log.debug("wgpu: %s", record.getMessage())
    return False


@contextmanager
def _stderr_logged() -> Iterator[None]:
    """Send to the log what Mesa, Wayland and EGL write as they look for a display."""
    with ExitStack() as stack:
        with suppress(OSError):  # there may be no stderr, or nowhere to put it
            stderr = os.dup(2)
            stack.callback(os.close, stderr)
            noise = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(_report, noise)
            stack.callback(os.dup2, stderr, 2)
            os.dup2(noise.fileno(), 2)
        yield


def _report(noise: IO[bytes]) -> None:
    noise.seek(0)
    if text := noise.read().decode(errors="replace").strip():
        _log.debug("the graphics drivers wrote: %s", text)
