"""Waits and events. WebGPU has one queue, so there are no streams to create."""

from __future__ import annotations

import time

from anydev.plugin import hookimpl
from anydev_wgpu.driver import Device
from anydev_wgpu.worker import Job


@hookimpl
def anydev_sync(device: Device) -> None:
    """Wait for all queued work."""
    device.sync()
    device.raise_failure()


@hookimpl
def anydev_event_record(device: Device) -> Job[float]:
    """Have the worker wait for the device and read the clock, while the caller goes on."""

    def reach() -> float:
        device.drain()
        return time.perf_counter()

    return device.start(reach)


@hookimpl
def anydev_event_done(event: Job[float]) -> bool:
    """Tell whether the worker has reached the event."""
    return event.done


@hookimpl
def anydev_event_sync(device: Device, event: Job[float]) -> None:
    """Wait for the event. The core may wait for a download this way, so raise any failure too."""
    event.result()
    device.raise_failure()


@hookimpl
def anydev_event_elapsed(start: Job[float], end: Job[float]) -> float:
    """Return the time between two readings."""
    return end.result() - start.result()
