import importlib.util
import itertools
import types

import pytest

import anydev
from anydev.scaffold import write_backend

_numbers = itertools.count()


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """The module of a freshly generated backend, imported but not registered."""
    folder = write_backend("sample", tmp_path_factory.mktemp("generated"))
    spec = importlib.util.spec_from_file_location("sample", folder / "anydev_sample/__init__.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def backend(generated):
    """Registers the generated backend with some hooks replaced, and returns its target."""
    names = []

    def register(**replacements):
        hooks = {name: hook for name, hook in vars(generated).items() if name.startswith("anydev_")}
        hooks |= {name: anydev.plugin.hookimpl(hook) for name, hook in replacements.items()}
        plugin = types.ModuleType("variant")
        vars(plugin).update(hooks)
        names.append(f"variant{next(_numbers)}")
        anydev.register(plugin, names[-1])
        return names[-1]

    yield register
    for name in names:
        anydev.device(name).release()
        anydev.unregister(name)
