"""Keeps drivers and the caller's process from changing each other's settings.

As they start, drivers take signals (PoCL's LLVM takes fifteen), set environment variables and the
locale, and make threads that inherit the caller's floating-point mode. NVRTC lifts the limit on
the stack, which child processes inherit. On macOS only the floating-point mode is kept.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import resource
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_char_p, c_void_p
from functools import cache
from itertools import takewhile
from typing import Any

assert sys.platform != "win32"

_LINUX = sys.platform == "linux"
_libc = ctypes.PyDLL(None)  # these calls are brief, so they keep the GIL
_libc.setlocale.restype = c_char_p
_libc.newlocale.restype = _libc.uselocale.restype = c_void_p
_C_LOCALE = c_void_p(_libc.newlocale(0, b"C", None))

# Room for a `struct sigaction`, a `sigset_t`, a `stack_t` or an `fenv_t`, which stay opaque.
_Record = c_void_p * 32
# FE_DFL_ENV
_DEFAULT_MODE = (
    ctypes.byref(c_void_p.in_dll(_libc, "_FE_DFL_ENV"))
    if sys.platform == "darwin"
    else c_void_p(-1)
)
_LC_ALL = 6
_SIG_IGN = 1
_STANDARD_SIGNALS = 32

_taken: dict[int, ctypes.Array[c_void_p]] = {}
"""The handlers that drivers installed, and that were taken out again."""
_lent: dict[int, tuple[ctypes.Array[c_void_p], set[object]]] = {}
"""For each signal that a driver has for now: the caller's own handler, and who borrowed it."""
_stack_limits: list[tuple[int, int]] = []
"""The program's own limit on the stack, once for each call into a driver that is in progress."""


@contextmanager
def preserving_settings() -> Iterator[None]:
    """Run a driver in the default floating-point mode, and then undo what it did to the process.

    What Python code sets meanwhile, on any thread, is the program's own doing and stays.
    """
    with ExitStack() as stack:
        mode = _Record()
        _libc.fegetenv(mode)
        stack.callback(_libc.fesetenv, mode)
        _libc.fesetenv(_DEFAULT_MODE)
        if _LINUX:
            _keep_thread(stack)
            _stack_limits.extend(_stack_limits[:1] or [resource.getrlimit(resource.RLIMIT_STACK)])
            stack.callback(_restore_stack_limit)
            stack.callback(_restore_locale, _libc.setlocale(_LC_ALL, None))
            stack.callback(_restore_environment, _environment())
            stack.callback(_restore_handlers, [_action(n) for n in range(_STANDARD_SIGNALS)])
        yield


def call_in_default_mode(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function with this thread in the default floating-point mode and the C locale."""
    mode, locale = _Record(), c_void_p(_libc.uselocale(None))
    _libc.fegetenv(mode)
    try:
        _libc.fesetenv(_DEFAULT_MODE)
        _libc.uselocale(_C_LOCALE)
        return function(*args)
    finally:
        _libc.fesetenv(mode)
        _libc.uselocale(locale)


def lend_signals(signals: Iterable[int], borrower: object) -> None:
    """Install the handlers that a driver wants for some signals, until `reclaim_signals`."""
    for number in _taken.keys() & signals:
        if (present := _action(number))[0] != _taken[number][0]:
            _lent[number] = present, _lent[number][1] if number in _lent else set()
            _libc.sigaction(number, _taken[number], None)
        if number in _lent:
            _lent[number][1].add(borrower)


def reclaim_signals(borrower: object) -> None:
    """Give the caller each signal that is no longer borrowed, unless it has taken it already."""
    for number, (own, borrowers) in list(_lent.items()):
        borrowers.discard(borrower)
        if not borrowers:
            if _is_lent(number, _action(number)):
                _libc.sigaction(number, own, None)
            _lent.pop(number, None)


def _keep_thread(stack: ExitStack) -> None:
    mask, signal_stack = _Record(), _Record()
    _libc.pthread_sigmask(_signal.SIG_BLOCK, None, mask)
    _libc.sigaltstack(None, signal_stack)
    stack.callback(_libc.pthread_sigmask, _signal.SIG_SETMASK, mask, None)
    stack.callback(_libc.sigaltstack, signal_stack, None)
    # NVRTC 12.4 leaves the thread in the C locale, where `open` takes text for ASCII.
    stack.callback(_libc.uselocale, c_void_p(_libc.uselocale(None)))
    # A thread that inherited this one blocked would die of a fault that its driver handles.
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGFPE])


def _restore_stack_limit() -> None:
    """Undo a lifted limit, unless another thread's driver may still be using the room."""
    soft, hard = _stack_limits.pop()
    if (
        not _stack_limits
        and soft != hard
        and resource.getrlimit(resource.RLIMIT_STACK) == (hard, hard)
    ):
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))


def _action(number: int) -> ctypes.Array[c_void_p]:
    """Read a signal's `struct sigaction`, whose first word is the handler."""
    action = _Record()
    _libc.sigaction(number, None, action)
    return action


def _restore_handlers(before: list[ctypes.Array[c_void_p]]) -> None:
    now = [_action(number) for number in range(len(before))]
    # LLVM's one handler only cleans up before the process ends, and no kernel needs it. Any other
    # handler of memory faults stays: Intel's GPU driver moves shared memory in one.
    cleaner, pager = now[_signal.SIGTERM][0], now[_signal.SIGSEGV][0]
    spared = None if pager == cleaner else pager
    for number, (old, new) in enumerate(zip(before, now, strict=True)):
        if (
            new[0] not in (old[0], spared)
            and _belongs_to_a_driver(new[0])
            and not _is_lent(number, new)
        ):
            _libc.sigaction(number, old, None)
            if new[0] != cleaner:
                _taken[number] = new


def _is_lent(number: int, action: ctypes.Array[c_void_p]) -> bool:
    return number in _lent and action[0] == _taken[number][0]


def _belongs_to_a_driver(handler: int | None) -> bool:
    if handler in (None, _SIG_IGN):
        return False
    interpreter = ctypes.cast(ctypes.pythonapi.Py_IsInitialized, c_void_p).value
    return _library_of(handler) != _library_of(interpreter)


@cache  # the search goes through all of LLVM's symbols
def _library_of(address: int | None) -> int | None:
    found = _Record()  # a `Dl_info`, whose second word is where the library starts
    _libc.dladdr(c_void_p(address), found)
    return found[1]


def _environment() -> list[bytes]:
    """C's `environ`, which child processes inherit and `os.environ` does not follow."""
    entries: Any = ctypes.POINTER(c_char_p).in_dll(_libc, "environ")
    return list(takewhile(lambda entry: entry is not None, entries)) if entries else []


def _restore_environment(before: list[bytes]) -> None:
    if (after := _environment()) == before:
        return
    old, new = (dict(entry.partition(b"=")[::2] for entry in each) for each in (before, after))
    for name in old.keys() | new.keys():
        if new.get(name) not in (old.get(name), os.environb.get(name)):
            if name in old:
                os.putenv(name, old[name])
            else:
                os.unsetenv(name)


def _restore_locale(before: bytes) -> None:
    # Compilers switch to the C locale. Any other is the choice of another of the program's threads.
    if _libc.setlocale(_LC_ALL, None) == b"C" != before:
        _libc.setlocale(_LC_ALL, before)
