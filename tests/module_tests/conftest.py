import pytest
from module_tests import toy

import anydev
from anydev.cache import chain, settings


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
def plug(cache_dir):
    """Register a plugin, in place of any earlier one of that name, until the test ends."""
    names = set()

    def register(plugin, name):
        if name in names:
            anydev.unregister(name)
        anydev.register(plugin, name)
        names.add(name)
        return plugin

    yield register
    for name in names:
        anydev.unregister(name)


@pytest.fixture
def backend(plug):
    return plug(toy.Backend(), "toy")


@pytest.fixture
def shout(plug):
    return plug(toy.Shout(), "shout")


@pytest.fixture
def dev(backend):
    return anydev.device("toy")


@pytest.fixture
def host():
    return anydev.device("host")
