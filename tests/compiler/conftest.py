import warnings

import pytest


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def target(request):
    """A device whose code clc writes."""
    return request.param


@pytest.fixture(autouse=True)
def no_silent_fallback():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "anydev could not vectorise")
        yield


@pytest.fixture
def in_process(monkeypatch):
    """Lower in this process, where a test's patches apply."""
    monkeypatch.setattr("anydev.plugin.processes.python_command", lambda program: None)
