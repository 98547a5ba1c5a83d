import pytest
from backends.cuda.samples import BASICS, SCALE

import anydev


@pytest.fixture(scope="module")
def dev():
    return anydev.device("cuda")


@pytest.fixture(scope="module")
def module(dev):
    return dev.load(BASICS, names=[SCALE])
