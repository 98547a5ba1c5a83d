"""Awkward but valid kernels give the same results however they are compiled."""

import numpy as np
import pytest
from compiler.corpus import KERNELS, SHAPES, WORDS, run
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(("file", "name"), KERNELS)
def test_optimised_code_agrees_with_the_plain_scalar_code_of_debug_mode(target, file, name):
    for shape in SHAPES:
        assert_array_equal(run(target, file, name, shape), run("host-debug", file, name, shape))


# PoCL 3.0 aborts on barriers.cl.
@pytest.mark.parametrize(("file", "name"), [each for each in KERNELS if each[0] != "barriers"])
def test_host_agrees_with_pocl(file, name):
    shape = SHAPES[1]
    assert_array_equal(run("host", file, name, shape), run("opencl-pocl", file, name, shape))


# NVIDIA's compiler moves accesses through `restrict` pointers past barriers.
@pytest.mark.gpu
@pytest.mark.parametrize(
    "name", [name for file, name in KERNELS if file == "barriers" and "restrict" not in name]
)
def test_barriers_agree_with_nvidias_opencl(name):
    assert_array_equal(run("cuda", "barriers", name), run("opencl-nvidia", "barriers", name))


def test_barriers_in_helpers_and_loops_agree_with_numpy():
    groups = WORDS[:192].reshape(3, 64).copy()
    for group, rounds in zip(groups, WORDS & 3, strict=False):
        for _ in range(rounds * (rounds + 1) // 2):
            group += group.sum(dtype=np.uint32)
    assert (groups != WORDS[:192].reshape(3, 64)).any()
    assert_array_equal(run("host", "barriers", "in_helpers")[:, 0], groups.ravel())
