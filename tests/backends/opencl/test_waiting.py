import os
import signal
import threading

import pytest

from anydev.plugin import wait_blocking


def never():
    return False


def test_the_blocking_calls_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        wait_blocking(never, lambda: 1 / 0)


def test_waits_share_one_thread():
    threads = set()
    for _ in range(5):
        wait_blocking(never, lambda: threads.add(threading.get_ident()))
    assert len(threads - {threading.get_ident()}) == 1


def test_an_interrupted_wait_holds_up_no_later_one():
    release, finished = threading.Event(), []

    def stuck():
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(60)
        finished.append("stuck")

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait_blocking(never, stuck)
        wait_blocking(never, lambda: finished.append("later"))
        assert finished == ["later"]
    finally:
        release.set()
        signal.signal(signal.SIGINT, previous)
