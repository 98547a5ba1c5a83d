"""Strides that are known only at run time: which are recognised, and that results hold for any."""

import functools
import itertools
import mmap
import os
import sys

import numpy as np
import pytest
from compiler import corpus
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import anydev
from anydev.plugin import Format, Source
from anydev_clc import anydev_compile
from anydev_clc.outputs.cpu import memory, widths

W, H = 77, 11
ROOM = 4 * W * H
LAYOUTS = {
    "dense": lambda flat: flat[: W * H].reshape(H, W),
    "every other": lambda flat: flat[: 2 * W * H : 2].reshape(H, W),
    "reversed": lambda flat: flat[: W * H].reshape(H, W)[::-1, ::-1],
    "columns": lambda flat: flat[3 : 3 + 2 * W * H : 2].reshape(W, H).T,
    "broadcast": lambda flat: np.broadcast_to(flat[:H, None], (H, W)),
}
PAIRS = list(itertools.product(LAYOUTS, list(LAYOUTS)[:-1]))
FIELDS = np.dtype([(name, "i4") for name in ("sx", "sy", "tx", "ty")])
PACKED = {
    "inner_struct": lambda s: [np.array(tuple(s), FIELDS)[()]],
    "inner_vector": lambda s: [np.array(s, "i4")],
    "inner_table": lambda s: [np.array(s, "i4")],
    "edges_clamped": lambda s: [np.array(s, "i4")],
    "inner_bytes": lambda s: [4 * each for each in s],
    "inner_uint": lambda s: [each % 2**32 for each in s],
    "inner_wide": lambda s: [each % 2**64 for each in s],
    "window": lambda s: [*s, 2],
}
slow = pytest.mark.skipif(not os.environ.get("ANYDEV_TEST_EXHAUSTIVE"), reason="a slow case")


@functools.cache
def module(suffix="cl", target="host"):
    return anydev.device(target).load(corpus.FOLDER / f"strides.{suffix}")


def start_and_strides(view, flat):
    start = (view.ctypes.data - flat.ctypes.data) // flat.itemsize
    return start, [stride // flat.itemsize for stride in view.strides[::-1]]


def check(kernel, expect, dtype="i4", lanes=1, **shape):
    """Run a kernel for each pair of layouts. `expect` writes the result of one view to another."""
    words = corpus.WORDS.astype(dtype) if dtype == "u1" else corpus.WORDS.astype(dtype) >> 8
    data = np.resize(words, ROOM * lanes)
    items = f"i{data.itemsize * lanes}" if lanes > 1 else dtype
    for source, target in PAIRS:
        out, expected = np.zeros_like(data), np.zeros_like(data).view(items)
        read, written = LAYOUTS[source](data.view(items)), LAYOUTS[target](expected)
        expect(written, read)
        start, strides = start_and_strides(read, data.view(items))
        to, onward = start_and_strides(written, expected)
        packed = PACKED.get(kernel.name, list)([*strides, *onward])
        kernel(out, data, to, start, W, H, *packed, **shape)
        assert_array_equal(out.view(items), expected, f"from {source} to {target}")


def cross(a):
    return a[1:-1, 1:-1] + 2 * a[1:-1, :-2] + 3 * a[1:-1, 2:] + 4 * a[:-2, 1:-1] + 5 * a[2:, 1:-1]


def inner(out, a):
    out[1:-1, 1:-1] = cross(a)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, "i4") for name in ("int", "uint", "vector", "bytes")),
        *(pytest.param(name, "i4", marks=slow) for name in ("long", "ids", "struct", "table")),
        pytest.param("wide", "i8", marks=slow),
        ("char", "u1"),
    ],
)
def test_a_stencil_is_right_for_any_layout(name, dtype):
    for block in ((16, 4), (19, 3)):
        check(module()[f"inner_{name}"], inner, dtype, cover=(W, H), block=block)


@pytest.mark.parametrize("name", ["clamped", "chosen", "tiled"])
def test_edges_are_right_for_any_layout(name):
    def expect(out, a):
        out[:] = cross(np.pad(a, 1, "edge"))

    check(module()[f"edges_{name}"], expect, cover=(W, H), block=(16, 4))


def test_a_pointer_walks_a_window_in_some_lanes():
    def expect(out, a):
        out[2:-2, 2:-2] = sliding_window_view(a, (5, 5)).sum((2, 3)) * (a[2:-2, 2:-2] & 1)

    check(module()["window"], expect, cover=(W, H), block=(16, 4))


def test_an_unravelled_index_moves_pairs():
    def expect(out, a):
        out[:] = a << 32 | (a >> 32) & 0xFFFFFFFF

    check(module()["unravelled"], expect, lanes=2, size=128, block=64)


def test_cuda_cpp_stencils_are_right_for_any_layout():
    check(module("cu")["inner_uint"], inner, cover=(W, H), block=(16, 4))


def test_a_volume_is_right_in_any_order_of_axes():
    data = corpus.WORDS.astype("i4") >> 8
    for axes in itertools.permutations(range(3)):
        out, expected = np.zeros(16**3, "i4"), np.zeros(16**3, "i4")
        read = data.reshape(16, 16, 16).transpose(axes)[:, ::-1]
        written = expected.reshape(16, 16, 16)[1:, 1:, 1:]
        written[:] = read[:-1, :-1, :-1] - read[1:, 1:, 1:]
        places = map(start_and_strides, (read, written), (data, expected))
        vectors = [np.array([*strides, start], "i4") for start, strides in places]
        module()["volume"](out, data, *vectors, size=(15, 15, 15), block=(15, 3, 1))
        assert_array_equal(out, expected)


@pytest.mark.parametrize("suffix", ["cl", "cu"])
def test_axpy_takes_any_increments(suffix):
    n, x = 100, np.arange(4000, dtype="f4")
    for incx, incy in itertools.product((1, 2, 37, -1, -3, 0), (1, 2, 37, -1)):
        y, expected = x[::-1].copy(), x[::-1].copy()
        read = x[: n * abs(incx) : abs(incx)][:: np.sign(incx)] if incx else x[0]
        expected[: n * abs(incy) : abs(incy)][:: np.sign(incy)] += 2 * read
        module(suffix)["axpy"](n, 2.0, x, incx, y, incy, cover=n, block=64)
        assert_array_equal(y, expected, f"{incx=}, {incy=}")


@pytest.mark.skipif(sys.platform == "win32", reason="it maps 4 GiB, and touches a few pages")
@pytest.mark.parametrize("step", [1, -1, 2, 4, -4, 6, 2**16 + 1, 2**29, 2**31 + 1])
def test_indices_wrap_and_round_as_in_scalar_code(step):
    data, x = np.frombuffer(mmap.mmap(-1, 2**32), np.uint8), np.arange(64)
    for boundary, before, limit in itertools.product((0, 2**15, 2**31), (3, 21), (2**32, 2**31)):
        start = (boundary - before * step + before // 21) % 2**32
        i = (start + x * step) % 2**32
        signed = i.astype("i4").astype("i8")
        quarter = np.sign(signed) * (abs(signed) // 4) + 2**29
        short = i.astype("i2").astype("i8") + 2**15
        places = np.stack([i, signed + 2**31, short, i >> 2, quarter, i & ~3, signed + 2**31], 1)
        data[places] = places % 251 + 1
        out = np.zeros((64, 7), np.uint8)
        module()["wrapped"](out, data, start, step % 2**32, limit, size=64, block=32)
        assert_array_equal(out, data[places] * (places < limit), f"{start=}, {limit=}")


def test_host_debug_reports_a_stride_that_leaves_the_array():
    x, y = np.zeros(100, "f4"), np.zeros(100, "f4")
    with pytest.raises(anydev.LaunchError, match=r"read of 4 bytes at offset 400 .* 'x'"):
        module(target="host-debug")["axpy"](100, 1.0, x, 2, y, 1, size=100)
        anydev.device("host-debug").sync()


@pytest.mark.parametrize("features", ["avx2", pytest.param("avx512", marks=slow)])
def test_strides_are_told_from_lengths(monkeypatch, in_process, features):
    reads = {
        "arguments": "a[x * s + y * t]",
        "loaded": "a[x * strides[0] + (size_t)y * strides[1]]",
        "bytes": "*(global float*)((global char*)a + x * s)",
        "coordinates": "({ int2 at = (int2)(x, y) * pair; a[at.x + at.y]; })",
        "not_a_column": "a[x * s + y]",
        "not_a_row": "({ float v = 0; for (int k = 0; k < t; k++) v += a[x * s + k]; v; })",
        "not_a_width": "a[x * s + min(y, s - 1) * t]",
        "not_unravelled": "a[x % t * s + x / t]",
        "not_a_pixel": "(float)read_imageui(image, (int2)(x, y)).x",
        "not_by_data": "a[strides[x] * s]",
        "not_by_size": "a[x * get_global_size(1)]",
    }
    text = "".join(
        f"""kernel void {name}(global float* a, constant int* strides, int s, int t, int2 pair,
                               read_only image2d_t image) {{
            int x = get_global_id(0), y = get_global_id(1);
            a[x] = sqrt({read});
        }}"""
        for name, read in reads.items()
    )
    found, find = {}, widths.find_strides

    def record(shapes, kernel):
        find(shapes, kernel)
        code = shapes.schedule.layout.flow.function.instructions()
        scaled = (i for i in code if i.plain_access and i.operands[-1].name in shapes.scaled)
        found[kernel.name] = [memory.likely_stride(shapes, each) for each in scaled]

    monkeypatch.setattr(widths, "find_strides", record)
    source = Source(language="opencl-c", data=text.encode())
    anydev_compile(source, Format("cpu-object-2", "x86-64-linux", frozenset({features})))
    assert found == {name: [] if name.startswith("not") else [4] for name in reads}
