"""Devices and code pickle by description, and data by value."""

import copy
import pickle

import numpy as np
import pytest
from support.fakes import ADD_SOURCE
from support.scripts import python

import anydev

WORKER = """
import pickle, sys, anydev
dev, module, add, x, texture, mirror = pickle.load(open(sys.argv[1], "rb"))
assert dev is anydev.device("host-debug") is x.device is module.device is add.device
assert add is module["add"] and texture.scope == "global.texture"
add(mirror, x, 2, 3, cover=3)
print(pickle.loads(pickle.dumps(mirror)).host, texture.numpy().sum(), anydev.cache.stats().compiles)
"""
RANK = """
import pickle, sys, anydev
add, x = pickle.load(open(sys.argv[1], "rb"))
assert x.device is anydev.device("cuda:local")
add(x, x, 2, 3, cover=3)
print(x.numpy())
"""


def test_a_worker_reopens_the_device_and_compiles_nothing(tmp_path):
    dev = anydev.device("host-debug")
    module, x = dev.compile(ADD_SOURCE), dev.upload(np.arange(6, dtype="int32"))[::-2]
    texture = dev.upload(np.ones((2, 3, 4), "float32"), "global.texture")
    mirror = anydev.Mirror(np.zeros(3, "int32"))
    module["add"](mirror, dev.upload(np.ones(3, "int32")), 100, 3, cover=3)
    (path := tmp_path / "job").write_bytes(
        pickle.dumps((dev, module, module["add"], x, texture, mirror))
    )
    assert python("-c", WORKER, path).stdout == "[110 106 102] 24.0 0\n"


def test_a_copy_of_a_buffer_has_its_own_memory(host):
    texture = host.upload(np.ones((2, 3, 4), "float32"), "global.texture")
    for buffer in (host.upload(np.ones(4)), host.empty(0, "i4,f8"), texture[0], texture[..., :2]):
        twin = copy.deepcopy(buffer)
        buffer.fill(np.zeros((), buffer.dtype)[()])
        assert (twin.shape, twin.dtype, twin.device) == (buffer.shape, buffer.dtype, host)
        assert twin.numpy().tolist() == np.ones(buffer.shape).tolist()
        texture.fill(1)


def test_small_values_and_errors_survive():
    values = anydev.Param("a", 1), anydev.Sampler(True, "repeat"), anydev.Local((2, 3), "f4")
    errors = anydev.CompileError("refused", "line 3"), anydev.ArgumentError("bad")
    for original in (*values, *errors):
        assert repr(pickle.loads(pickle.dumps(original))) == repr(original)
    assert pickle.loads(pickle.dumps(errors[0])).log == "line 3"


def test_what_belongs_to_one_process_refuses(host, add):
    stream, freed = host.stream(), host.empty(1, "int32")
    for thing in (stream, stream.record(), host.capture(), add.bind(None, None, 0, 0, cover=1)):
        with pytest.raises(anydev.ArgumentError, match="cannot be pickled"):
            pickle.dumps(thing)
    freed.free()
    with pytest.raises(anydev.ReleasedError):
        pickle.dumps(freed)


@pytest.mark.gpu
def test_a_rank_finds_its_gpu_among_the_visible_ones(tmp_path):
    dev = anydev.device("cuda:0")
    job = dev.compile(ADD_SOURCE)["add"], dev.upload(np.ones(3, "int32"))
    (path := tmp_path / "job").write_bytes(pickle.dumps(job))
    assert python("-c", RANK, path, CUDA_VISIBLE_DEVICES=0, LOCAL_RANK=3).stdout == "[3 3 3]\n"
    program = "import anydev; print(anydev.device('cuda:local,host').backend)"
    assert python("-c", program, CUDA_VISIBLE_DEVICES="", LOCAL_RANK=3).stdout == "host\n"
