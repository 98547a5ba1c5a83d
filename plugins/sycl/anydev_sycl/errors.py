"""Errors for the failures that dpctl's C interface reports only by returning null."""

from __future__ import annotations

from anydev.plugin import LaunchError
from anydev_sycl import driver


def call_error(what: str) -> LaunchError:
    return LaunchError(
        f"the SYCL runtime refused {what}. Set DPCTL_VERBOSITY=error to have it print why."
    )


def check_queued(event: int | None, what: str) -> None:
    """Drop the event of a command, or raise if there is none."""
    if not event:
        raise call_error(what)
    driver.event_delete(event)
