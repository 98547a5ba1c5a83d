"""The first valid choice's results, and how a later choice's arrays are matched with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np

from anydev.memory import transfers
from anydev.memory.view import View
from anydev.tuning import comparing, stale
from anydev.tuning.candidates import Array, Candidate, Dropped
from anydev.tuning.comparing import Data, Expected, Tolerance

_SAMPLE = 1 << 16
_DEFAULT = Tolerance(None, None)


class _Output:
    """One writable array of the reference launch. Holding it keeps its address from being reused.

    Attributes:
        start: What it held before the launch, or None if the launch changed nothing in it.
        blanked: Each first launch starts from `start`, which is not what the user left there.
    """

    def __init__(self, array: Array, before: Data, blanked: bool = False) -> None:
        self.array, self.blanked = array, blanked
        self.after = transfers.to_array(array.view)
        self.start = None if comparing.identical(before, self.after) else before
        self.expected = Expected(
            self._used(self.after), self._used(before) if self.start is not None else None
        )
        self._scratch: Data | None = None

    def _used(self, data: Data) -> Data:
        """View an array as the kernel's type, if that has padding, which may hold anything."""
        parameter = self.array.parameter
        if parameter is None or (pointee := parameter.dtype) is None:
            return data
        if parameter.lanes and pointee.base == data.dtype:
            return data.reshape(-1, *pointee.shape)[:, : parameter.lanes]
        if pointee.names and data.itemsize == 1 and data.size % pointee.itemsize == 0:
            return data.reshape(-1).view(pointee)
        return data

    def _converts(self, other: Array) -> bool:
        """Tell whether another array has the same elements in another type of float."""
        layout = other.view.layout
        floats = comparing.precision(layout.dtype) and comparing.precision(self.after.dtype)
        return (
            bool(floats)
            and layout.dtype != self.after.dtype
            and prod(layout.shape) == self.after.size
        )

    def fits(self, other: Array) -> bool:
        """Tell whether another array can be compared with this one."""
        return other.view.layout.nbytes == self.after.nbytes or self._converts(other)

    def write_start(self, other: Array) -> None:
        """Give another array what this one held before its launch."""
        assert self.start is not None
        layout, start = other.view.layout, self.start.reshape(-1)
        with np.errstate(all="ignore"):
            data = start.astype(layout.dtype) if self._converts(other) else start.view(layout.dtype)
        transfers.upload(other.view, data.reshape(layout.shape))

    def read(self, other: Array) -> Data:
        """Download another array in this one's shape. The next call reuses the memory."""
        layout = other.view.layout
        if self._converts(other):
            return transfers.to_array(other.view).reshape(self.after.shape)
        if self._scratch is None:
            self._scratch = np.empty_like(self.after)
        as_other = self._scratch.reshape(-1).view(layout.dtype).reshape(layout.shape)
        transfers.download(as_other, other.view)
        return self._scratch

    def mismatch(self, found: Data, tolerance: Tolerance, terms: Any = None) -> str | None:
        """Say where an array that `read` gave is outside the tolerance."""
        return self.expected.mismatch(self._used(found), tolerance, terms)


class Reference:
    """What the first valid choice wrote. Making one launches that choice.

    Attributes:
        notes: What could not be compared, as sentences for the user.
    """

    def __init__(
        self,
        candidate: Candidate,
        arrays: list[Array],
        tolerance: Tolerance,
        restore: Callable[[], None],
    ) -> None:
        self.notes: dict[str, None] = {}
        writable = [array for array in arrays if array.writable]
        before = [transfers.to_array(array.view) for array in writable]
        self._result = _launch(candidate)
        self._outputs = list(map(_Output, writable, before))
        self._blank_stale_outputs(candidate, arrays, restore)
        written = [output.after for output in self._outputs if output.start is not None]
        floats = any(map(comparing.has_floats, written))
        self._tolerance = replace(tolerance, integers=not floats)

    @property
    def is_empty(self) -> bool:
        """Whether the launch changed nothing, so that a choice which does no work would pass."""
        return self._result is None and all(output.start is None for output in self._outputs)

    def _blank_stale_outputs(
        self, candidate: Candidate, arrays: list[Array], restore: Callable[[], None]
    ) -> None:
        """Have each output that held its answer start from zeros, if that gives the same."""

        def launch_from(array: Array, data: Data) -> Data:
            restore()
            transfers.upload(array.view, data)
            _launch(candidate)
            return transfers.to_array(array.view)

        # Where an author writes `const`, an array without it is hardly an input.
        integers = self.is_empty or not all(array.writable for array in arrays)
        for place, output in enumerate(self._outputs):
            array, after = output.array, output.after
            before = after if output.start is None else output.start
            again = partial(launch_from, array)
            if array.parameter and stale.is_overwritten(before, after, again, integers):
                found = again(zeros := np.zeros_like(after))
                if not Expected(after).mismatch(np.where(found == 0, after, found), _DEFAULT):
                    blank = _Output(array, zeros, blanked=True)
                    self._outputs[place] = output if blank.start is None else blank

    def verify(self, candidate: Candidate, arrays: list[Array]) -> None:
        """Launch another choice from the same data, and raise `Dropped` if its results differ."""
        pairs = self._pair([array for array in arrays if array.writable])
        written = [output for output in self._outputs if output.start is not None]
        if written and pairs.keys().isdisjoint(written) and self._result is None:
            raise Dropped(
                f"its {written[0].array.name!r} has another size than the first valid choice's, so "
                "no result can be compared. Pass check="
            )
        own: dict[_Output, Data] = {}
        for output, array in pairs.items():
            elsewhere = array.place != output.array.place
            if output.blanked or (elsewhere and output.start is not None):
                output.write_start(array)  # new memory may hold anything, even the answer
            elif elsewhere:
                own[output] = output.read(array).copy()
        result = _launch(candidate)
        terms = cache(partial(_largest_input, arrays, [pairs.get(each) for each in written]))
        for output, array in pairs.items():
            found = output.read(array)
            if output in own and comparing.identical(found, own[output]):
                continue
            if where := output.mismatch(found, self._tolerance, terms):
                raise Dropped(f"another result: {array.name}{where}")
        if self._result is not None:
            if result is None or result.dtype != self._result.dtype:
                raise Dropped("another result: it returns another type")
            if where := Expected(self._result).mismatch(result, self._tolerance, terms):
                raise Dropped(f"another result: the returned value{where}")
        for output in written:
            if output not in pairs:
                name = output.array.name
                self.notes[f"{name!r} was not compared where its size differs or it is absent."] = (
                    None
                )

    def _pair(self, arrays: list[Array]) -> dict[_Output, Array]:
        """Match arrays with outputs: by memory, else by name, else arguments in their order."""
        pairs: dict[_Output, Array] = {}
        outputs, left = list(self._outputs), list(arrays)

        def match(key: Callable[[Array], object]) -> None:
            for output in list(outputs):
                wanted = key(output.array)
                array = next((each for each in left if key(each) == wanted), None)
                if array is not None and wanted is not None:
                    outputs.remove(output)
                    left.remove(array)
                    if output.fits(array):
                        pairs[output] = array

        match(lambda array: array.place)
        match(lambda array: (array.name, array.parameter is None))
        match(lambda array: array.parameter and (array.view.layout.nbytes, array.view.layout.dtype))
        return pairs


def _launch(candidate: Candidate) -> Data | None:
    """Launch and wait. Return a host function's result, unless it is an address."""
    result, returns = candidate.run(), candidate.returns
    candidate.queue.sync()
    if returns is None or returns.pointer or returns.dtype is None or result is None:
        return None
    return np.array(result, returns.dtype)


def _largest_input(arrays: list[Array], outputs: list[Array | None]) -> tuple[int, float]:
    """Return the length of the largest array of floats that is no output, and its typical size."""
    inputs = [
        array.view
        for array in arrays
        if array not in outputs
        and array.view.layout.dense
        and comparing.precision(array.view.layout.dtype)
    ]
    if not inputs:
        return 0, 0.0
    view = max(inputs, key=lambda each: each.layout.nbytes)
    count = prod(view.layout.shape)
    head = View(view.layout.view(min(count, _SAMPLE), None), view.lease)
    return count, comparing.typical(transfers.to_array(head))
