"""A driver that changes the process as it starts, played by a backend that calls C."""

import ctypes
import locale
import os
import signal
import subprocess
import sys

import pytest
from support.fakes import Listing, card

import anydev
from anydev.plugin import hookimpl
from anydev.testing.surroundings import Watch

LIBC = ctypes.CDLL(None)
HANDLER, PAGER = (ctypes.cast(f, ctypes.c_void_p).value for f in (LIBC.getpid, LIBC.getppid))


def handler_of(number):
    action = (ctypes.c_void_p * 32)()
    LIBC.sigaction(number, None, action)
    return action[0]


def install(number, handler):
    LIBC.signal(number, ctypes.c_void_p(handler))


class Meddler(Listing):
    def __init__(self, meddle, **fields):
        super().__init__(card("one", **fields), card("two", **fields))
        self.meddle = meddle

    @hookimpl
    def anydev_devices(self):
        self.meddle()
        return self.infos


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    monkeypatch.setenv("MEDDLED_WITH", "ours")
    numbers = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGSEGV)
    actions = {number: ctypes.create_string_buffer(256) for number in numbers}
    for number, action in actions.items():
        LIBC.sigaction(number, None, action)
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)
    for number, action in actions.items():
        LIBC.sigaction(number, action, None)


@pytest.mark.parametrize("fails", [False, True])
def test_all_that_a_driver_changes_is_undone(register, fails):
    def meddle():
        for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGSEGV):
            install(number, HANDLER)
        LIBC.setenv(b"MEDDLED_WITH", b"theirs", 1), LIBC.setenv(b"MEDDLED_IN", b"1", 1)
        LIBC.setlocale(locale.LC_ALL, b"C")
        LIBC.fesetround(0x400)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        assert not fails

    locale.setlocale(locale.LC_CTYPE, "C.UTF-8")
    watch = Watch()
    assert len(anydev.devices(register(Meddler(meddle)))) == (0 if fails else 2)
    watch.note("listing")
    watch.confirm({})


def test_a_signal_that_a_background_job_ignores_counts_as_unchanged_once_put_back():
    script = """
import ctypes, signal
from anydev.system.posix.process import preserving_settings
from anydev.testing.surroundings import Watch
libc, watch = ctypes.CDLL(None), Watch()
with preserving_settings():
    libc.signal(signal.SIGINT, libc.getpid)
    watch.note("meddling")
watch.note("restoring")
watch.confirm({"meddling": [signal.SIGINT]})
try:
    watch.confirm({})
except AssertionError as error:
    print(error)
"""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        said = subprocess.check_output([sys.executable, "-c", script], text=True)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert said.startswith("after meddling, signal 2 differs")


def test_what_python_sets_meanwhile_stays(register, monkeypatch):
    seen = []

    def meddle():
        signal.signal(signal.SIGUSR1, lambda *_: seen.append("ran"))
        monkeypatch.setenv("MEDDLED_WITH", "still ours")

    anydev.device(register(Meddler(meddle)))
    signal.raise_signal(signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, signal.SIG_DFL)
    assert seen == ["ran"]
    assert os.system('test "$MEDDLED_WITH" = "still ours"') == 0


def test_a_handler_that_moves_memory_stays(register):
    anydev.device(register(Meddler(lambda: install(signal.SIGSEGV, PAGER))))
    assert handler_of(signal.SIGSEGV) == PAGER


def test_a_signal_is_lent_while_any_device_that_needs_it_is_open(register):
    ours = handler_of(signal.SIGUSR2)
    backend = Meddler(lambda: install(signal.SIGUSR2, HANDLER), signals=(signal.SIGUSR2,))
    one, two = anydev.devices(register(backend))
    seen = [handler_of(signal.SIGUSR2)]
    for step in (one.sync, two.sync, one.release, two.release):
        step()
        seen.append(handler_of(signal.SIGUSR2))
    assert seen == [ours, HANDLER, HANDLER, HANDLER, ours]
