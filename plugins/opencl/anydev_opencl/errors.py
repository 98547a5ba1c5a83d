"""OpenCL's status codes as anydev errors."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import pyopencl as cl

from anydev.plugin import DeviceLostError, Error, LaunchError, OutOfMemoryError

_P = ParamSpec("_P")
_T = TypeVar("_T")

_NO_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
_NVIDIA_FAULT = -9999


def status_name(status: int) -> str:
    """Spell a status as `CL_INVALID_VALUE (-30)`, or as a number if it is a vendor's own."""
    try:
        return f"CL_{cl.status_code.to_string(status)} ({status})"
    except ValueError:
        return f"status {status}"


def call_error(status: int, action: str) -> Error:
    """Make the error for a call that the driver refused."""
    # The core passes only live queues, so an invalid one is a queue that a fault has killed.
    if status in (cl.status_code.INVALID_COMMAND_QUEUE, _NVIDIA_FAULT):
        return lost_error(status)
    kind = OutOfMemoryError if status in _NO_MEMORY else LaunchError
    return kind(f"the OpenCL driver could not {action}: {status_name(status)}")


def lost_error(status: int) -> DeviceLostError:
    """Make the error for work that failed while it ran, after which OpenCL promises nothing."""
    return DeviceLostError(
        f"queued work failed on the OpenCL device with {status_name(status)}, most often because "
        "a kernel read or wrote out of bounds. Run it on the target 'host-debug' to find where."
    )


def check(status: int, action: str) -> None:
    """Raise unless a direct call succeeded."""
    if status:
        raise call_error(status, action)


def translate_errors(action: str) -> Callable[[Callable[_P, _T]], Callable[_P, _T]]:
    """Make a function raise anydev's errors in place of pyopencl's."""

    def decorate(function: Callable[_P, _T]) -> Callable[_P, _T]:
        @wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
            try:
                return function(*args, **kwargs)
            except cl.Error as error:
                raise call_error(error.code, action) from error

        return call

    return decorate
