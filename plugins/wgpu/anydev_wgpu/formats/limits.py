"""Limits on shaders, so that none can hang or end the process that reads it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

_F = TypeVar("_F", bound=Hashable)

SOURCE_BYTES = 16 << 20
TOKENS = 500_000
TOKEN_LENGTH = 1024
EXPRESSION_TOKENS = 1000
BRACKETS = 256
DEPTH = 64
TYPE_BYTES = 2**31 - 1
FIELDS = 65_536
ENTRIES = 4096
PRIVATE_BYTES = 512 << 10
INLINED = 5_000_000
STEPS = 10_000_000


class UnreadableError(Exception):
    """The shader is malformed, or declares something that a kernel cannot take.

    Unless it is `certain`, the cause may be a mistake that wgpu's compiler would describe better.
    """

    def __init__(self, message: str, line: int = 0, *, certain: bool = False) -> None:
        super().__init__(message)
        self.line, self.certain = line, certain


@dataclass
class _Effort:
    steps: int = 0
    depth: int = 0


_effort: ContextVar[_Effort] = ContextVar("effort")


def check(amount: int, most: int, what: str, line: int = 0) -> None:
    """Refuse an amount past its limit."""
    if amount > most:
        raise UnreadableError(f"it passes the limit of {most:,} {what}", line, certain=True)


@contextmanager
def reading() -> Iterator[None]:
    """Count the steps of one reading. They bound whatever no other limit does."""
    token = _effort.set(_Effort())
    try:
        yield
    finally:
        _effort.reset(token)


def spend(steps: int) -> None:
    """Count steps, each about as costly as looking at a token."""
    effort = _effort.get()
    effort.steps += steps
    check(effort.steps, STEPS, "steps to read its declarations")


@contextmanager
def nested_lookup() -> Iterator[None]:
    """Enter a type, a constant or a macro that another one names."""
    effort = _effort.get()
    spend(40)
    if effort.depth >= DEPTH:  # not certain, since wgpu describes a cycle better
        raise UnreadableError(f"it passes the limit of {DEPTH} nested types, constants or macros")
    effort.depth += 1
    try:
        yield
    finally:
        effort.depth -= 1


@contextmanager
def skip_if_unknown() -> Iterator[None]:
    """Pass over a declaration that only wgpu can work out. A limit still refuses it."""
    try:
        yield
    except UnreadableError as error:
        if error.certain:
            raise
    except (LookupError, ValueError, TypeError):
        pass


def check_inlined(bodies: Mapping[_F, tuple[int, Counter[_F]]], entries: list[_F]) -> None:
    """Refuse code that explodes when its calls are inlined, as every driver does.

    `bodies` has each function's own size, and how often it names each other thing.
    """
    calls = {name: named.keys() & bodies.keys() for name, (_, named) in bodies.items()}
    try:
        order = list(TopologicalSorter(calls).static_order())
    except CycleError:
        return  # wgpu refuses recursion
    sizes: dict[_F, int] = {}
    for name in order:
        own, named = bodies[name]
        sizes[name] = min(INLINED + 1, own + sum(named[f] * sizes[f] for f in calls[name]))
    for entry in entries:
        check(sizes.get(entry, 0), INLINED, "tokens or words in a kernel, with its calls inlined")
