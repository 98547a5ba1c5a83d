"""Keeping out of another library's graph capture.

To query a stream that is being captured, or an event recorded there, would ruin the capture.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from anydev.plugin import UnsupportedError
from anydev_cuda import errors
from anydev_cuda.driver import cu

if TYPE_CHECKING:
    from anydev_cuda.streams import Stream


@dataclass(slots=True)
class Postponed:
    """An event of a stream that was being captured. It is recorded once that has ended.

    Attributes:
        inside: For a user's event, a twin in the capture, for which other streams may wait.
        native: The `CUevent`, once it is recorded.
    """

    stream: Stream
    timed: bool
    inside: Any
    native: Any = None


def is_captured(stream: Stream) -> bool:
    """Tell, in the current context, whether work queued on a stream would reach a capture."""
    if not stream.exposed:
        return False
    status, state = cu.cuStreamIsCapturing(stream.native)
    # The legacy stream waits for every blocking one, so their captures are its own too.
    return bool(status == errors.CAPTURE_IMPLICIT if status else state)


def refusal() -> UnsupportedError:
    """Make the error for a wait that only the capture's end could satisfy."""
    return UnsupportedError(
        "another library is capturing a CUDA graph on this stream, so nothing can wait for its "
        "work. Wait before the capture begins, or after it ends."
    )
