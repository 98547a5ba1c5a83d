import pyopencl as cl
import pytest
from icd import driver

# Everything here is made for each test, since another test may release the devices in between.


@pytest.fixture(params=["host", driver.CUDA])
def target(request):
    return request.param


@pytest.fixture
def device(target):
    return driver.device(target)


@pytest.fixture
def context(device):
    return cl.Context([device])


@pytest.fixture
def queue(context):
    return cl.CommandQueue(context)


@pytest.fixture
def program(context):
    """kernels.cl, built."""
    return driver.build(context)
