"""OpenCL C and CUDA C++ on wgpu devices. Mesa's OpenGL has none of the optional features."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
from compiler import corpus
from numpy.testing import assert_array_equal

import anydev
from anydev.cli import main

GPU = pytest.param("vulkan-gpu", marks=pytest.mark.gpu)
RNG = np.random.default_rng(0)


@pytest.fixture(params=["vulkan", "opengl", GPU])
def target(request):
    return request.param


@pytest.fixture
def dev(target):
    return anydev.device(target)


def _module(target, suffix):
    return anydev.device(target).load(Path(__file__).with_name(f"wgsl{suffix}"))


@pytest.fixture
def kernels(target):
    return _module(target, ".cl")


@pytest.fixture
def cuda_kernels(target):
    return _module(target, ".cu")


def on_both(target, name, *args, suffix=".cl", **shape):
    """Run a kernel there and on `host`, and expect the same in every array."""
    results = []
    for each in (target, "host"):
        results.append([a.copy() if isinstance(a, np.ndarray) else a for a in args])
        _module(each, suffix)[name](*results[-1], **shape)
    for ours, right in zip(*results, strict=True):
        if isinstance(ours, np.ndarray):
            assert_array_equal(ours, right)
    assert not np.array_equal(results[0][0], args[0])


@pytest.mark.parametrize("target", ["vulkan", GPU])
@pytest.mark.parametrize(("file", "name"), corpus.KERNELS)
def test_awkward_kernels_agree_with_host(target, file, name):
    shape = corpus.SHAPES[1]  # Its rows do not fill llvmpipe's vectors.
    assert_array_equal(corpus.run(target, file, name, shape), corpus.run("host", file, name, shape))


def wide_pairs():
    edges = [1, 2, 3, 2**24 + 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**40 + 2**16, 2**63 - 1]
    edges = np.uint64([*edges, 2**40 + 2**16 + 1, 2**63 + 5, *(2**64 - n for n in edges[1:])])
    some = RNG.integers(1, 2**64, (500, 2), np.uint64) >> RNG.integers(0, 64, (500, 2), np.uint64)
    return np.concatenate([np.stack(np.meshgrid(edges, edges), -1).reshape(-1, 2), some | 1])


def test_long_is_exact(target):
    pairs = wide_pairs()
    on_both(target, "wide", np.zeros((len(pairs), 16), np.uint64), pairs, size=len(pairs))


def test_narrow_integers_are_exact(target):
    values = RNG.integers(-(2**15), 2**15, (512, 2), np.int16)
    on_both(target, "narrow", np.zeros((512, 9), np.int16), values, size=512)


def test_an_infinity_that_follows_from_the_block_is_kept(target):
    on_both(target, "infinite", np.zeros((32, 3), np.int32), 41, size=32, block=32)


def test_work_items_store_the_bytes_of_one_word_at_once(dev, kernels):
    data = dev.zeros(4099, "uint8")
    kernels["mark_bytes"](data[1:-1], size=4097)
    assert_array_equal(data.numpy(), [0, *(np.arange(4097) % 255 + 1), 0])


def test_floats_add_atomically(dev, kernels):
    sums, signed = dev.zeros(3, "float32"), dev.upload(np.int32([0, 0]))
    kernels["tally"](sums, signed, size=768, block=64)
    assert sums.numpy().tolist() == [128, 128, 128]
    assert signed.numpy().tolist() == [-400, 367]


def test_a_pointer_may_lead_into_any_of_several_objects(target):
    first, second = RNG.integers(0, 99, (2, 64), np.int32)
    on_both(target, "either", np.zeros(64, np.int32), first, second, size=64)


def test_a_pointer_may_pass_the_start_of_its_buffer(kernels):
    values, out = np.arange(1, 11, dtype=np.int32), np.zeros(1, np.int32)
    kernels["backwards"](out, values, 10, size=1)
    assert out[0] == functools.reduce(lambda total, n: 2 * total + n, range(10, 0, -1))


def test_one_buffer_passed_twice_is_one_object(dev, kernels):
    words, facts = dev.upload(np.arange(16, dtype=np.uint32)), dev.zeros(3, "int32")
    as_bytes = words.view(64, "uint8")
    kernels["aliased"](facts, words[4:], as_bytes[17:], size=1)
    assert facts.numpy().tolist() == [0x0104_0504, 1, 0]
    kernels["aliased"](facts, words[4:], dev.zeros(8, "uint8"), size=1)
    assert facts.numpy()[[0, 2]].tolist() == [0x0104_0504, 0]
    kernels["aliased"](facts, words, as_bytes, size=1)
    assert facts.numpy().tolist() == [0x0001_0005, 0, 1]


@pytest.mark.parametrize("start", range(4))
def test_a_word_within_a_view_of_bytes_is_the_right_one(dev, kernels, start):
    data = np.arange(40, dtype=np.uint8)
    given = dev.upload(data)
    kernels["word_within"](given[start:], 4 - start, size=4)
    data[4:20].view(np.uint32)[:] += 0x01020304
    assert_array_equal(given.numpy(), data)


def test_an_address_that_is_never_followed_keeps_its_bits(target):
    given = np.int64([[0x7F12_3456_7890, 1], [1 << 32, 2], [-1, 3], [0xFF_8000_0000, 4], [0, 5]])
    on_both(target, "carry", np.zeros_like(given), given, suffix=".cu", grid=1, block=5)


def test_views_too_far_apart_to_compare_are_refused():
    dev = anydev.device("opengl")
    whole = dev.empty(129 << 20, "uint8")
    aliased, facts = _module("opengl", ".cl")["aliased"], dev.zeros(3, "int32")
    with pytest.raises(anydev.ArgumentError, match="words and bytes spans"):
        aliased(facts, whole[:8].view(2, "uint32"), whole[-8:], size=1)


def test_the_block_may_be_a_count_or_an_index_that_is_never_used(target):
    on_both(target, "guarded", np.zeros(64, np.int32), suffix=".cu", grid=1, block=64)


def test_warp_calls_take_local_memory_for_the_block_alone(dev):
    words = (dev.limits.max_shared - 256) // 4
    kernel = dev.compile(
        f"""__global__ void k(int* o) {{ __shared__ int s[{words}]; s[threadIdx.x] = threadIdx.x;
            __syncthreads(); o[threadIdx.x] = __shfl_xor_sync(~0, s[o[threadIdx.x]], 1); }}""",
        "cuda",
    )["k"]
    out = np.arange(96, dtype=np.int32)
    with pytest.raises(anydev.LaunchError, match="warp and group calls need 384 more"):
        kernel(out, grid=1, block=96)
    kernel(out, grid=1, block=64)
    assert_array_equal(out[:64], np.arange(64) ^ 1)


def test_a_struct_is_indexed_and_changed_by_value(target):
    on_both(target, "by_value", np.zeros(10, np.int32), (3, (1, 2, 3, 4, 5), 7), (1, 2), size=10)


def test_memory_is_copied_and_filled_in_loops(target):
    data = RNG.integers(0, 256, (6, 400), np.uint8)
    on_both(target, "copies", data, 333, size=6)


def test_ids_hold_past_the_devices_grid_and_past_32_bits(dev, kernels):
    out = dev.zeros((3, 70_001), "uint64")
    kernels["ids"](out, size=(70_001, 3), block=(1, 1), offset=(2**32 - 5, 9))
    assert_array_equal(out.numpy(), np.add.outer([9, 10, 11], np.arange(70_001) + 2**32 - 5))
    out = dev.zeros((70_001, 1), "uint64")
    kernels["ids"](out, size=(1, 70_001), block=(1, 1))
    assert_array_equal(out.numpy()[:, 0], np.arange(70_001))


def test_a_long_loop_is_right_or_raises(dev, kernels):
    out, values = np.zeros(1, np.int32), np.ones(70_000, np.int32)
    if "llvmpipe" in dev.name:
        with pytest.raises(anydev.LaunchError, match=r"backwards gave wrong results.*65,535 turns"):
            kernels["backwards"](out, values, len(values), size=1)
        values = values[:60_000]
    values[1] = 0
    kernels["backwards"](out, values, len(values), size=1)
    assert out[0] == -3


def test_a_specialised_kernel_and_a_bundle_run(dev, kernels, tmp_path):
    values, out = np.int32([1, 2, 3]), np.zeros(1, np.int32)
    kernels["backwards"].specialize({"n": 3}, block=1)(out, values, size=1)
    assert out[0] == 17
    source, bundle = tmp_path / "k.cl", tmp_path / "k.anydev"
    source.write_text("constant int T[] = {4, 5}; kernel void k(global int* o) { *o = T[*o & 1]; }")
    assert not main(["build", str(source), "--target", "webgpu", "-o", str(bundle)])
    dev.load(bundle)["k"](out, size=1)
    assert out[0] == 5


def test_deeply_nested_branches_compile(target):
    steps = "".join(
        f"if (o[i] == {n}) return; o[i + 64] += o[{n % 64}] + 1;" for n in range(150, 0, -1)
    )
    found = corpus.body(target, f"o[i] = 4 * i; barrier(CLK_GLOBAL_MEM_FENCE); {steps}")
    turns = [range(150, 4 * i if 0 < 4 * i <= 150 else 0, -1) for i in range(64)]
    assert found[64:].tolist() == [sum(4 * (n % 64) + 1 for n in each) for each in turns]


@pytest.mark.parametrize(
    "name", ["leave_early", "two_sites", "in_step", "votes", "nested_shuffles", "across_branches"]
)
@pytest.mark.parametrize("block", [64, 44])
def test_cudas_rules_for_waiting_hold(target, name, block):
    on_both(target, name, np.zeros(2 * block, np.int32), suffix=".cu", grid=2, block=block)


def test_rows_of_one_work_item_wait_too(target):
    on_both(target, "leave_early", np.zeros(1, np.int32), suffix=".cu", grid=1, block=(1, 1))
    on_both(target, "by_rows", np.zeros(5, np.int32), suffix=".cu", grid=1, block=(1, 5))


def test_cudas_variables_are_shared_with_the_host(cuda_kernels):
    anydev.copy(cuda_kernels.globals["weights"], np.float32([1, 2, 3]))
    cuda_kernels.globals["total"].fill(0)
    cuda_kernels["weigh"](grid=1, block=30)
    assert cuda_kernels.globals["total"].numpy() == 60


@pytest.mark.parametrize(
    ("language", "parameters", "line", "words"),
    [
        ("opencl-c", "", 'printf("%d", *o);', "printf"),
        ("opencl-c", "", "double x = *o; *o = x * x;", "double"),
        ("opencl-c", "", "*o = **(global int* global*)o;", "address that is kept in memory"),
        ("opencl-c", "", "*(global int* global*)o = o;", "stores an address"),
        ("opencl-c", "", "atom_add((global long*)o, 1);", "atomic of 64 bits"),
        (
            "opencl-c",
            "",
            "*o = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); o[1] = 1;",
            "between work-groups",
        ),
        ("opencl-c", "", "int a[20000]; a[*o] = 1; *o = a[o[1]];", "private arrays"),
        ("opencl-c", ", read_only image2d_t i", "*o = read_imagei(i, (int2)0).x;", "image"),
        ("cuda", "", "*o = *o * 0.1;", "double"),
        ("cuda", "", "*o = sin((double)*o);", "double"),
        ("cuda", "", "o[1] = (size_t)malloc(*o);", "malloc"),
        ("cuda", "", "assert(*o);", "assert"),
        ("cuda", "", "*o = 1; __threadfence(); o[1] = 1;", "between work-groups"),
        ("cuda", ", cudaTextureObject_t t", "*o = tex2D<int>(t, 0, 0);", "texture"),
    ],
)
def test_what_wgsl_lacks_is_refused_with_its_line(language, parameters, line, words):
    head = "kernel void k(global int* o" if language == "opencl-c" else "__global__ void k(int* o"
    with pytest.raises(anydev.CompileError) as error:
        anydev.device("opengl").compile(f"\n{head}{parameters}) {{\n{line}\n}}", language)
    assert re.search(rf"<source>:{2 if words == 'image' else 3}:.*{words}", str(error.value))


def test_a_refused_kernel_spares_the_others_but_not_a_bundle(tmp_path, capsys):
    source = tmp_path / "two.cl"
    source.write_text(
        'kernel void quiet(global int* o) { *o += 3; }\nkernel void noisy() { printf("hello"); }'
    )
    dev, out = anydev.device("vulkan"), np.zeros(1, np.int32)
    module = dev.load(source)
    assert re.search(r"warning: .*two.cl:2: noisy calls printf", module.log)
    for each in (module, dev.load(module.binary)):
        each["quiet"](out, size=1)
        with pytest.raises(anydev.CompileError, match=r"two.cl:2: noisy calls printf"):
            each["noisy"]
    assert out[0] == 6
    bundle = source.with_suffix(".anydev")
    assert main(["build", str(source), "--target", "webgpu", "-o", str(bundle)])
    assert "noisy calls printf" in capsys.readouterr().err
