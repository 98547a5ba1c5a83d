import itertools
import types

import pytest

import anydev

_numbers = itertools.count()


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
