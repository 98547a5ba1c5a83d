"""`Kernel.specialize` in the core: checks, caching, lifetimes, and code that is not folded."""

import gc
import inspect
import logging
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.folding import is_folded
from support.scripts import run_script

import anydev
from anydev.api import module as modules

AXPB = """kernel void axpb(float a, global float* y, int b, global const float* x) {
    y[get_global_id(0)] = a * x[get_global_id(0)] + b;
}"""


@pytest.fixture
def dev():
    return anydev.device("host")


@pytest.fixture
def axpb(dev):
    return dev.compile(AXPB)["axpb"]


def result(kernel, *values):
    y, x = np.zeros(2, "float32"), np.float32([1, 2])
    kernel(y, *values, x, size=2)
    return y.tolist()


def test_it_looks_like_a_kernel_without_those_parameters(axpb):
    kernel = axpb.specialize({"a": 2})
    assert type(kernel) is anydev.Kernel
    assert (kernel.name, kernel.module, kernel.device) == ("axpb", axpb.module, axpb.device)
    assert [*inspect.signature(kernel).parameters][:4] == ["y", "b", "x", "size"]
    assert "specialised Kernel axpb(float* y, int b, const float* x)" in repr(kernel)
    assert kernel.resources.max_threads == axpb.resources.max_threads
    assert kernel.native is not None


def test_errors_count_the_arguments_as_the_user_does(axpb):
    y = np.zeros(2, "float32")
    with pytest.raises(anydev.ArgumentError, match=r"argument 2, for 'int b'"):
        axpb.specialize({"a": 2})(y, 0.5, y, size=2)
    with pytest.raises(anydev.ArgumentError, match="'a' is not a parameter"):
        axpb.specialize({"a": 2})({"a": 1, "y": y, "b": 0, "x": y}, size=2)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([("a", 1)], "takes a dict"),
        ({"aa": 1}, "'aa' is not a parameter. Did you mean 'a'"),
        ({0: 1}, "0 is not a parameter"),
        ({"y": 1}, "this is a pointer"),
        ({"a": "1"}, "not a real number"),
        ({"a": 1e39}, "too large"),
        ({"a": anydev.Param("a", 1)}, "a Param can change"),
        ({"b": np.zeros(3)}, "not a real number"),
    ],
)
def test_bad_values(axpb, values, message):
    with pytest.raises(anydev.ArgumentError, match=message):
        axpb.specialize(values)


@pytest.mark.parametrize("block", ["auto", 0, (1, 1, 1, 1), 2.0, True, 2**20])
def test_bad_blocks(axpb, block):
    with pytest.raises(anydev.LaunchError, match="block"):
        axpb.specialize({"a": 2}, block=block)


def test_values_are_told_apart_by_their_bytes(axpb):
    kernel = axpb.specialize({"a": 2, "b": 0})
    assert kernel is axpb.specialize({"b": np.int8(0), "a": 2.0})
    assert kernel is axpb.specialize({"a": 2}).specialize({"b": 0})
    assert axpb.specialize({"a": 0.0}) is not axpb.specialize({"a": -0.0})
    assert axpb.specialize({"a": np.nan}) is axpb.specialize({"a": float("nan")})
    assert axpb.specialize({}) is axpb
    with pytest.raises(anydev.ArgumentError, match="'a' is specialised already"):
        kernel.specialize({"a": 3})


def test_a_fixed_block_is_kept_by_further_values(axpb):
    kernel = axpb.specialize(block=[2]).specialize({"a": 2})
    assert kernel is axpb.specialize({"a": 2}, block=(2, 1))
    assert result(kernel, 1) == [3, 5]
    with pytest.raises(anydev.LaunchError, match="declares"):
        kernel.specialize(block=4)


def test_the_c_launcher_passes_the_values(dev, axpb, monkeypatch):
    kernel = dev.load(axpb.module.binary, signatures={"axpb": "float a, float* y, int b, float* x"})
    kernel, y = kernel["axpb"].specialize({"a": 2, "b": 1}), dev.upload(np.float32([1, 2]))
    if kernel._plan is not None:
        monkeypatch.delattr(anydev.Kernel, "_launch")
    kernel(y, y, size=2)
    kernel({"x": y, "y": y}, size=2)
    assert y.numpy().tolist() == [7, 11]


def test_a_binary_passes_its_values_and_says_so(dev, axpb, caplog):
    module = dev.load(axpb.module.binary, signatures={"axpb": "float s, float* y, int, float* x"})
    with caplog.at_level(logging.INFO, "anydev"):
        kernel = module["axpb"].specialize({"s": 2}, block=2)
    assert "its module has no source" in caplog.text
    assert result(kernel, 1) == result(pickle.loads(pickle.dumps(kernel)), 1) == [3, 5]
    with pytest.raises(anydev.LaunchError, match="declares"):
        kernel(None, 1, None, size=2, block=1)
    with pytest.raises(anydev.ArgumentError, match="signatures="):
        dev.load(axpb.module.binary)["axpb"].specialize({"a": 2})


def test_declared_names_are_folded_too(dev):
    module = dev.compile(AXPB, signatures={"axpb": "float s, float* y, int t, const float* x"})
    kernel = module["axpb"].specialize({"s": 2})
    assert is_folded(kernel)
    assert [each.name for each in kernel.signature] == ["y", "t", "x"]
    assert result(kernel, 1) == [3, 5]


def test_a_host_function_passes_its_values(dev):
    general = dev.compile("int sub(int a, int b) { return a - b; }", "c")["sub"]
    kernel = general.specialize({"a": 10})
    assert [kernel(1), kernel(2), kernel({"b": 3}), general(1, 2)] == [9, 8, 7, -1]
    with pytest.raises(anydev.UnsupportedError, match="specialised"):
        _ = kernel.address
    with pytest.raises(anydev.LaunchError, match="host function"):
        general.specialize({}, block=1)


def test_a_sampler_is_passed_and_an_image_refused(dev):
    kernel = dev.compile("""kernel void at(global float* y, image2d_t a, sampler_t how, int x) {
        *y = read_imagef(a, how, (int2)(x, 0)).x;
    }""")["at"]
    image, y = dev.upload(np.float32([[1, 2]]), scope="image2d"), np.zeros(1, "float32")
    clamped = kernel.specialize({"how": anydev.Sampler(addressing="clamp_to_edge"), "x": 9})
    pickle.loads(pickle.dumps(clamped))(y, image, size=1)
    assert y[0] == 2
    with pytest.raises(anydev.ArgumentError, match="this is an image"):
        kernel.specialize({"a": image})


def test_debugging_keeps_its_checks():
    dev = anydev.device("host-debug")
    kernel = dev.compile("kernel void put(global int* p, int at) { p[at] = 1; }")["put"]
    with pytest.raises(anydev.LaunchError, match="'p'"):
        kernel.specialize({"at": 4})(dev.zeros(4, "int32"), size=1)
        dev.sync()


def test_an_edited_header_does_not_reach_the_kernel(dev, tmp_path):
    header = tmp_path / "offset.h"
    header.write_text("#define OFFSET 10\n")
    source = '#include "offset.h"\n' + AXPB.replace("+ b", "+ b + OFFSET")
    kernel = dev.compile(source, include_dirs=[tmp_path])["axpb"]
    header.write_text("#define OFFSET 20\n")
    assert result(kernel.specialize({"a": 2}), 0) == [12, 14]
    edited = dev.compile(source, include_dirs=[tmp_path])["axpb"].specialize({"a": 2})
    assert is_folded(edited)
    assert result(edited, 0) == [22, 24]
    assert edited._identity() != kernel.specialize({"a": 2})._identity()


def test_another_process_compiles_nothing(tmp_path):
    script = f"""
        import anydev
        dev = anydev.device("host")
        kernel = dev.compile({AXPB!r})["axpb"].specialize({{"a": 2}}, block=2)
        shared = "__device__ int n; __global__ void add(int by) {{ n += by; }}"
        if anydev.cache.stats().compiles == 0:
            import anydev_clc.pipeline
            del anydev_clc.pipeline.compile_source
        dev.compile(shared, "cuda")["add"].specialize({{"by": 1}})
        print(anydev.cache.stats().compiles, kernel._identity())
    """
    first, second = (run_script(script, ANYDEV_CACHE_DIR=tmp_path).split() for _ in range(2))
    assert (first[0], second[0]) == ("3", "0")
    assert first[1] == second[1]


def test_unloading_the_module_ends_it_but_not_a_bound_launch(dev, axpb):
    kernel, y = axpb.specialize({"a": 2, "b": 0}), dev.upload(np.float32([1, 2]))
    bound = kernel.bind(y, y, size=2)
    axpb.module.unload()
    for call in (lambda: kernel(y, y, size=2), lambda: axpb.specialize({"a": 2, "b": 0})):
        with pytest.raises(anydev.ReleasedError):
            call()
    bound()
    assert y.numpy().tolist() == [2, 4]


def test_only_recent_kernels_stay_and_no_cycle_holds_the_module(dev, axpb, monkeypatch):
    monkeypatch.setattr(modules, "_MOST_SPECIALIZED", 4)
    module = dev.load(axpb.module.binary, signatures={"axpb": "float a, float* y, int b, float* x"})
    gc.disable()
    try:
        first = module["axpb"].specialize({"a": 2})
        for a in range(10, 40):
            assert result(module["axpb"].specialize({"a": a}), 0) == [a, 2 * a]
        assert len(module._specialized) == 4
        assert len(module._made) <= 3
        assert result(first, 1) == [3, 5]
        watch = weakref.ref(module)
        del module, first
        assert watch() is None
    finally:
        gc.enable()


def test_threads_get_one_kernel(axpb):
    with ThreadPoolExecutor(4) as pool:
        kernels = list(pool.map(lambda _: axpb.specialize({"a": 7}), range(4)))
    assert len(set(map(id, kernels))) == 1
    assert result(kernels[0], 0) == [7, 14]


def test_the_form_that_pickles_have(axpb):
    """A pickle names this method and holds these fields, so neither may change."""
    stored = ((0, np.float32(2).tobytes()),), (2, 1, 1)
    kernel = axpb._fixing(*stored)
    assert kernel is axpb.specialize({"a": 2}, block=2)
    assert kernel.__reduce__()[0].__reduce__()[1] == ("_fixing", *stored)
