"""Copies of all that a launch may write, and putting them back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from numpy.typing import NDArray

from anydev.errors import DeviceLostError, Error, OutOfMemoryError
from anydev.memory import allocation, copying, pixels, transfers
from anydev.memory.view import View
from anydev.plugin.images import ImageBox
from anydev.runtime.submission import Work
from anydev.tuning.candidates import Abort, Array, Candidate

T = TypeVar("T")

_ATTEMPTS = 3
"""Ctrl-C must still end the wait for a kernel that never ends."""


class Saved:
    """What a launch's writable memory held before its trial.

    Every copy is made before anything runs, so arrays that overlap agree.
    """

    def __init__(self, candidate: Candidate, arrays: Iterable[Array]) -> None:
        self._context, self._queue = candidate.context, candidate.queue
        self._on_device: list[tuple[View, View]] = []
        self._on_host: list[tuple[View, NDArray[Any]]] = []
        self._variables: list[tuple[View, NDArray[Any]]] = []
        for array in {each.place: each for each in arrays if each.writable}.values():
            view = _all_that_a_kernel_sees(array.view)
            if array.parameter is None:
                self._variables.append((view, transfers.to_array(view)))
                continue
            try:
                copy = allocation.temporary(view)
                with Work(self._context, self._queue) as work:
                    copying.within(work, copy, view)
                self._on_device.append((view, copy))
            except OutOfMemoryError:
                self._on_host.append((view, transfers.to_array(view)))
        self._queue.sync()

    def restore(self) -> None:
        """Put the data back, for the next work on the launch's stream."""
        with Work(self._context, self._queue) as work:
            for view, copy in self._on_device:
                copying.within(work, view, copy)
        for view, data in self._on_host:
            transfers.upload(view, data, self._queue)
        for view, data in self._variables:
            # Only if it has changed, since a constant may lie in memory that cannot be written.
            if transfers.to_array(view).tobytes() != data.tobytes():
                transfers.upload(view, data, self._queue)

    def around(self, trial: Callable[[], T]) -> T:
        """Run a trial, and put the data back however it ends.

        This is no `with` block, since Ctrl-C can come before the first statement of an `__exit__`.
        """
        try:
            result = trial()
            self.restore()
            self._queue.sync()
        except DeviceLostError:
            raise
        except BaseException as error:
            interrupt = None
            for left in reversed(range(_ATTEMPTS)):
                try:
                    self.restore()
                    self._queue.sync()
                    break
                except (KeyboardInterrupt, Error) as again:  # a stream reports a fault only once
                    interrupt = again if isinstance(again, KeyboardInterrupt) else interrupt
                    if not left:
                        failure = interrupt or again
                        failure.add_note("tune could not put back what its last trial changed.")
                        raise Abort(failure) from error
            if interrupt is not None:
                raise interrupt from error
            raise
        return result


def _all_that_a_kernel_sees(view: View) -> View:
    """Widen the corner of a texture or an image to the whole."""
    layout = view.layout
    if not layout.pitch:
        return view
    box = pixels.whole(view)
    depth = box.depth if isinstance(box, ImageBox) else 1
    extents = depth, box.height, layout.pitch // layout.dtype.itemsize
    return View(layout.derive(extents, None, 0), view.lease)
