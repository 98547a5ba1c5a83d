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
    "SPIR-V program creation not supported by device",
}
# Faults of the tests themselves, each with the error that it must end in.
BROKEN = {
    # Its last lines use an attribute that PyOpenCL has dropped. It leaves those out if the vendor
    # is Intel or PoCL, so all that it asks of them has passed by then.
    "test_wrapper.py::test_get_info[device]": "Image' object has no attribute 'image'",
}


def is_acceptable(name, outcome, reason, on_intel):
    if name in BROKEN:
        return outcome == "failed" and reason.endswith(BROKEN[name])
    if on_intel != "passed" or outcome == "passed":
        return outcome not in ("failed", "crashed")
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
        if not is_acceptable(name, outcome, reason, theirs[name][0])
    ]
    assert not worse, "\n\n".join(worse)
    assert status == bool(BROKEN.keys() & ours.keys()), "it crashed at exit"
