"""The errors for what dpctl's C interface reports with a bare null."""

from __future__ import annotations

from anydev.plugin import LaunchError
from anydev_sycl import driver


def refusal(what: str) -> LaunchError:
    return LaunchError(
        f"the SYCL runtime refused {what}. Set DPCTL_VERBOSITY=error to have it print why."
    )


def queued(event: int | None, what: str) -> None:
    """Drop the event of a command, or raise if there is none."""
    if not event:
        raise refusal(what)
    driver.event_delete(event)
