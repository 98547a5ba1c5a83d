"""DLPack and the array interfaces, on a made-up GPU."""

import types

import pytest
from support import fakes

import anydev
from anydev.plugin import hookimpl
from anydev.testing.spy import Spy


class Sharing(fakes.Listing):
    """A device of some DLPack type, with one array interface. Its stream is the number 0."""

    def __init__(self, kind):
        super().__init__(fakes.card(language="fake", pointers=True, dlpack=(kind, 0)))
        self.borrowed, self.foreign_waits = [], 0

    @hookimpl
    def anydev_stream_create(self, native):
        self.borrowed += [] if native is None else [native]
        return native or 0

    @hookimpl
    def anydev_export_array(self, protocol, layout):
        return {"data": layout.address} if protocol == "__cuda_array_interface__" else None

    @hookimpl
    def anydev_sync_foreign(self):
        self.foreign_waits += 1


@pytest.mark.parametrize(("kind", "default"), [(2, 1), (10, 0)], ids=["CUDA", "ROCm"])
def test_dlpacks_default_stream(register, kind, default):
    dev = anydev.device(register(backend := Sharing(kind)))
    buffer, asked = dev.empty(4, "int32"), []

    def export(stream, **others):
        asked.append(stream)
        buffer.fill(1)
        return buffer.__dlpack__(stream=stream, **others)

    producer = types.SimpleNamespace(__dlpack__=export, __dlpack_device__=buffer.__dlpack_device__)
    anydev.from_dlpack(producer, dev)
    export(None)
    assert asked == [default, None] and backend.borrowed == [default, default]
    for forbidden in (1, 2) if kind == 10 else ():
        with pytest.raises(BufferError, match="ROCm"):
            export(forbidden)


def test_asking_for_a_missing_protocol_has_no_effect(register):
    dev = anydev.device(register(backend := Sharing(2)))
    buffer = dev.zeros(4, "int32")
    with Spy(dev) as spy:
        assert not hasattr(buffer, "__sycl_usm_array_interface__")
        with dev.capture():
            assert not hasattr(buffer, "__sycl_usm_array_interface__")
    buffer.free()
    dev.trim()
    assert not spy.calls and not backend.foreign_waits
    buffer = dev.zeros(4, "int32")
    assert buffer.__cuda_array_interface__ == {"data": buffer.native}
