"""Finding wgpu's adapters and opening them, with the drivers' messages sent to the log."""

from __future__ import annotations

import ctypes
import functools
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from anydev_wgpu import features

_log = logging.getLogger("anydev.wgpu")

NEVER_FINALIZED: set[object] = set()
"""Objects that must not be finalized: not at exit, when wgpu's finalizers could wait for a queue,
nor in a forked child, where the driver's threads are gone."""
ctypes.pythonapi.Py_IncRef(ctypes.py_object(NEVER_FINALIZED))


@functools.cache
def find() -> tuple[Any, ...]:
    """List wgpu's adapters."""
    import wgpu

    wgpu.logger.addFilter(_log_at_debug)
    try:
        with _stderr_logged():
            adapters = tuple(wgpu.gpu.enumerate_adapters_sync())
    finally:
        wgpu.logger.removeFilter(_log_at_debug)
    NEVER_FINALIZED.add(adapters)
    return adapters


def request_device(adapter: Any) -> Any:
    """Open a `GPUDevice` with the adapter's greatest limits, and all that it offers shaders."""
    return adapter.request_device_sync(label="anydev", required_features=features.of(adapter))


def _log_at_debug(record: logging.LogRecord) -> bool:
    """Move a record to our debug log: wgpu warns of each API that it tries and does not find."""
    _log.debug("wgpu: %s", record.getMessage())
    return False


@contextmanager
def _stderr_logged() -> Iterator[None]:
    """Send to the log what Mesa, Wayland and EGL write as they look for a display."""
    with ExitStack() as stack:
        with suppress(OSError):  # there may be no stderr, or nowhere to put it
            stderr = os.dup(2)
            stack.callback(os.close, stderr)
            output = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(_log_driver_output, output)
            stack.callback(os.dup2, stderr, 2)
            os.dup2(output.fileno(), 2)
        yield


def _log_driver_output(output: IO[bytes]) -> None:
    output.seek(0)
    if text := output.read().decode(errors="replace").strip():
        _log.debug("the graphics drivers wrote: %s", text)
