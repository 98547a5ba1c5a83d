"""The shipped backends are laid out alike, and each package offers all the hooks in its files."""

import importlib
import inspect
import re
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGES = ["anydev_cuda", "anydev_host", "anydev_opencl", "anydev_sycl", "anydev_wgpu"]


def hook_files(name):
    """Map each hook that a package's source defines to the file that does."""
    files = Path(importlib.import_module(name).__file__).parent.rglob("*.py")
    return {
        hook: path.name
        for path in files
        for hook in re.findall(r"^def (anydev_\w+)", path.read_text(), re.MULTILINE)
    }


@pytest.mark.parametrize("name", PACKAGES)
def test_star_imports_bring_every_hook_and_hide_no_module(name):
    package = importlib.import_module(name)
    assert [hook for hook in hook_files(name) if not hasattr(package, hook)] == []
    for path in Path(package.__file__).parent.glob("[!_]*"):
        assert inspect.ismodule(getattr(package, path.stem, package)), path


def test_a_hook_is_in_a_file_of_the_same_name_in_every_backend():
    homes = defaultdict(set)
    for name in PACKAGES:
        for hook, file in hook_files(name).items():
            homes[hook].add(file)
    assert {hook: files for hook, files in homes.items() if len(files) > 1} == {}
