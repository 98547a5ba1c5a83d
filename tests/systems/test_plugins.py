"""Each GPU plugin imports, and either has a device or says what is missing."""

import json
import re
from importlib import import_module
from importlib.util import find_spec

import pytest
from support.scripts import command

import anydev

PLUGINS = {
    "cuda": ("cuda", "no NVIDIA driver was found"),
    "opencl": ("opencl", "no OpenCL driver reports a device"),
    "wgpu": ("webgpu", "wgpu found no .* driver"),
}


@pytest.fixture(scope="module")
def listed():
    return json.loads(command("devices", "--json").stdout)


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_has_a_device_or_says_why_not(plugin, listed):
    backend, cause = PLUGINS[plugin]
    if find_spec(f"anydev_{plugin}"):
        import_module(f"anydev_{plugin}")
    else:
        cause = f"not installed.*pip install .*{plugin}"
    if not any(backend in dev["features"] for dev in listed["devices"]):
        assert re.search(cause, listed["unusable"][backend])
        with pytest.raises(anydev.TargetError, match=cause):
            anydev.device(backend)
