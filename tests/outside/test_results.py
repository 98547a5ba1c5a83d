"""The packages' kernels give the results that Intel's runtime gives."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import anydev
from outside.cases import CASES
from outside.launches import OnAnydev, OnIntel

# Optimised by Intel, these give every second row of a group the same values. Unoptimised, each
# gives the right slice.
MISCOMPILED = {"silx.backproj_cpu_kernel", "silx.backproj_kernel"}


def assert_same_results(ours, theirs):
    ours.run()
    theirs.run()
    changed = False
    for index, result in ours.launch.results.items():
        found, wanted = (result.meaning(side.read(index)) for side in (ours, theirs))
        where = f"argument {index}"
        if result.tolerance:
            # Each part of a short vector, such as a sum or a count, has a scale of its own.
            short = wanted.ndim == 2 and wanted.shape[1] == 4
            scale = np.nanmax(np.abs(wanted), axis=0 if short else None)
            assert np.all(np.isfinite(scale) & (scale > 0)), where
            assert_allclose(found / scale, wanted / scale, 0, result.tolerance, err_msg=where)
        else:
            assert_array_equal(found, wanted, where)
        assert wanted.size == 1 or len(np.unique(wanted)) > 1, f"{where} is trivial"
        changed |= not np.array_equal(wanted, result.meaning(result.start))
    assert changed


def test_each_package_has_its_share_of_at_least_40_kernels():
    shares = Counter(name.partition(".")[0] for name in CASES)
    assert len(shares) == 4
    assert min(shares.values()) >= 10


@pytest.mark.parametrize("name", CASES)
def test_host_agrees_with_intel(name):
    launch = CASES[name]()
    program = launch.program
    if name in MISCOMPILED:
        program = replace(program, options=(*program.options, "-cl-opt-disable"))
    assert_same_results(OnAnydev(launch, "host"), OnIntel(replace(launch, program=program)))


@pytest.mark.parametrize("target", ["vulkan", pytest.param("vulkan-gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", CASES)
def test_wgsl_agrees_with_host(name, target):
    if name == "silx.matching" and "llvmpipe" in anydev.device(target).name:
        pytest.skip("its loops take more turns than Mesa's software driver allows")
    launch = CASES[name]()
    try:
        ours = OnAnydev(launch, target)
    except anydev.CompileError as error:
        if "image" not in str(error):
            raise
        pytest.skip("it takes an image")
    assert_same_results(ours, OnAnydev(launch, "host"))


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_cuda_agrees_with_host(name):
    launch = CASES[name]()
    assert_same_results(OnAnydev(launch, "cuda"), OnAnydev(launch, "host"))
