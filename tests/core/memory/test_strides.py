"""Which strides `Buffer.view` takes."""

import numpy as np
import pytest

import anydev


@pytest.mark.parametrize(
    ("shape", "strides", "reason"),
    [
        (None, 4, "needs a shape"),
        ((2, 2), (8,), "2 axes, but there are 1 strides"),
        (2, 4.0, "an integer or a tuple"),
        (2, -4, "from 0 to"),
        (1, 1 << 64, "from 0 to"),
        (2, 6, "multiples of the item size, 4"),
        (2, 0, "overlap"),
        ((2, 3), (8, 4), "overlap"),
        ((2, 2), (8, 8), "overlap"),
        ((2, 2), (28, 4), "needs 36 bytes, but the buffer has 32"),
    ],
)
def test_refused_strides(host, shape, strides, reason):
    with pytest.raises(anydev.ArgumentError, match=reason):
        host.empty(8, "i4").view(shape, strides=strides)


def test_only_contiguous_linear_memory_takes_strides(host):
    for buffer in host.empty(8, "f4")[::2], host.empty((2, 2, 4), "f4", "global.texture"):
        with pytest.raises(anydev.ArgumentError, match="cannot be viewed with other strides"):
            buffer.view(2, strides=8)


def test_a_vector_dtype_adds_its_axis_and_an_empty_view_always_fits(host):
    line = host.upload(np.arange(5, dtype="i4"))
    assert line.view(2, "(2,)i4", strides=12).numpy().tolist() == [[0, 1], [3, 4]]
    assert line.view((0, 9), strides=(0, 400)).numpy().shape == (0, 9)
