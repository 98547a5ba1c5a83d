import pytest
from backends.host.rig import KERNELS

import anydev


@pytest.fixture
def dev():
    return anydev.device("host")


@pytest.fixture
def kernels(dev):
    return dev.load(KERNELS)
