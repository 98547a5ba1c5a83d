"""Tests on Mesa's rusticl. Only `make test-rusticl` collects them, since it fetches the driver."""

import numpy as np
import pytest

import anydev
from anydev.memory import strided_kernels


@pytest.fixture
def dev():
    dev = anydev.device("opencl:0")
    assert dev.name.startswith("llvmpipe")
    with pytest.warns(RuntimeWarning, match="65,535 turns"):
        dev.sync()
    yield dev
    dev.release()


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "c16"])
@pytest.mark.parametrize("shape", [(40, 50, 6), (900, 1801), (5,) * 8])
def test_the_copy_kernel(dev, dtype, shape, monkeypatch):
    calls, launch = [], strided_kernels.launch
    monkeypatch.setattr(strided_kernels, "launch", lambda *a: calls.append(launch(*a)))
    values = np.random.default_rng(0).integers(0, 255, shape).astype(dtype)
    backwards = (slice(None, None, -2),) * len(shape)
    out = dev.empty(values[backwards].shape, dtype)
    anydev.copy(out, dev.upload(values)[backwards])
    assert calls
    np.testing.assert_array_equal(out.numpy(), values[backwards])
