"""Microsoft's FXC compiles the HLSL that wgpu makes of our WGSL. `make test-windows` runs this.

Under Wine a dispatch does nothing, so these only build each kernel's pipeline, by launching it.
"""

from functools import cache
from importlib.resources import files
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from compiler.differential.generator import HEADER, generate

import anydev

HERE = Path(__file__).parent
KERNELS = {
    HERE / "kernels.cl": (
        *("barriers_in_loops", "loop_bounded_by_a_load", "loop_left_on_a_local_flag"),
        *("divergent_branch_before_a_barrier", "barrier_under_a_global_id", "byte_stores", "gotos"),
    ),
    HERE / "kernels.cu": ("early_return", "return_in_a_loop", "float_atomics"),
    files("anydev.cli.demo") / "filters.cl": ("blur", "edges", "histogram"),
}
# With FXC, Direct3D 12 has no doubles.
GENERATED = list(islice((k for k in map(generate, count()) if "double" not in k.text), 5))


@cache
def load(path):
    return anydev.device("d3d12compute").load(path)


def zeros_for(dev, parameter):
    if parameter.space == "local":
        return anydev.Local(1024, "uint8")
    if parameter.pointer:
        return dev.zeros(4096, parameter.dtype)
    return np.zeros((), parameter.dtype)[()]


def build(kernel, block):
    kernel(*(zeros_for(kernel.device, each) for each in kernel.signature), grid=1, block=block)
    kernel.device.sync()


def test_fxc_really_runs():
    with pytest.raises(anydev.Error, match="X4026"):
        build(load(HERE / "refused.wgsl")["refused"], 64)


@pytest.mark.parametrize(
    ("path", "name"),
    [pytest.param(path, name, id=name) for path, names in KERNELS.items() for name in names],
)
def test_a_written_kernel(path, name):
    module = load(path)
    assert set(module) == set(KERNELS[path])
    build(module[name], 64 if path.parent == HERE else "auto")


@pytest.mark.parametrize("kernel", GENERATED, ids=lambda kernel: kernel.name)
def test_a_generated_kernel(kernel):
    module = anydev.device("d3d12compute").compile(HEADER + kernel.text, options=["-w"])
    build(module[kernel.name], kernel.block)
