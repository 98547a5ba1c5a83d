"""Watches the C-level settings of this process and thread, and sets unusual ones."""

from __future__ import annotations

import locale
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product

from anydev.system import settings

_COMMA_LOCALES = ("de_DE", "fr_FR", "es_ES", "it_IT", "pt_BR", "ru_RU", "nl_NL")


class Watch:
    """Records which of the process's settings each step changes."""

    def __init__(self) -> None:
        self._expected = settings.snapshot()
        self._changes: list[tuple[str, object, object]] = []

    def note(self, step: str) -> None:
        """Record every setting that differs from the expected one after this step."""
        for name, now in settings.snapshot().items():
            if now != (then := self._expected[name]):
                sets = isinstance(now, set) and isinstance(then, set)
                self._changes.append((step, name, now ^ then if sets else (then, now)))  # type: ignore[operator]

    @contextmanager
    def accepting_changes(self) -> Iterator[None]:
        """Make the settings that the block changes the expected ones."""
        before = settings.snapshot()
        yield
        after = settings.snapshot()
        self._expected |= {name: now for name, now in after.items() if now != before[name]}

    def confirm(self, borrowed: Mapping[str, Collection[int]]) -> None:
        """Expect no change but to the handlers of the signals that are borrowed in each step."""
        wrong = [
            f"after {step}, {f'signal {name}' if isinstance(name, int) else name} differs: {how}"
            for step, name, how in self._changes
            if name not in borrowed.get(step, ())
        ]
        assert not wrong, "\n".join(wrong)


def handle_scheduler_signals() -> None:
    """Handle the signals that job schedulers send."""
    for number in settings.SCHEDULER_SIGNALS:
        signal.signal(number, lambda *_: None)


def use_decimal_comma() -> bool:
    """Switch to a locale that writes 1,5. Tell whether the system has one."""
    for name, encoding in product(_COMMA_LOCALES, ("", ".UTF-8")):
        with suppress(locale.Error):
            locale.setlocale(locale.LC_NUMERIC, name + encoding)
            return True
    return False


def make_unusual() -> None:
    """Switch to a decimal comma and an unusual floating-point mode."""
    use_decimal_comma()
    settings.set_unusual_mode()
