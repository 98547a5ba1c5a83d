import pytest

import anydev


@pytest.fixture(scope="session", params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def dev(request):
    """A device whose builtins come from anydev's library."""
    return anydev.device(request.param)


@pytest.fixture(scope="session")
def peers():
    """OpenCL drivers, which have libraries of their own. PoCL, the slowest to compile, is last."""
    found = sorted(anydev.devices("opencl"), key=lambda device: "pocl" in device.features)
    assert found, "these tests need an OpenCL driver, such as intel-opencl-rt"
    return found
