"""`Module.binary` of a format that does not describe its own kernels loads again."""

import json
import pickle

import numpy as np
import pytest

import anydev

pytestmark = pytest.mark.needs("vulkan")
SOURCE = """
__device__ int step = 3;
__global__ void add(int* y, float3 by) { y[threadIdx.x] += step + by.z; }
"""


@pytest.fixture(scope="module")
def module():
    return anydev.device("vulkan").compile(SOURCE, "cuda")


def test_the_binary_keeps_signatures_and_variables(module, tmp_path):
    dev, path = module.device, tmp_path / "saved"
    path.write_bytes(module.binary)
    for again in (dev.load(path), pickle.loads(pickle.dumps(dev.load(module.binary, "wgsl-2")))):
        assert (again.format, again.binary) == ("wgsl-2", module.binary)
        assert again["add"].signature == module["add"].signature
        again.globals["step"].fill(5)
        again["add"](y := np.zeros(2, "int32"), (0, 0, 10), size=2)
        assert y.tolist() == [15, 15]


def test_a_damaged_binary_is_refused(module):
    whole = json.loads(module.binary)
    changed = [{**whole, "wgsl-2": 1}, {"wgsl-2": whole["wgsl-2"]}, {**whole, "wgsl-2": {}}]
    for data in (module.binary[:-9], *(json.dumps(each).encode() for each in changed)):
        with pytest.raises(anydev.ModuleError, match="malformed"):
            module.device.load(data)
    with pytest.raises(anydev.ModuleError, match="holds wgsl-2, which host cannot load"):
        anydev.device("host").load(module.binary)
