"""Raises `KeyboardInterrupt` at a chosen instruction of a call, from a trace function."""

from __future__ import annotations

import dis
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any, NamedTuple

Action = Callable[[], object]


class Moment(NamedTuple):
    """The `turn`-th time that an instruction runs. An `offset` of -1 is the function's entry."""

    code: CodeType
    offset: int
    turn: int


def moments(action: Action, wanted: Callable[[str], bool], anywhere: bool = False) -> list[Moment]:
    """Run an action, and list in order the first and last run of each of its instructions.

    Args:
        action: What to run.
        wanted: Chooses modules by their names.
        anywhere: Take every instruction. Otherwise take those at which CPython runs a signal's
            handler: the entry to a function, and the return from a call.
    """
    turns: Counter[tuple[CodeType, int]] = Counter()
    seen: list[Moment] = []

    def note(code: CodeType, offset: int) -> None:
        turns[code, offset] += 1
        seen.append(Moment(code, offset, turns[code, offset]))

    _trace(action, lambda frame: wanted(frame.f_globals.get("__name__", "")), note)
    signalled = {code: _after_calls(code) for code in {code for code, _ in turns}}
    return [
        moment
        for moment in seen
        if moment.turn in (1, turns[moment.code, moment.offset])
        and (anywhere or moment.offset in signalled[moment.code])
    ]


def _after_calls(code: CodeType) -> set[int]:
    """Find the instructions that take a call's result, and so share its exception handler."""
    return {-1} | {
        this.offset
        for last, this in pairwise(dis.get_instructions(code))
        if last.opname.startswith("CALL") and this.opname.startswith(("STORE", "POP_TOP"))
    }


def interrupt(action: Action, moment: Moment, again: int = 0) -> None:
    """Run an action and interrupt it, if it reaches the moment. Any other error escapes.

    With `again`, a second interrupt comes that many function calls later, in the clean-up.
    """
    turns = 0

    def note(code: CodeType, offset: int) -> None:
        nonlocal turns
        if offset == moment.offset and (turns := turns + 1) == moment.turn:
            if again:
                sys.setprofile(second)
            raise KeyboardInterrupt

    def second(frame: FrameType, event: str, arg: object) -> None:
        nonlocal again
        if event == "call" and frame.f_globals is not globals() and not (again := again - 1):
            raise KeyboardInterrupt

    with _finalizers_watched(), suppress(KeyboardInterrupt):
        _trace(action, lambda frame: frame.f_code is moment.code, note)


def _trace(
    action: Action, chosen: Callable[[FrameType], bool], note: Callable[[CodeType, int], None]
) -> None:
    def enter(frame: FrameType, event: str, arg: object) -> Any:
        if not chosen(frame):
            return None
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        note(frame.f_code, -1)
        return step

    def step(frame: FrameType, event: str, arg: object) -> Any:
        if event == "opcode":
            note(frame.f_code, frame.f_lasti)
        return step

    tracer, profiler = sys.gettrace(), sys.getprofile()
    # Python 3.12 must see this before `settrace`.
    sys._getframe().f_trace_opcodes = True  # noqa: SLF001
    sys.settrace(enter)
    try:
        action()
    finally:
        sys.setprofile(profiler)
        sys.settrace(tracer)


@contextmanager
def _finalizers_watched() -> Iterator[None]:
    """Fail if a finalizer raises anything but `KeyboardInterrupt`, which Python only reports."""
    errors: list[str] = []

    def report(unraisable: Any) -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            errors.append(f"{unraisable.exc_value!r} in {unraisable.object!r}")

    usual, sys.unraisablehook = sys.unraisablehook, report
    try:
        yield
    finally:
        sys.unraisablehook = usual
    assert not errors, errors
