"""Only the flag `sanitize` picks a sanitizing device, and only such a device is told of memory."""

import pytest
from support.fakes import Listing, card

import anydev
from anydev.plugin import hookimpl

pytestmark = pytest.mark.usefixtures("no_backends")


class Marking(Listing):
    def __init__(self, *infos):
        super().__init__(*infos)
        self.marks = []

    @hookimpl
    def anydev_mark_memory(self, memory, state):
        self.marks.append((memory.offset, memory.nbytes, state))


def cards(*features, **fields):
    return [card(each or "plain", each.split(), **fields) for each in features]


def targets(target=None):
    return [str(dev.target) for dev in anydev.devices(target)]


def test_each_mode_has_its_own_indices(register):
    register(Marking(*cards("", "debug sanitize", "debug", "debug sanitize")), "new")
    assert targets() == targets("new") == ["new"]
    assert targets("debug") == targets("new-debug") == targets("new-debug:0") == ["new-debug"]
    for target in ("sanitize", "new-sanitize", "new-debug-sanitize"):
        assert targets(target) == ["new-sanitize:0", "new-sanitize:1"]
    assert targets("new-sanitize:1") == ["new-sanitize:1"]


def test_without_the_hook_sanitize_is_a_flag_like_any_other(register):
    register(Marking(*cards("debug sanitize", rank=80)), "new")
    register(Listing(*cards("sanitize", "debug", "debug sanitize")), "old")
    assert targets() == targets("old-sanitize") == ["old"]
    assert targets("old-debug") == ["old-debug:0", "old-debug:1"]
    assert targets("sanitize") == ["old", "new-sanitize"]
    assert anydev.device("old-debug:1").empty(4, "int32").nbytes == 16


def test_a_backend_may_be_named_sanitize(register):
    register(Marking(*cards("debug sanitize", rank=80)), "new")
    register(Listing(card()), "sanitize")
    assert targets() == targets("sanitize") == ["sanitize"]


def test_the_hook_hears_of_new_and_shared_memory_only_on_a_sanitizing_device(register):
    backend = Marking(*cards("", "debug", "debug sanitize", pointers=True))
    register(backend, "new")
    expected = [(0, 40, "new"), (0, 40, "shared")] * 3
    for target, marks in {"new": [], "new-debug": [], "new-sanitize": expected}.items():
        dev = anydev.device(target)
        for _ in range(3):
            assert dev.empty(10, "int32")[2:].native
        dev.pinned(10, "int32"), dev.empty(0, "int32").native, dev.wrap(256, 1, "int32").native
        assert backend.marks == marks
