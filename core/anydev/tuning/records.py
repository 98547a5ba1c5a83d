"""The record of a search, and how the cache keeps it."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType
from typing import Any, TypeVar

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
        budget: The budget that cut the search short; None if it tried every choice.
    """

    winner: int
    fingerprint: str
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
    return chain.find(key, lambda payload: use(Record(**json.loads(payload))), [], counted=False)


def _describe(check: Any, depth: int = 4) -> str:
    """Spell a function's code and the constants that it refers to, alike in every process."""
    if _is_constant(check):
        return spell(check)
    if not callable(check) or not depth:
        return ""
    if isinstance(check, partial):
        parts = check.func, *check.args, *check.keywords, *check.keywords.values()
        return ascii([_describe(part, depth - 1) for part in parts])
    function = getattr(check, "__func__", check)
    if not hasattr(function, "__code__"):
        function = type(check).__call__
    if not isinstance(code := getattr(function, "__code__", None), CodeType):
        return str(getattr(check, "__qualname__", type(check).__qualname__))
    used = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not assigned yet
            used.append(cell.cell_contents)
    used += [function.__globals__.get(name) for name in code.co_names]
    return ascii([_spell_code(code), *(_describe(value, depth - 1) for value in used)])


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str)


def _spell_code(code: CodeType) -> str:
    constants = [
        _spell_code(it) if isinstance(it, CodeType) else spell(it) for it in code.co_consts
    ]
    return ascii((code.co_code, code.co_names, constants))
