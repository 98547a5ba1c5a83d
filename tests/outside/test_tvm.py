"""A kernel that TVM generates for its scope `global.texture`, which is an `image2d-array` here."""

import json

import numpy as np
import pytest

import anydev
from outside.tvm_kernels import BLOCK, DTYPES, GENERATED, SHAPE, WEIGHTS

TARGETS = [
    "host",
    "host-debug",
    "host-sanitize",
    "opencl-intel",
    pytest.param("cuda", marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("target", TARGETS)
def test_a_convolution_of_a_texture(target, dtype):
    assert GENERATED.exists(), "`make test-outside` has TVM generate the kernels"
    dev = anydev.device(target)
    convolve = dev.compile(json.loads(GENERATED.read_text())[dtype], "opencl-c")["main_kernel_1"]

    # TVM makes layers of all axes but the last three. Halves hold these sums exactly.
    values = np.random.default_rng(0).integers(-50, 50, SHAPE).reshape(-1, *SHAPE[-3:])
    windows = np.lib.stride_tricks.sliding_window_view(values, (3, 3), (1, 2))
    expected = (windows * WEIGHTS).sum((-2, -1))
    given = dev.upload(values.astype(dtype), "image2d-array")
    result = dev.zeros(expected.shape, dtype)
    convolve(result, given, size=expected.size // 4, block=BLOCK)
    np.testing.assert_array_equal(result.numpy(), expected)

    with pytest.raises(anydev.ArgumentError, match=r"image2d_array_t.*scope='image2d-array'"):
        convolve(result, dev.upload(given, "global.texture"), size=BLOCK, block=BLOCK)
