"""Whichever of PyOpenCL's own tests pass on Intel's CPU runtime pass on anydev's platform.

The others may skip, but none may fail.
"""

from collections import Counter

import pytest

from outside.opencl import clients, suite

# What the platform reports as absent, by the reason that PyOpenCL's tests give for skipping.
ABSENT = {
    "device does not support coarse-grain SVM",
    "device does not support fine-grain SVM",
    "Need coarse-grained SVM support for this test.",
    "SPIR-V program creation only available in OpenCL 2.1 and higher",
    "SPIR-V program creation not supported by device",
}


def excused(outcome, reason):
    # SciPy comes with the clients, which are too large to copy to a machine with no network.
    lacks_scipy = "scipy" in reason and not clients.installed()
    return outcome == "skipped" and (reason in ABSENT or lacks_scipy)


def test_the_baseline_is_whole():
    baseline = suite.baseline()
    assert [*baseline] == suite.files(), "run `make test-outside`"
    outcomes = Counter(outcome for file in baseline.values() for outcome, _ in file.values())
    assert outcomes["passed"] > 0.9 * outcomes.total(), outcomes


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("file", suite.files())
@pytest.mark.parametrize("target", ["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_what_passes_on_intel_passes(target, file):
    theirs = suite.baseline()[file]
    ours, status = suite.run_on_anydev(file, target)
    assert ours.keys() == theirs.keys()
    pairs = Counter(f"{theirs[name][0]} on Intel, {ours[name][0]} here" for name in ours)
    print(f"{target}, {file}: {dict(pairs)}")
    worse = [
        f"{name} {outcome}: {reason}"
        for name, (outcome, reason) in ours.items()
        if outcome in ("crashed", "failed")
        or (theirs[name][0] == "passed" != outcome and not excused(outcome, reason))
    ]
    assert not worse, "\n\n".join(worse)
    assert status == 0, "it crashed at exit"
