from pathlib import Path

import pytest

import anydev


@pytest.fixture(params=["vulkan", "opengl"], scope="session")
def dev(request):
    return anydev.device(request.param)


@pytest.fixture(scope="session")
def vulkan():
    """For what does not depend on the API."""
    return anydev.device("vulkan")


@pytest.fixture(scope="session")
def shaders():
    return Path(__file__).with_name("shaders")
