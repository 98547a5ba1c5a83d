"""The record of a search, and how the cache keeps it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType
from typing import Any, TypeVar

import numpy as np

from anydev._version import __version__
from anydev.cache import chain
from anydev.tuning.comparing import Tolerance
from anydev.tuning.space import Space, spell

T = TypeVar("T")

Row = tuple[int, float | None, int, str | None]
"""A choice's number, its seconds, its timed runs, and why it was dropped."""


@dataclass(frozen=True)
class Record:
    """What a search found.

    Attributes:
        winner: The number of the fastest choice.
        fingerprint: That of the winner's launch.
        witnesses: A choice and its fingerprint for each other source that the search met.
        checked: Sums up the arrays that `check` refers to.
        budget: The budget that cut the search short; None if it tried every choice.
    """

    winner: int
    fingerprint: str
    witnesses: list[tuple[int, str]]
    checked: str
    rows: list[Row]
    notes: list[str]
    budget: float | None

    def covers(self, budget: float | None) -> bool:
        """Tell whether a search with this budget could do no better."""
        return self.budget is None or (budget is not None and budget <= self.budget)


def key_for(space: Space, first: str, tolerance: Tolerance, check: object) -> str:
    """Make a search's key. `first` is the fingerprint of the first choice that builds."""
    rule = ascii(tolerance) if check is None else _describe(check)
    return chain.make_key(["tuning", __version__, space.summary(), first, rule])


def store(key: str, record: Record) -> None:
    """Keep a record, in place of any other with that key."""
    chain.store(key, json.dumps(vars(record)).encode(), counted=False)


def find(key: str, use: Callable[[Record], T | None]) -> T | None:
    """Offer each tier's record to `use`, and return its first answer that is not None."""

    def read(payload: bytes) -> T | None:
        found = json.loads(payload)
        return use(Record(**found)) if found.keys() == Record.__annotations__.keys() else None

    return chain.find(key, read, [], counted=False)


def arrays_of(check: object) -> str:
    """Sum up the NumPy arrays that a check refers to, which are likely to be its answers."""
    arrays = (it for it in _reached(check) if isinstance(it, np.ndarray) and not it.dtype.hasobject)
    return chain.make_key(array.tobytes() for array in arrays)


def _describe(check: object) -> str:
    """Spell a function's code and the constants that it refers to, alike in every process."""
    found = (it for it in _reached(check) if isinstance(it, CodeType) or _is_constant(it))
    return ascii([_spell_code(it) if isinstance(it, CodeType) else spell(it) for it in found])


def _reached(value: Any, depth: int = 4) -> Iterator[object]:
    """Yield a value or, for a function, its code and all that it refers to."""
    if isinstance(value, list | tuple | dict) and not _is_constant(value):
        items = value.values() if isinstance(value, dict) else value
        yield from (item for item in items if isinstance(item, np.ndarray))
        return
    if not callable(value):
        yield value
        return
    function = getattr(value, "__func__", value)
    code = getattr(function, "__code__", None) or getattr(type(value).__call__, "__code__", None)
    if isinstance(value, partial):
        used = [value.func, *value.args, *value.keywords, *value.keywords.values()]
    elif isinstance(function, FunctionType):
        used = [code, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is not assigned yet
                used.append(cell.cell_contents)
        used += map(function.__globals__.get, function.__code__.co_names)
    else:
        used = [code, str(getattr(value, "__qualname__", type(value).__qualname__))]
    for each in used if depth else ():
        yield from _reached(each, depth - 1)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str)


def _spell_code(code: CodeType) -> str:
    constants = [
        _spell_code(it) if isinstance(it, CodeType) else spell(it) for it in code.co_consts
    ]
    return ascii((code.co_code, code.co_names, constants))
