import os

import pytest
from compiler.library.calls import EXHAUSTIVE

import anydev

_OWN = ["host", pytest.param("cuda", marks=pytest.mark.gpu)]
_WGPU = ["vulkan-cpu", "opengl-cpu", pytest.param("vulkan-gpu", marks=pytest.mark.gpu)]
_ARITHMETIC = ("test_accuracy.py", "test_memory.py", "test_overloads.py", "test_sweep.py")


def pytest_generate_tests(metafunc):
    """Give `dev` its targets. ANYDEV_TEST_TARGETS=a,b picks some."""
    if "dev" not in metafunc.fixturenames:
        return
    name, chosen = metafunc.definition.path.name, os.environ.get("ANYDEV_TEST_TARGETS")
    targets = _WGPU if name == "test_wgsl_floats.py" else _OWN
    if EXHAUSTIVE and name in _ARITHMETIC:
        targets = _OWN + _WGPU
    targets = chosen.split(",") if chosen else targets
    metafunc.parametrize("dev", targets, indirect=True, scope="session")


@pytest.fixture(scope="session")
def dev(request):
    """A device whose builtins come from anydev's library."""
    return anydev.device(request.param)


@pytest.fixture(scope="session")
def peers():
    """OpenCL drivers, which have libraries of their own. PoCL, the slowest to compile, is last."""
    found = sorted(anydev.devices("opencl"), key=lambda device: "pocl" in device.features)
    assert found, "these tests need an OpenCL driver, such as intel-opencl-rt"
    return found
