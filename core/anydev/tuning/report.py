"""What users see of a search: its progress, and the table of its trials."""

from __future__ import annotations

import html
import math
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from anydev.messages import render_table
from anydev.tuning.records import Row
from anydev.tuning.space import Space, label, spell

_WIDEST_VALUE, _WIDEST_REASON = 40, 200
_MOST_ROWS = 1000
_REFRESH_SECONDS = 0.1
_BAR = 20


@dataclass(frozen=True)
class Trial:
    """One choice that `tune` tried.

    Attributes:
        choice: Its values, by name.
        seconds: The device's time for one launch, or None if it was dropped.
        runs: How many launches were timed.
        reason: Why it was dropped, in full; otherwise None.
    """

    choice: dict[str, Any]
    seconds: float | None
    runs: int
    reason: str | None


def trials(space: Space, rows: Sequence[Row]) -> list[Trial]:
    """Give each row its choice's values."""
    return [Trial(space.choice(row[0]), *row[1:]) for row in rows]


def duration(seconds: float) -> str:
    """Write a time with four digits and a unit."""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:#.4g}".rstrip(".") + f" {unit}"


def _cut(text: str, width: int) -> str:
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _brief(reason: str) -> str:
    """Put a reason on one line. Of a compiler's log, the first error says most."""
    first, *others = reason.splitlines()
    errors = [line.strip() for line in others if "error" in line.lower()]
    if errors and len(first) + len(errors[0]) >= _WIDEST_REASON:  # as with long paths
        return _cut(
            f"{first.partition(':')[0]}: {errors[0][errors[0].lower().find('error') :]}",
            _WIDEST_REASON,
        )
    return _cut(": ".join([first, *errors[:1]]), _WIDEST_REASON)


def _cells(listed: Sequence[Trial]) -> tuple[list[str], list[list[str]], list[str]]:
    """Return a table's header, its rows with the fastest first, and a line for those left out."""
    ranked = sorted(listed, key=lambda trial: math.inf if trial.seconds is None else trial.seconds)
    best, rows = ranked[0].seconds, []
    for trial in ranked[:_MOST_ROWS]:
        values = [
            _cut(value if isinstance(value, str) else spell(value), _WIDEST_VALUE)
            for value in trial.choice.values()
        ]
        if trial.seconds is None:
            rows.append([*values, "-", "-", "-", _brief(trial.reason or "?")])
        else:
            ratio = f"{trial.seconds / best:.2f}" if best else "-"
            rows.append([*values, duration(trial.seconds), ratio, str(trial.runs), ""])
    header = [*ranked[0].choice, "time", "ratio", "runs", "dropped because"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    more = len(ranked) - len(rows)
    return header, rows, [f"{more:,} more are not shown."] if more else []


def as_text(title: str, listed: Sequence[Trial], notes: Sequence[str]) -> str:
    """Lay the trials out in columns."""
    header, rows, more = _cells(listed)
    return "\n".join([title, render_table(header, rows), *more, *notes])


def as_html(title: str, listed: Sequence[Trial], notes: Sequence[str]) -> str:
    """Lay the trials out for a notebook."""

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    header, rows, more = _cells(listed)
    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
    return (
        f"{tagged('p', [title])}<table><thead><tr>{tagged('th', header)}</tr></thead>"
        f"<tbody>{body}</tbody></table>{tagged('p', [*more, *notes])}"
    )


def failure(space: Space, rows: Sequence[Row]) -> str:
    """Write the error for a search that dropped every choice, with one compiler's whole log."""
    listed = trials(space, rows)
    some = f"all {len(rows):,} choices that its budget allowed"
    title = f"tune dropped {'every choice' if len(rows) == space.size else some}:"
    long = (it for it in listed if it.reason and it.reason != _brief(it.reason))
    details = [f"In full, for {label(it.choice)}:\n{it.reason}" for it in [next(long, None)] if it]
    return as_text(title, listed, details)


class Progress:
    """A bar on standard error, if that is a terminal. It leaves nothing behind."""

    def __init__(self, choices: int, budget: float | None) -> None:
        self._choices, self._budget = choices, budget
        self._file, self._width = sys.stderr, 0
        self._started = time.perf_counter()
        self._next = math.inf
        with suppress(AttributeError, ValueError):  # there is no such file, or it is closed
            if self._file.isatty():
                self._next = self._started

    def show(self, done: int, best: float) -> None:
        """Draw the bar, unless it was drawn a moment ago."""
        now = time.perf_counter()
        if now < self._next:
            return
        self._next, spent = now + _REFRESH_SECONDS, now - self._started
        share = min(1.0, max(done / self._choices, spent / self._budget if self._budget else 0))
        bar = ("#" * int(share * _BAR)).ljust(_BAR, ".")
        line = f"tuning [{bar}] {done:,}/{self._choices:,} in {spent:.0f} s"
        self._draw(line if best == math.inf else f"{line}, best {duration(best)}")

    def close(self) -> None:
        """Erase the bar."""
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        with suppress(AttributeError, OSError, ValueError):
            line = line[: (os.get_terminal_size(self._file.fileno()).columns or 80) - 1]
        with suppress(OSError, ValueError):  # the terminal has gone
            self._file.write(f"\r{line.ljust(self._width)}\r")
            self._file.flush()
        self._width = len(line)
