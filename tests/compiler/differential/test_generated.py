"""A slice of the generated kernels; `campaign` runs any number."""

import pytest
from compiler.differential.campaign import Jury, default_peers, shrink
from compiler.differential.execution import run
from compiler.differential.generator import Statement, generate

import anydev


@pytest.mark.parametrize("target", ["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_generated_kernels_match_a_driver(target):
    peers = default_peers()
    assert peers, "this test needs an OpenCL driver, such as intel-opencl-rt"
    jury = Jury(target, peers)
    try:
        failures = jury.failures([generate(seed) for seed in range(12)])
    finally:
        jury.close()
    assert {kernel.name: results for kernel, results in failures} == {}


@pytest.mark.parametrize(
    ("target", "seeds"),
    [
        ("vulkan", range(4, 8)),
        ("opengl", range(4)),
        pytest.param("vulkan-gpu", range(12), marks=pytest.mark.gpu),
    ],
)
def test_generated_kernels_in_wgsl_match_host(target, seeds):
    kernels = [generate(seed) for seed in seeds]
    assert run(anydev.device(target), kernels) == run(anydev.device("host"), kernels)


def test_shrinking_keeps_only_what_the_failure_needs():
    loop = Statement("loop {", [Statement("a"), Statement("bug"), Statement("b")], "}")
    function = Statement("f {", [Statement("c"), loop, Statement("d", removable=False)], "}")
    shrink(function.body, lambda: any("bug" in line for line in function.lines()))
    assert [line.strip() for line in function.lines()] == ["f {", "loop {", "bug", "}", "d", "}"]
