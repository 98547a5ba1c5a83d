"""A hook that a backend lacks, or that fails while the device opens."""

import pytest
from support.fakes import Lazy, Listing

import anydev
from anydev.plugin import hookimpl


def test_a_missing_hook_is_unsupported_by_name(register):
    dev = anydev.device(name := register(Listing()))
    with pytest.raises(anydev.UnsupportedError, match=f"{name} backend has no textures"):
        dev.empty((2, 2, 4), "float32", "global.texture")
    with pytest.raises(anydev.UnsupportedError, match=f"{name} cannot borrow"):
        dev.stream(native=1)


def test_a_failed_opening_is_undone_and_can_be_tried_again(register):
    class Reluctant(Lazy):
        willing = False

        @hookimpl
        def anydev_stream_create(self):
            if not self.willing:
                raise anydev.OutOfMemoryError("no room for a stream")
            return super().anydev_stream_create()

    dev = anydev.device(register(backend := Reluctant()))
    with pytest.raises(anydev.OutOfMemoryError):
        dev.sync()
    assert not backend.live
    backend.willing = True
    assert not dev.zeros(8, "int32").numpy().any()
