from pathlib import Path

import pytest

import anydev
from anydev.tuning import timing


@pytest.fixture(scope="session")
def kernels_on():
    """Load the tests' kernels on a target, once for all tests."""
    modules = {}

    def load(target):
        dev = anydev.device(target)
        if target not in modules or modules[target]._context is not dev._context:
            modules[target] = dev.load(Path(__file__).with_name("kernels.cl"))
        return modules[target]

    return load


@pytest.fixture
def kernels(kernels_on):
    return kernels_on("host")


@pytest.fixture(autouse=True)
def forgetful(monkeypatch, request):
    """Keep each test's winners from the others, which share the compiled code."""
    from anydev.tuning import records

    monkeypatch.setattr(records, "__version__", request.node.nodeid)


@pytest.fixture
def priced(monkeypatch):
    """Make each timed run take what a function of the choice says. It returns a new `build`."""

    def price(build, cost):
        latest = {}

        def once(candidate):
            candidate.run()
            return cost(**latest)

        def noting(**choice):
            latest.update(choice)
            return build(**choice)

        monkeypatch.setattr(timing, "_once", once)
        return noting

    return price
