"""The short cut of `Device.empty` changes no answer."""

import inspect
import pickle

import numpy as np
import pytest
from support.scripts import run_script

import anydev


@pytest.mark.parametrize(
    "request_",
    [
        lambda dev: dev.empty(6, "int32"),
        lambda dev: dev.empty(6, "int32", "global"),
        lambda dev: dev.empty(6, dtype=np.int32),
        lambda dev: dev.empty((6,), np.dtype("int32"), scope="global"),
        lambda dev: dev.empty(dtype="int32", shape=[6]),
        lambda dev: dev.empty(np.int64(6), ">i4"),
    ],
)
def test_every_spelling_takes_back_the_dropped_block(host, request_):
    host.release()
    for _ in range(3):
        buffer = request_(host)
        assert (buffer.shape, buffer.dtype, buffer.scope) == ((6,), np.int32, "global")
        del buffer
    assert host.memory_stats().driver_allocations == 1


def test_a_request_is_not_taken_for_a_like_one(host):
    fields = [("a", "int32")]
    for _ in range(3):
        assert host.empty((1, 2, 4), "int32").dtype == np.int32
        assert host.empty((1, 2, 4), "float32").dtype == np.float32
        assert host.empty((1, 2, 4), "float32", "global.texture").image_shape == (1, 2)
        assert host.empty(8, fields).dtype == fields
        fields.append((f"a{len(fields)}", "int32"))


def test_a_bad_request_is_refused_after_a_like_good_one(host):
    host.empty(8, "int32")
    for bad in [(8.0, "int32"), (8, "int32", "globl"), (8, None), (([8],), "int32")]:
        with pytest.raises(anydev.ArgumentError):
            host.empty(*bad)
    with pytest.raises(TypeError, match="dtype"):
        host.empty(8, scope="int32")


def test_dropping_a_buffer_keeps_the_exception_in_flight(host):
    host.release()
    with pytest.raises(ZeroDivisionError):
        print(host.empty(8, "int32"), 1 / 0)
    assert host.memory_stats().in_use == 0


def test_it_is_still_an_ordinary_method(host):
    assert str(inspect.signature(host.empty).parameters["scope"].default) == "global"
    script = "import anydev; print(anydev.Device.empty.__doc__, end='')"
    assert host.empty.__doc__ == run_script(script, ANYDEV_LAUNCHER="python")
    assert pickle.loads(pickle.dumps(host.empty))(2, "uint8").nbytes == 2
