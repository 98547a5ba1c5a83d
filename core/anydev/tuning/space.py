"""The choices of a search, each known by its number. The space itself is never listed."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from math import prod
from typing import Any

import numpy as np

from anydev.errors import ArgumentError

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_EXAMPLE = '{"tile": [8, 16, 32]}'


class Space:
    """Every combination of some parameters' values, numbered as `itertools.product` lists them.

    Attributes:
        size: How many choices there are.
    """

    def __init__(self, given: object) -> None:
        if not isinstance(given, Mapping) or not given:
            raise ArgumentError(
                f"space maps each parameter's name to its values, as in {_EXAMPLE}; "
                f"not {given!r:.200}"
            )
        self.axes = {name: _values(name, values) for name, values in given.items()}
        self.size = prod(map(len, self.axes.values()))

    def choice(self, number: int) -> dict[str, Any]:
        """Return the values of one choice, by name."""
        places = zip(self.axes.items(), self._places(number), strict=True)
        return {name: values[place] for (name, values), (place, _) in places}

    def _places(self, number: int) -> Iterator[tuple[int, int]]:
        """Yield a choice's position on each axis, and what a step along it adds to the number."""
        step = self.size
        for values in self.axes.values():
            step //= len(values)
            yield number // step % len(values), step

    def near(self, number: int, draw: random.Random) -> list[int]:
        """List choices that differ from one in a single value, with the adjacent values first."""
        adjacent, others = [], []
        for values, (place, step) in zip(self.axes.values(), self._places(number), strict=True):
            count = len(values)
            adjacent += [number + move * step for move in (-1, 1) if 0 <= place + move < count]
            others += [
                number + (to - place) * step for to in draw.sample(range(count), min(count, 4))
            ]
        draw.shuffle(adjacent)
        draw.shuffle(others)
        return adjacent + others

    def shuffled(self, draw: random.Random) -> Iterator[int]:
        """Yield every choice once in a random order, with memory only for those yielded."""
        moved: dict[int, int] = {}
        for first in range(self.size):
            other = draw.randrange(first, self.size)
            yield moved.get(other, other)
            moved[other] = moved.pop(first, first)

    def summary(self) -> str:
        """Spell the space alike in every process."""
        return ascii(
            [
                (name, repr(values) if isinstance(values, range) else [*map(spell, values)])
                for name, values in self.axes.items()
            ]
        )


def _values(name: object, values: object) -> Sequence[Any]:
    if not isinstance(name, str):
        raise ArgumentError(f"the keys of space are build's parameters, so strings; not {name!r}")
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ArgumentError(
            f"space[{name!r}] is a list of values, not {values!r:.200}. For one value, write "
            f"[{values!r:.200}]."
        )
    if isinstance(values, Set):  # whose order may differ in the next process
        try:
            values = sorted(values)
        except TypeError:
            values = sorted(values, key=spell)
    listed = values if isinstance(values, range) else tuple(values)
    try:
        count = len(listed)
    except OverflowError:
        raise ArgumentError(f"space[{name!r}] has too many values to count") from None
    if not count:
        raise ArgumentError(f"space[{name!r}] has no values")
    return listed


def spell(value: object) -> str:
    """Write a value without the addresses that differ between processes."""
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(map(spell, value)))}}}"
    return repr(value) if isinstance(value, str) else _ADDRESS.sub("", repr(value))


def label(choice: Mapping[str, Any]) -> str:
    """Write a choice as the arguments of a call."""
    return ", ".join(f"{name}={spell(value)}" for name, value in choice.items())
