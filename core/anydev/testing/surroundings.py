"""Reads the C-level settings of a Linux process and thread, and sets unusual ones."""

from __future__ import annotations

import ctypes
import locale
import os
import platform
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count, product, takewhile
from pathlib import Path

_COMMA_LOCALES = ("de_DE", "fr_FR", "es_ES", "it_IT", "pt_BR", "ru_RU", "nl_NL")
_X86 = platform.machine() == "x86_64"
# In x86-64's `fenv_t`, and in the MXCSR register.
_X87, _MXCSR = slice(0, 2), slice(28, 32)
_RAISED, _FLUSH_TO_ZERO = 0x3F, 0x8040
_UPWARD, _INVALID_ZERO_OVERFLOW = 0x800, 0x0D


def _read_struct(function: str, *first: object) -> ctypes.Array[ctypes.c_char]:
    """Call a libc function whose last argument is a struct to fill, and return the struct."""
    record = ctypes.create_string_buffer(256)
    ctypes.CDLL(None)[function](*first, record)
    return record


def _snapshot() -> dict[object, object]:
    """Read every setting. The key of a signal's handler is its number."""
    import resource

    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    entries = takewhile(lambda entry: entry is not None, (environ[i] for i in count()))
    status = Path("/proc/thread-self/status").read_text().splitlines()
    mode = _read_struct("fegetenv").raw
    found: dict[object, object] = {
        "the signal mask": signal.pthread_sigmask(signal.SIG_BLOCK, ()),
        "the signal stack": _read_struct("sigaltstack", None).raw,
        "C's environment": set(entries),
        "os.environ": set(os.environ.items()),
        "the locale": locale.setlocale(locale.LC_ALL),
        "the limits": [resource.getrlimit(kind) for kind in range(16)],
        "the working folder": os.getcwd(),
        "the umask and name": [line for line in status if line.startswith(("Umask", "Name"))],
        "the affinity": os.sched_getaffinity(0),
        "the priority": (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0)),
        "the rounding mode": ctypes.CDLL(None).fegetround(),
    }
    if _X86:
        found["the x87 mode"] = mode[_X87]
        found["MXCSR"] = hex(int.from_bytes(mode[_MXCSR], "little") & ~_RAISED)
    for number in signal.valid_signals():
        action = _read_struct("sigaction", number, None).raw
        handler, mask, flags = action[:8], action[8:16], action[136:140]
        found[int(number)] = (handler + mask + flags).hex() if any(handler) else "default"
    return found


class Watch:
    """Records which of the process's settings each step changes."""

    def __init__(self) -> None:
        self._expected = _snapshot()
        self._changes: list[tuple[str, object, object]] = []

    def note(self, step: str) -> None:
        """Record every setting that differs from the expected one after this step."""
        for name, now in _snapshot().items():
            if now != (then := self._expected[name]):
                sets = isinstance(now, set) and isinstance(then, set)
                self._changes.append((step, name, now ^ then if sets else (then, now)))  # type: ignore[operator]

    @contextmanager
    def accepting_changes(self) -> Iterator[None]:
        """Make the settings that the block changes the expected ones."""
        before = _snapshot()
        yield
        self._expected |= {name: now for name, now in _snapshot().items() if now != before[name]}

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
    for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP, signal.SIGXCPU):
        signal.signal(number, lambda *_: None)


def use_decimal_comma() -> bool:
    """Switch to a locale that writes 1,5. Tell whether the system has one."""
    for name, encoding in product(_COMMA_LOCALES, ("", ".UTF-8")):
        with suppress(locale.Error):
            locale.setlocale(locale.LC_NUMERIC, name + encoding)
            return True
    return False


def make_unusual() -> None:
    """Switch to a decimal comma and, on x86-64, round upward, flush to zero and trap."""
    use_decimal_comma()
    if _X86:
        libc = ctypes.CDLL(None)
        libc.feclearexcept(_RAISED)
        libc.fesetround(_UPWARD)
        libc.feenableexcept(_INVALID_ZERO_OVERFLOW)
        mode = _read_struct("fegetenv")
        flushing = int.from_bytes(mode.raw[_MXCSR], "little") | _FLUSH_TO_ZERO
        mode[_MXCSR] = flushing.to_bytes(4, "little")  # type: ignore[call-overload]
        libc.fesetenv(mode)
