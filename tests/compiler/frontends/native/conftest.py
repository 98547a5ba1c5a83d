import pytest

import anydev


@pytest.fixture
def dev():
    return anydev.device("host")
