"""GPU arrays that a launch cannot take raise `ArgumentError`, and nothing runs."""

from types import SimpleNamespace

import numpy as np
import pytest
from frameworks.samples import KERNELS, TURNS, WAYS, values
from support.libraries import N, cupy_library, path_with, torch_library
from support.scripts import run_script

import anydev

pytestmark = pytest.mark.gpu

ALTERNATIVE = r"dev\.stream\(native="


def on_another_gpu(library):
    array = library.full(1)
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=lambda: (2, 99))


WRONG = {
    "strided": (lambda library: library.full(1, 2 * N)[::2], "contiguous"),
    "transposed": (lambda library: library.full(1).reshape(10, -1).T, "contiguous"),
    "float64": (lambda library: library.full(1, N, "float64"), "float64"),
    "int32": (lambda library: library.full(1, N, "int32"), "int32"),
    "another GPU": (on_another_gpu, "device"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("wrong", WRONG)
def test_a_wrong_array(saxpy, library, wrong, way):
    make, cause = WRONG[wrong]
    y, x = library.zeros(), library.full(1)
    for turn in range(TURNS):
        with pytest.raises(anydev.ArgumentError, match=cause):
            saxpy(y, make(library), **way)
        library.sync()
        assert values(y) == {2 * turn}
        saxpy(y, x, **way)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("target", ["host", "opencl-nvidia"])
def test_a_gpu_array_for_another_device(library, target, way):
    dev = anydev.device(target)
    count, launches = dev.load(KERNELS)["count"], dev.zeros(1, "i4")
    for turn in range(TURNS):
        with pytest.raises(anydev.ArgumentError, match="device"):
            count(launches, library.zeros(), size=1, **way)
        assert values(launches) == {turn}
        count(launches, np.zeros(N, "f4"), size=1, **way)


def test_a_copy_needs_one_shape_and_dtype(gpu, library):
    own = gpu.zeros(N, "f4")
    for theirs in (library.full(1, N + 1), library.full(1, N, "int32")):
        for pair in ((own, theirs), (theirs, own)):
            with pytest.raises(anydev.ArgumentError, match="shape and dtype"):
                anydev.copy(*pair, stream="current")
        assert values(own) == {0} and values(theirs) == {1}


@pytest.mark.parametrize("moved", ["torch", "cupy"])
def test_two_libraries_must_agree_on_the_stream(saxpy, moved):
    torch, cupy = torch_library(), cupy_library()
    library = {"torch": torch, "cupy": cupy}[moved]
    y, x = torch.zeros(), cupy.full(1)
    for turn in range(TURNS):
        with library.using(library.stream()):
            for pair in ((y, x), (x, y)):
                with pytest.raises(anydev.ArgumentError, match=ALTERNATIVE):
                    saxpy(*pair, stream="current")
                with pytest.raises(anydev.ArgumentError, match=ALTERNATIVE):
                    anydev.copy(*pair, stream="current")
        torch.sync()
        assert values(y) == {2 * turn} and values(x) == {1}
        saxpy(y, x, stream="current")  # both are on CUDA's default stream
        torch.sync()


def test_two_libraries_on_one_side_stream_agree(saxpy):
    torch, cupy = torch_library(), cupy_library()
    side = torch.stream()
    with torch.using(side), pytest.importorskip("cupy").cuda.ExternalStream(side.cuda_stream):
        for turn in range(TURNS):
            y, x = torch.zeros(), cupy.zeros()
            cupy.fill_late(x, turn)
            saxpy(y, x, stream="current")
            assert values(y) == {2 * turn}


def test_with_no_stream_two_libraries_may_differ(saxpy):
    torch, cupy = torch_library(), cupy_library()
    with torch.using(torch.stream()), cupy.using(cupy.stream()):
        for late in (torch, cupy) * 2:
            y, x = torch.full(1), cupy.full(1)
            late.fill_late(y if late is torch else x, 5)
            saxpy(y, x)
            assert values(y) == {7 if late is torch else 11}


def test_jax_has_no_current_stream_slow():
    script = f"""
        import jax.numpy as jnp, pytest, anydev
        dev = anydev.device("cuda")
        saxpy = dev.load({str(KERNELS)!r})["saxpy"]
        y, x = dev.zeros(4, "f4"), jnp.ones(4, "float32")
        for _ in range(3):
            with pytest.raises(anydev.ArgumentError, match={ALTERNATIVE!r}):
                saxpy(y, x, 2.0, 4, cover=4, stream="current")
            with pytest.raises(anydev.ArgumentError, match={ALTERNATIVE!r}):
                anydev.copy(y, x, stream="current")
            saxpy(y, x, 2.0, 4, cover=4)
        print(y.numpy())
    """
    assert run_script(script, quiet=False, PYTHONPATH=path_with("jax")) == "[6. 6. 6. 6.]\n"
