"""The projects' kernels give the same results on `host` as on a GPU, and on OpenCL devices."""

import functools
from collections import Counter

import numpy as np
import pytest

import anydev
from outside.cuda.cases import CASES
from outside.cuda.launches import Run
from outside.cuda.programs import PROJECTS

PEERS = [
    "host-debug",
    "opencl-cpu-intel",
    "opencl-cpu-pocl",
    pytest.param("cuda", marks=pytest.mark.gpu),
    pytest.param("opencl-gpu-nvidia", marks=pytest.mark.gpu),
]


@functools.cache
def written(name, target):
    run = Run(target, name.partition(".")[0])
    CASES[name](run)
    return run.written


def difference(found, wanted):
    """Say how two results differ by more than they may, or return None."""
    ours, theirs, tolerance = found.values, wanted.values, wanted.result.tolerance
    if tolerance:
        errors = np.abs(ours.astype("complex128") - theirs) / np.abs(theirs).max()
        wrong, by = ~(errors <= tolerance), f"by up to {errors.max():.3g}, not {tolerance:.3g}"
    else:
        wrong, by = ours != theirs, "and none may"
    if not wrong.any():
        return None
    first = tuple(map(int, np.argwhere(wrong)[0]))
    return (
        f"{found.kernel}, {found.parameter}: {wrong.sum()} of {wrong.size} differ, {by}; "
        f"at {first} it has {ours[first]}, and host has {theirs[first]}"
    )


@pytest.mark.parametrize("name", CASES)
def test_each_launch_changes_its_results(name):
    results = written(name, "host")
    assert results
    for each in results:
        where = f"{each.kernel}, {each.parameter}"
        assert np.isfinite(each.values).all(), where
        assert not np.array_equal(each.values, each.result.start), where
        assert each.values.size == 1 or len(np.unique(each.values)) > 1, f"{where} is trivial"


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("cutde.")])
def test_host_agrees_with_vulkan(name):
    """cutde's kernels are left out, since they take minutes to compile."""
    try:
        found = written(name, "vulkan-gpu")
    except anydev.CompileError as error:
        if "WGSL" not in str(error) or "translated it" in str(error):
            raise
        pytest.skip(str(error))
    pairs = zip(found, written(name, "host"), strict=True)
    assert not [text for pair in pairs if (text := difference(*pair))]


@pytest.mark.parametrize("target", PEERS)
@pytest.mark.parametrize("name", CASES)
def test_host_agrees_with(name, target, record_property):
    if (name, target) == ("cutde.cross_approximation", "opencl-cpu-pocl"):
        pytest.skip("PoCL 3.1 takes over five minutes to compile this kernel")
    found, wanted = written(name, target), written(name, "host")
    differences = [text for pair in zip(found, wanted, strict=True) if (text := difference(*pair))]
    assert not differences, "\n".join(differences)
    kernels = sorted({each.kernel.partition("<")[0] for each in found})
    record_property("agreed", [target, name.partition(".")[0], kernels])


def test_each_project_has_its_share_of_at_least_40_kernels():
    kernels = {
        (name.partition(".")[0], each.kernel.partition("<")[0])
        for name in CASES
        for each in written(name, "host")
    }
    shares = Counter(project for project, _ in kernels)
    assert min(shares[project] for project in PROJECTS) >= 7
