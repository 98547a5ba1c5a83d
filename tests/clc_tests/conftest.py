import pytest


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def target(request):
    """A device whose code clc writes."""
    return request.param
