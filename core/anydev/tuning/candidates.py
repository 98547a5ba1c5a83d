"""One choice's launch, as the search sees it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from anydev.memory.view import View
from anydev.plugin.code import Parameter
from anydev.runtime.context import Context
from anydev.runtime.lifetime import Queue


class Dropped(Exception):
    """A choice is out of the search. The message is the reason."""


class Abort(BaseException):
    """Ends the search with its argument, an error that would otherwise only drop a choice."""


@dataclass(frozen=True, eq=False)
class Array:
    """Memory that a launch reaches: an argument, or a variable of its module.

    Attributes:
        parameter: None for a variable.
        writable: The kernel may write it, for all that its signature says.
    """

    name: str
    view: View
    parameter: Parameter | None
    writable: bool

    @property
    def place(self) -> Hashable:
        """What is equal for two arrays just if they are the same bytes, while both are alive."""
        layout = self.view.layout
        by_address = layout.context.info.pointers and not layout.pitch
        start = self.view.start() if by_address else (id(self.view.lease.handle), layout.offset)
        return layout.context, start, layout.nbytes


@dataclass(frozen=True)
class Candidate:
    """A launch that `build` returned.

    Attributes:
        launch: The user's object.
        run: Queues it on `queue`, and returns a host function's result.
        returns: The type of that result.
        arrays: Lists the memory that it reaches, once the work of other libraries has ended.
        fingerprint: Sums up its device, code, shapes and integer arguments.
        source: Is equal for launches whose modules come from one text or binary.
        hides_state: Its module may have variables that cannot be reached.
        built_by_driver: The driver compiled its module from source text.
    """

    launch: Any
    context: Context
    queue: Queue
    run: Callable[[], Any]
    returns: Parameter | None
    arrays: Callable[[], list[Array]]
    fingerprint: Callable[[], str]
    source: Hashable
    hides_state: bool
    built_by_driver: bool
