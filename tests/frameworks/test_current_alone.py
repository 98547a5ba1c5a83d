"""With no GPU array of another library among the arguments, "current" is the default stream."""

import numpy as np
import pytest
from frameworks.samples import KERNELS, TURNS, values
from support.libraries import N

import anydev


@pytest.fixture(params=["host", "opencl-pocl", pytest.param("cuda", marks=pytest.mark.gpu)])
def dev(request):
    return anydev.device(request.param)


@pytest.fixture
def kernel(dev):
    return dev.load(KERNELS)["saxpy"]


def test_launches_and_copies_are_in_order_with_the_default_stream(dev, kernel):
    n = 1 << 21  # large enough to be queued on the host too
    y, x, out = (dev.zeros(n, "f4") for _ in range(3))
    for turn in range(TURNS):
        x.fill(turn + 1)
        kernel(y, x, 2.0, n, cover=n, stream="current")
        anydev.copy(out, y, stream="current")
        y.fill(0)
        assert (out.numpy() == 2 * (turn + 1)).all()


def test_a_graph_takes_them(dev, kernel):
    y, x, out = dev.zeros(N, "f4"), dev.upload(np.ones(N, "f4")), dev.zeros(N, "f4")
    with dev.capture() as graph:
        kernel(y, x, 2.0, N, cover=N, stream="current")
        anydev.copy(out, y, stream="current")
    assert values(y) == {0}
    graph.replay()
    graph.replay()
    assert values(out) == {4}


@pytest.mark.parametrize("way", [{}, {"stream": "current"}], ids=["no stream", "current"])
def test_numpy_arrays_work_contiguous_or_not(kernel, way):
    for step in (1, 1, 2, 2, -1, 1):
        y, x = np.zeros(2 * N, "f4"), np.arange(2 * N, dtype="f4")
        kernel(y[::step][:N], x[::step][:N], 2.0, N, cover=N, **way)
        expected = np.zeros_like(y)
        expected[::step][:N] = 2 * x[::step][:N]
        np.testing.assert_array_equal(y, expected)


def test_the_word_need_not_be_the_same_object(dev, kernel):
    y, x = dev.zeros(N, "f4"), dev.upload(np.ones(N, "f4"))
    for _ in range(TURNS):
        kernel(y, x, 2.0, N, cover=N, stream="CURRENT".lower())
    assert values(y) == {2 * TURNS}


@pytest.mark.parametrize("word", ["Current", "default", "", b"current"])
def test_other_words_are_refused(dev, kernel, word):
    y, x = dev.zeros(N, "f4"), dev.upload(np.ones(N, "f4"))
    kernel(y, x, 0.0, N, cover=N)
    with pytest.raises(anydev.ArgumentError, match="stream"):
        kernel(y, x, 2.0, N, cover=N, stream=word)
    with pytest.raises(anydev.ArgumentError, match="stream"):
        anydev.copy(y, x, stream=word)
    assert values(y) == {0}
