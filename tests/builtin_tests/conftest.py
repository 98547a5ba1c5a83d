import pytest

import anydev


@pytest.fixture(scope="session", params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def dev(request):
    """A device whose builtins come from anydev's library."""
    return anydev.device(request.param)


@pytest.fixture(scope="session")
def peers():
    """OpenCL drivers, which have libraries of their own."""
    found = anydev.devices("opencl")
    assert found, "these tests need an OpenCL driver, such as pyopencl[pocl]"
    return found
