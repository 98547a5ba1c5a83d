"""What Python's tools and other libraries' protocols expect of anydev's objects."""

import inspect
import sys
import types

import numpy as np
import pytest
from support import fakes

import anydev
from anydev.plugin import KernelInfo, Parameter, hookimpl
from anydev.testing.spy import Spy

SHAPE = "size=None, cover=None, grid=None, block=None, shared=0, stream=None"


def test_a_kernels_signature_has_its_parameters(host, add):
    assert str(inspect.signature(add)) == f"(y, x, a, n, /, *, {SHAPE})"
    function = host.compile("int next(int a) { return a + 1; }", "c")["next"]
    assert str(inspect.signature(function)) == "(a, /, *, stream=None)"
    assert list(inspect.signature(anydev.Kernel).parameters) == ["module", "info"]


def test_names_that_python_cannot_take_are_changed(register):
    names = ("in", "size", "size_", "a.b", "")
    odd = KernelInfo(name="odd", parameters=tuple(Parameter(name=name) for name in names))
    dev = anydev.device(register(fakes.Listing(kernels=(odd, KernelInfo(name="unknown")))))
    module = dev.compile("any", "fake")
    expected = f"(in_, size_, size__, arg3, arg4, /, *, {SHAPE})"
    assert str(inspect.signature(module["odd"])) == expected
    assert str(inspect.signature(module["unknown"])) == f"(*args, {SHAPE})"


def test_every_public_callable_has_a_signature(host, add):
    x = host.zeros(8, "int32")
    things = [
        anydev, host, x, add, add.module, add.bind(x, x, 1, 8, cover=8), host.capture(),
        host.default_stream, host.default_stream.record(), anydev.Mirror(np.zeros(1)),
    ]  # fmt: skip
    public = [n for n in dir(anydev.Kernel) if n != "address"]
    members = [
        getattr(thing, name)
        for thing in things
        for name in (public if thing is add else dir(thing))
        if name[0] != "_" and not name.endswith("Error")
    ]
    callables = [each for each in things + members if callable(each)]
    assert len([inspect.signature(each) for each in callables]) > 50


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


def test_a_device_opened_with_the_gil_off_warns(register, monkeypatch):
    monkeypatch.setattr(sys, "_is_gil_enabled", lambda: False, raising=False)
    with pytest.warns(RuntimeWarning, match="PYTHON_GIL=1"):
        anydev.device(register(fakes.Listing())).sync()
