"""The packages' kernels give the same results with every value and the block folded in."""

from dataclasses import replace

import pytest
from support.folding import is_folded

from outside.cases import CASES
from outside.cuda.cases import CASES as CUDA_CASES
from outside.cuda.launches import Run
from outside.cuda.test_results import difference, written
from outside.launches import OnAnydev
from outside.test_results import MISCOMPILED, assert_same_results

TARGETS = ["host", "opencl-cpu-intel", pytest.param("cuda", marks=pytest.mark.gpu)]


def specialized(kernel, arguments, block):
    """Return the kernel with all its values fixed, and the arguments that remain."""
    pairs = list(zip(kernel.signature, arguments, strict=True))
    plain = (pair for pair in pairs if pair[0].space == "private" and not pair[0].pointer)
    values = {each.name: value for each, value in plain if not hasattr(value, "device")}
    special = kernel.specialize(values, block=block)
    assert is_folded(special) or kernel.module.globals or not (values or block)
    return special, [value for each, value in pairs if each.name not in values]


class SpecializedRun(Run):
    def launch(self, kernel, arguments, **shape):
        special, rest = specialized(kernel, arguments, shape["block"])
        special(*rest, **shape)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_opencl_c(name, target):
    launch = CASES[name]()
    if name in MISCOMPILED and "intel" in target:
        program = replace(launch.program, options=(*launch.program.options, "-cl-opt-disable"))
        launch = replace(launch, program=program)
    ours = OnAnydev(launch, target)
    kernel, rest = specialized(ours.kernel, ours.arguments, launch.block)
    ours.kernel = lambda *_, **shape: kernel(*rest, **shape)
    assert_same_results(ours, OnAnydev(CASES[name](), "host"))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CUDA_CASES)
def test_cuda_cpp(name, target):
    run = SpecializedRun(target, name.partition(".")[0])
    CUDA_CASES[name](run)
    pairs = zip(run.written, written(name, "host"), strict=True)
    differences = [text for pair in pairs if (text := difference(*pair))]
    assert not differences, "\n".join(differences)
