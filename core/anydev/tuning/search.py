"""Tries the choices, and finds the fastest."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from anydev.errors import DeviceLostError, Error, LaunchError, ReleasedError
from anydev.tuning import records, report, timing
from anydev.tuning.candidates import Abort, Array, Candidate, Dropped
from anydev.tuning.comparing import Tolerance
from anydev.tuning.compiling import Compilers, Postponed
from anydev.tuning.records import Record
from anydev.tuning.reference import Reference
from anydev.tuning.saving import Saved
from anydev.tuning.space import Space, label
from anydev.tuning.standings import SKIPPED, Standings

NOTHING_COMPARED = "The first valid choice changed no data, so no result was compared. Pass check=."
_HIDDEN_STATE = "The module may have variables that module.globals lacks. They were not put back."

_SEARCH_SHARE = 0.9
"""The part of a budget before the final rounds."""
_MOST_PASSES = 8
_MOST_SOURCES = 16
_FINAL_ROUNDS, _FINAL_SECONDS = 3, 2.0


class Search:
    """One call of `tune`.

    Each choice is built, its writable memory is saved, it runs, and that memory is restored, all
    before the next call of `build`. So `build` may make new buffers or change shared ones.
    """

    def __init__(
        self,
        build: Callable[[dict[str, Any]], Candidate | None],
        space: Space,
        tolerance: Tolerance,
        check: Callable[[dict[str, Any]], object] | None,
        budget: float | None,
    ) -> None:
        self._user_build, self._space = build, space
        self._tolerance, self._check, self._budget = tolerance, check, budget
        self._started = time.perf_counter()
        self._deadline = self._started + (math.inf if budget is None else budget)
        self._cutoff = self._started + (math.inf if budget is None else budget * _SEARCH_SHARE)
        self._compilers = Compilers()
        self._progress = report.Progress(space.size, budget)
        self._standings = Standings(space)
        self._checked = records.arrays_of(check)
        self._sources: dict[Hashable, tuple[int, str]] = {}
        self._hides_state = False
        self._reference: Reference | None = None
        self._latest: tuple[int, Candidate] | None = None

    def run(self) -> tuple[Candidate, Record, bool]:
        """Return the winner and the record, and tell whether they came from the cache."""
        try:
            return self._run()
        except Abort as abort:
            raise abort.args[0] from abort.__cause__
        finally:
            self._compilers.close()
            self._progress.close()
            # A traceback keeps this object, and must not keep the buffers.
            self._latest = self._reference = None

    def _run(self) -> tuple[Candidate, Record, bool]:
        order, key = self._standings.order(self._deadline), ""
        for number in order:
            if self._build(number) is None:
                continue
            if not key:
                key = self._key()
                if found := records.find(key, self._recall):
                    return *found, True
            if number not in self._standings.reasons and self._build(number) is not None:
                self._try(number, self._standings.best)
            if self._standings.runs:
                break
        while time.perf_counter() < self._cutoff and self._try_some(order):
            pass
        self._finals()
        winner, candidate = self._winner()
        complete = self._standings.tried == self._space.size
        budget = None if complete else self._budget
        # The first source is in the key, and the winner's is in its fingerprint.
        witnesses = [
            it for source, it in [*self._sources.items()][1:] if source != candidate.source
        ]
        rows, notes = self._standings.rows(), self._notes()
        record = Record(
            winner, candidate.fingerprint(), witnesses, self._checked, rows, notes, budget
        )
        records.store(key, record)
        return candidate, record, False

    def _notes(self) -> list[str]:
        notes = list(self._reference.notes if self._reference else ())
        if self._reference and self._reference.is_empty and len(self._standings.runs) > 1:
            notes.append(NOTHING_COMPARED)
        return notes + [_HIDDEN_STATE] * self._hides_state

    def _key(self) -> str:
        assert self._latest is not None
        first = self._latest[1].fingerprint()
        return records.key_for(self._space, first, self._tolerance, self._check)

    def _recall(self, record: Record) -> tuple[Candidate, Record] | None:
        """Build a remembered winner, unless it no longer works or the code has changed."""
        if not record.covers(self._budget):
            self._standings.hints.append(record.winner)
            return None
        for number, fingerprint in (*record.witnesses, (record.winner, record.fingerprint)):
            candidate = self._build(number)
            if candidate is None or candidate.fingerprint() != fingerprint:
                return None
        assert candidate is not None
        if record.checked != self._checked:  # the check may now expect something else
            self._protected(number, lambda *_: self._run_check(number, candidate))
        return None if number in self._standings.reasons else (candidate, record)

    def _try_some(self, order: Iterator[int]) -> bool:
        """Try the next choice, or the next several if threads can compile them. False if none."""
        compilers, left = self._compilers, self._space.size - self._standings.tried
        count = compilers.next_batch(left, self._cutoff - time.perf_counter())
        waiting = list(islice(order, count))
        if not waiting:
            return False
        for turn in range(_MOST_PASSES + 1):
            if turn == _MOST_PASSES and waiting:  # each call of `build` makes a new source
                compilers.give_up()
            waiting = [number for number in waiting if not self._settle(number, count > 1)]
            compilers.wait(self._cutoff, self._show)
        return True

    def _settle(self, number: int, may_postpone: bool) -> bool:
        """Build and try a choice, or return False if it must wait for compiles."""
        if time.perf_counter() >= self._cutoff:
            return True
        try:
            if self._build(number, may_postpone) is None:
                return True
        except Postponed:
            return False
        if self._compilers.busy:
            self._latest = None
            return False
        self._try(number, self._standings.best)
        return True

    def _build(self, number: int, may_postpone: bool = False) -> Candidate | None:
        """Build a choice unless it was the last one built, or drop it and return None."""
        if self._latest is not None and self._latest[0] == number:
            return self._latest[1]
        self._latest = None  # so that its buffers can be reused
        build = partial(self._user_build, self._space.choice(number))
        candidate = self._guarded(number, partial(self._compilers.call, build, may_postpone))
        if isinstance(candidate, Candidate):
            self._latest = number, candidate
            if candidate.built_by_driver:  # drivers build one program at a time, and may keep none
                self._compilers.threads = 1
            if candidate.source not in self._sources and len(self._sources) < _MOST_SOURCES:
                self._sources[candidate.source] = number, candidate.fingerprint()
            return candidate
        if number not in self._standings.reasons:
            self._drop(number, SKIPPED)
        return None

    def _try(self, number: int, rival: float) -> None:
        """Time the choice that was just built, until it is known or has lost to a rival's time.

        Its very first launch is verified, and is not timed.
        """
        assert self._latest is not None
        candidate = self._latest[1]
        self._hides_state |= candidate.hides_state

        def trial(arrays: list[Array], saved: Saved) -> list[float]:
            reference = self._reference
            if number in self._standings.runs:
                return timing.measure(candidate, saved.restore, rival, self._deadline)
            if self._check is not None:
                self._run_check(number, candidate)
            elif reference is None:
                reference = Reference(candidate, arrays, self._tolerance, saved.restore)
            else:
                reference.verify(candidate, arrays)
            runs = timing.measure(candidate, saved.restore, rival, self._cutoff)
            self._reference = reference
            return runs

        if runs := self._protected(number, trial):
            self._standings.add(number, runs)
            self._show()

    def _protected(self, number: int, trial: Callable[[list[Array], Saved], Any]) -> Any:
        """Run a trial of the choice that was just built, and put the data back."""
        assert self._latest is not None
        candidate = self._latest[1]
        # An error of the user's earlier work is no fault of this choice.
        candidate.context.tracker.sync()

        def action() -> Any:
            arrays = candidate.arrays()
            saved = Saved(candidate, arrays)
            return saved.around(partial(trial, arrays, saved))

        return self._guarded(number, action)

    def _run_check(self, number: int, candidate: Candidate) -> None:
        assert self._check is not None
        candidate.run()
        candidate.queue.sync()
        try:
            verdict = self._check(self._space.choice(number))
        except AssertionError as error:
            raise Dropped(f"check failed: {' '.join(str(error).split())}".rstrip(": ")) from None
        finally:
            candidate.context.tracker.sync()  # its own work must not outlast the restoring
        if verdict is not None and not (
            verdict.all() if isinstance(verdict, np.ndarray) else verdict
        ):
            raise Dropped("check failed")

    def _guarded(self, number: int, action: Callable[[], Any]) -> Any:
        """Do something for a choice. If that shows the choice to be invalid, drop it."""
        try:
            return action()
        except Dropped as reason:
            self._drop(number, str(reason))
        except Exception as error:
            if not isinstance(error, Error) or isinstance(error, DeviceLostError | ReleasedError):
                error.add_note(f"tune was trying {label(self._space.choice(number))}.")
                raise
            self._drop(number, f"{type(error).__name__}: {error}")
        return None

    def _drop(self, number: int, reason: str) -> None:
        self._standings.drop(number, reason)
        self._show()

    def _finals(self) -> None:
        """Time the closest choices again in turns, so that a noisy moment decides nothing."""
        standings, now = self._standings, time.perf_counter()
        end = min(self._deadline, now + max(_FINAL_SECONDS, (now - self._started) / 4))
        self._again(standings.doubtful(), (now + end) / 2, standings.best)
        rounds: Counter[int] = Counter()
        while len(close := standings.close()) > 1 and rounds[close[0]] < _FINAL_ROUNDS:
            rounds.update(close)
            if not self._again(close, end, math.inf):
                return

    def _again(self, numbers: list[int], end: float, rival: float) -> bool:
        """Time some choices once more, and tell whether there was time for all."""
        for number in numbers:
            if time.perf_counter() >= end:
                return False
            if self._build(number) is not None:
                self._try(number, rival)
        return True

    def _winner(self) -> tuple[int, Candidate]:
        """Build the fastest choice last, so that whatever `build` sets up is the winner's."""
        for number in self._standings.ranked():
            if (candidate := self._build(number)) is not None:
                return number, candidate
        raise LaunchError(report.failure(self._space, self._standings.rows()))

    def _show(self) -> None:
        self._progress.show(self._standings.tried, self._standings.best)
