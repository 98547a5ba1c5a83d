"""Which exit handlers a forked child runs."""

import pytest
from support.scripts import TESTS, python

PROGRAM = """
import atexit, ctypes, os, sys
import anydev
from support.fakes import Listing, card

libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p

def say_at_exit(text):
    libc["__cxa_atexit"](libc.puts, ctypes.c_void_p(libc.strdup(text)), None)

backend = Listing()
backend.infos = {"safe": [card(fork_safe=True)], "unsafe": [card()], "empty": [], "broken": 1}[
    sys.argv[1]
]
anydev.register(backend, "fake")
anydev.devices("fake")
say_at_exit(b"inherited")
if not os.fork():
    say_at_exit(b"own")
    atexit.register(os.write, 1, b"python ")
    sys.exit(7)
os.write(1, b"%d " % os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.parametrize("backend", ["safe", "unsafe", "empty", "broken"])
def test_inherited_handlers_run_only_after_a_fork_safe_backend(backend):
    printed = python("-c", PROGRAM, backend, PYTHONPATH=TESTS).stdout
    in_child = ["python", "own", "inherited"] if backend == "safe" else ["python", "own"]
    assert printed.split() == [*in_child, "7", "inherited"]
