"""Any number of launches join a CUDA graph that PyTorch or CuPy captures."""

import gc

import numpy as np
import pytest
from frameworks.samples import KERNELS, values
from support.libraries import N
from support.scripts import run_script

import anydev

pytestmark = pytest.mark.gpu

LAUNCHES = 1500


@pytest.fixture
def side(library):
    return library.stream()


@pytest.fixture(params=["current", "no stream", "borrowed"])
def way(request, gpu, side):
    if request.param == "borrowed":
        return {"stream": gpu.stream(native=side)}
    return {"stream": "current"} if request.param == "current" else {}


@pytest.mark.parametrize("own", ["none", "input", "output"])
@pytest.mark.parametrize("first", [True, False], ids=["first launch", "warmed up"])
def test_many_launches_are_captured(gpu, library, side, way, first, own):
    saxpy = gpu.load(KERNELS, defines={"FIRST": first})["saxpy"]
    y = gpu.zeros(N, "f4") if own == "output" else library.zeros()
    x = gpu.upload(np.ones(N, "f4")) if own == "input" else library.full(1)
    library.sync()
    with library.using(side):
        for _ in range(0 if first else 3):
            saxpy(y, x, 0.0, N, cover=N, **way)

    with library.capture(side) as replay:
        for _ in range(LAUNCHES):
            saxpy(y, x, 1.0, N, cover=N, **way)
    library.sync()
    assert values(y) == {0}, "a capture runs nothing"
    for replays in (1, 2):
        replay()
        library.sync()
        assert values(y) == {replays * LAUNCHES}

    with library.using(side):  # and the same call runs at once when the capture has ended
        saxpy(y, x, 1.0, N, cover=N, **way)
    library.sync()
    gpu.sync()
    assert values(y) == {2 * LAUNCHES + 1}


def test_launches_keep_their_place_among_their_operations(saxpy, library, side, way):
    y, x, one = library.zeros(), library.zeros(), library.full(1)
    library.sync()
    with library.capture(side) as replay:
        for _ in range(5):
            x += one
            saxpy(y, x, **way)
            y += y
    expected_x = expected_y = 0
    for _ in range(2):
        replay()
        for _ in range(5):
            expected_x += 1
            expected_y = 2 * (expected_y + 2 * expected_x)
        library.sync()
        assert values(y) == {expected_y}


def test_a_trace_leaves_the_capture_intact(saxpy, library, side, way, tmp_path):
    y, x = library.zeros(), library.full(1)
    library.sync()
    with anydev.trace(tmp_path / "trace.json"), library.capture(side) as replay:
        for _ in range(100):
            saxpy(y, x, **way)
    replay()
    library.sync()
    assert values(y) == {200}


def test_sizes_names_and_slices_may_change_in_a_capture(gpu, library, side, way):
    saxpy, y, x = gpu.load(KERNELS)["saxpy"], library.zeros(), library.full(1)
    library.sync()
    with library.capture(side) as replay:
        for n in range(1, N + 1):
            saxpy({"y": y[N - n :], "x": x[:n], "a": 1.0, "n": n}, cover=n, **way)
    replay()
    library.sync()
    assert y.tolist() == list(range(1, N + 1))


def test_a_refusal_or_a_collection_leaves_the_capture_intact(saxpy, library, side, way):
    y, x, wrong = library.zeros(), library.full(1), library.full(1, N, "int32")
    library.sync()
    with library.capture(side) as replay:
        saxpy(y, x, **way)
        with pytest.raises(anydev.ArgumentError, match="int32"):
            saxpy(y, wrong, **way)
        gc.collect()
        saxpy(y, x, **way)
    replay()
    library.sync()
    assert values(y) == {4}


def test_copies_are_captured(gpu, library, side):
    own, src, dst = gpu.zeros(N, "f4"), library.zeros(), library.zeros()
    one = library.full(1)
    library.sync()
    with library.capture(side) as replay:
        for _ in range(LAUNCHES // 2):
            anydev.copy(own, src, stream="current")
            anydev.copy(dst, own, stream="current")
    for turn in (1, 2):
        src += one
        replay()
        library.sync()
        assert values(dst) == values(own) == {turn}


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("stream", ["current", None])
def test_the_first_launch_of_a_process_is_captured_slow(name, stream):
    pytest.importorskip(name)
    script = f"""
        import anydev
        from support.libraries import N, {name}_library
        library = {name}_library()
        saxpy = anydev.device("cuda").load({str(KERNELS)!r})["saxpy"]
        y, x = library.zeros(), library.full(1)
        library.sync()
        with library.capture(library.stream()) as replay:
            for _ in range({LAUNCHES}):
                saxpy(y, x, 1.0, N, cover=N, stream={stream!r})
        replay()
        replay()
        print(set(y.tolist()))
    """
    assert run_script(script) == f"{{{2.0 * LAUNCHES}}}\n"
