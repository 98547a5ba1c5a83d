"""Launch shapes on any limits, signatures in messages, and bound launches of foreign arrays."""

from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import anydev
from anydev.modules.shapes import Shapes
from anydev.plugin import KernelInfo, Limits, Resources

QUALIFIED = """
kernel void k(global float* y, global const float4* x, constant int* c, local short* l, const int n)
{}
"""


@settings(max_examples=200)
@given(
    st.sampled_from(["size", "cover"]),
    st.lists(st.integers(1, 300) | st.integers(1, 2**20), min_size=1, max_size=3),
    st.sampled_from([1, 7, 64, 1024]),
    st.sampled_from([(1024, 1024, 64), (16, 4, 1)]),
    st.sampled_from([(2**31 - 1, 65535, 65535), (300, 300, 300)]),
)
def test_an_automatic_block_is_within_the_limits_or_there_is_none(mode, extents, most, side, reach):
    limits = Limits(max_block=side, max_grid=reach)
    shapes = Shapes(KernelInfo(name="k"), limits, Resources(max_threads=most), None)
    wanted = [*extents, 1, 1][:3]
    fitting = [
        [
            n
            for n in range(1, longest + 1)
            if n * far >= asked and (mode == "cover" or not asked % n)
        ]
        for asked, longest, far in zip(wanted, side, reach, strict=True)
    ]
    keywords = {"size": None, "cover": None, mode: extents}
    if not all(fitting) or prod(map(min, fitting)) > most:
        with pytest.raises(anydev.LaunchError, match="allows at most"):
            shapes.resolve(**keywords, grid=None, block=None, shared=0)
        return
    grid, block, dims, _ = shapes.resolve(**keywords, grid=None, block=None, shared=0)
    assert prod(block) <= most and dims == len(extents)
    for blocks, length, asked, allowed in zip(grid, block, wanted, fitting, strict=True):
        assert length in allowed and (blocks - 1) * length < asked <= blocks * length


def test_messages_spell_a_parameter_with_its_qualifiers(host):
    kernel = host.compile(QUALIFIED)["k"]
    declared = "k(float* y, const float4* x, constant int* c, local short* l, int n)"
    assert repr(kernel) == f"<anydev Kernel {declared} on host>"
    with pytest.raises(anydev.ArgumentError, match=r"argument 2, for 'const float4\* x'"):
        kernel(None, 1, None, anydev.Local(1, "int16"), 1, size=1, block=1)


def test_a_bound_launch_on_a_foreign_array_has_ended_when_it_returns(host):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    source = "kernel void slow(global int* x) { for (int i = 0; i < 999999; i++) atomic_inc(x); }"
    array = np.zeros(1, "int32")
    bound = host.compile(source)["slow"].bind(Foreign(array), size=1)
    bound()
    assert array[0] == 999999
    with pytest.raises(anydev.UnsupportedError, match="another library's array"), host.capture():
        bound()


@pytest.mark.parametrize(
    "change",
    [np.transpose, np.flipud, lambda a: a.astype(">i4"), lambda a: a[:, ::2], lambda a: a],
)
def test_a_numpy_array_of_any_layout_follows_plain_ones(add, change):
    add(np.zeros(4, "i4"), np.zeros(4, "i4"), 1, 4, size=4)
    y, x = (change(np.arange(12, dtype="i4").reshape(3, 4)) for _ in range(2))
    plain = np.zeros(x.shape, "i4")
    add(plain, x, 1, x.size, size=x.size)
    add(y, plain, 2, x.size, size=x.size)
    assert (plain.tolist(), y.tolist()) == (x.tolist(), (3 * x).tolist())
