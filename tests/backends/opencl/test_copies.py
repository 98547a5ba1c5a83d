import numpy as np
import pytest
from backends.opencl.drivers import TARGETS

import anydev


@pytest.mark.parametrize("target", TARGETS)
def test_boxes_move_within_one_buffer_and_to_and_from_the_host(target):
    """Drivers differ in which origins they take, and in what they call an overlap."""
    dev, random = anydev.device(target), np.random.default_rng(0)
    for _ in range(60):
        shape = random.integers(2, 9, 3)
        extent = random.integers(1, shape + 1)
        dst, src = (
            tuple(map(slice, start, start + extent))
            for start in random.integers(0, shape - extent + 1, (2, 3))
        )
        model, news = (random.integers(0, 256, size, "uint8") for size in (shape, extent))
        buffer = dev.upload(model)
        for array, copy in ((model, np.copyto), (buffer, anydev.copy)):
            copy(array[dst], array[src])
            copy(array[src], news)
        np.testing.assert_array_equal(buffer[dst].numpy(), model[dst])
        np.testing.assert_array_equal(buffer.numpy(), model)


@pytest.mark.parametrize("target", TARGETS)
def test_an_upload_has_landed_when_it_returns(target):
    """Intel's driver returns from a small blocking write before another queue can see it."""
    dev = anydev.device(target)
    buffer, writer, reader = dev.zeros(64, "int32"), dev.stream(), dev.stream()
    seen = np.empty(64, "int32")
    for value in range(200):
        anydev.copy(buffer, np.full(64, value, "int32"), stream=writer)
        anydev.copy(seen, buffer, stream=reader)
        assert (seen == value).all()
