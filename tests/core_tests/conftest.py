import itertools
import os
import subprocess
import sys

import pytest
from core_tests import fakes, workload

import anydev
from anydev import registry

_numbers = itertools.count()


@pytest.fixture
def register():
    """Register plugins for the length of a test. It returns the name."""
    names = []

    def register(plugin, name=None):
        name = name or f"fake{next(_numbers)}"
        anydev.register(plugin, name)
        names.append(name)
        return name

    yield register
    for name in names:
        anydev.unregister(name)


@pytest.fixture
def observing():
    return workload.observing


@pytest.fixture
def no_backends(monkeypatch):
    """Hide the installed backends, so that a test decides what the machine has."""
    registry.extensions()
    entries = {group: {} for group in registry._entry_points()}
    monkeypatch.setattr(registry, "_entry_points", lambda: entries)


@pytest.fixture
def lazy(register):
    """A device of the lazy backend, and that backend. Nothing may be misused or left over."""
    backend = fakes.Lazy()
    dev = anydev.device(register(backend))
    yield dev, backend
    dev.release()
    assert (backend.faults, [thing.kind for thing in backend.live]) == ([], [])


@pytest.fixture
def restless():
    """Make threads take turns far more often than usual."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.fixture
def host():
    return anydev.device("host")


@pytest.fixture
def add(host):
    return host.compile(fakes.ADD_SOURCE)["add"]


@pytest.fixture(scope="session")
def python():
    """Run Python in a new process, with more environment variables, and expect success."""

    def python(*arguments, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        return done

    return python
