import importlib.util
import itertools
import sys

import pytest
from support import fakes, toy, workload

import anydev
from anydev.cache import chain, settings
from anydev.cli.scaffold import write_backend
from anydev.plugin.khronos import drm
from anydev.registry import discovery
from anydev.targets import fallback

collect_ignore = ["samples"]

_numbers = itertools.count()


@pytest.fixture
def register():
    """Register plugins for the length of a test. It returns the name."""
    names = []

    def register(plugin, name=None, replace=False):
        name = name or f"fake{next(_numbers)}"
        if replace and name in names:
            anydev.unregister(name)
            names.remove(name)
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
def no_backends(monkeypatch, tmp_path):
    """Hide the installed backends and the GPUs, so that a test decides what the machine has."""
    discovery.plugins()
    entries = {group: {} for group in discovery._entry_points()}
    monkeypatch.setattr(discovery, "_entry_points", lambda: entries)
    monkeypatch.setattr(drm, "_NODES", tmp_path / "dev")
    monkeypatch.setattr(drm, "_NVIDIA_NODES", tmp_path / "dev")
    monkeypatch.setattr(fallback, "_reported", set())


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
def generated(tmp_path_factory):
    """The module of a freshly generated backend, imported but not registered."""
    folder = write_backend("sample", tmp_path_factory.mktemp("generated"))
    spec = importlib.util.spec_from_file_location("sample", folder / "anydev_sample/__init__.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    """An empty cache, in a folder with an awkward name."""
    folder = tmp_path / "caché dir"
    monkeypatch.setenv("ANYDEV_CACHE_DIR", str(folder))
    monkeypatch.setattr(settings, "_warned", set())
    anydev.cache.clear()
    return folder


@pytest.fixture
def forget():
    """Drop what this process remembers, as if another had started."""
    return chain._memory.clear


@pytest.fixture
def plug(cache_dir, register):
    """Register a plugin, in place of any earlier one of that name, and return it."""

    def plug(plugin, name):
        register(plugin, name, replace=True)
        return plugin

    return plug


@pytest.fixture
def backend(plug):
    return plug(toy.Backend(), "toy")


@pytest.fixture
def shout(plug):
    return plug(toy.Shout(), "shout")


@pytest.fixture
def dev(backend):
    return anydev.device("toy")
