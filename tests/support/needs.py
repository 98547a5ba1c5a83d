"""What tests need of the system, beyond what `make setup` installs.

A test that lacks something is skipped, and one notice at the end of the run says what to install.
With CI=true it fails. A test states a need with `@pytest.mark.needs(...)` or by calling `need`.
Its `target` or `dev` parameter is one too, and so is a target for which it found no device.
"""

import importlib.util
import json
import os
import re
import shutil
from functools import cache

import pytest
from support.scripts import python

from anydev.plugin import import_extension

MESA = "mesa-vulkan-drivers libvulkan1 libegl1 libegl-mesa0 libgl1-mesa-dri libgles2"
# Debian's packages for each program, and for each flag of a target.
PROGRAMS = {"gcc": "gcc libc6-dev", "g++": "g++", "git": "git"}
DRIVERS = {"pocl": "pocl-opencl-icd", "vulkan": MESA, "opengl": MESA, "webgpu": MESA}
# Packages that bring data, and a file of each.
DATA = {"locales": "/usr/share/i18n/locales/de_DE"}
EXTENSIONS = (
    "anydev.speedups._launcher",
    "anydev.speedups._copier",
    "anydev.speedups._recycling",
    "anydev_cuda._native",
    "anydev_opencl._native",
)
_BUILD_TOOLS = "gcc libc6-dev python3-dev"

_REASON = re.compile(r"needs (\S+), from the system's packages: (.*)")
_NO_DEVICE = re.compile(
    r"no (?:usable )?device has the flags of '(\S+)'|the (\w+) backend (?:is not usable|found no)"
)


def in_ci():
    return os.environ.get("CI", "").lower() in ("true", "1")


@cache
def _devices():
    """The flags of each usable device. Another process asks, since tests register fake ones."""
    listed = json.loads(python("-m", "anydev", "devices", "--json").stdout)
    return [set(dev["features"]) for dev in listed["devices"] if not dev.get("fault")]


def _packages_for_target(target):
    flags = set(target.partition(":")[0].split("-"))
    drivers = [DRIVERS[flag] for flag in sorted(flags & DRIVERS.keys())]
    return drivers[0] if drivers and not any(flags <= dev for dev in _devices()) else None


def _packages_for(thing):
    """Name the packages that would bring a thing, or return None if it is here."""
    if thing in PROGRAMS:
        return None if shutil.which(thing) else PROGRAMS[thing]
    if thing in DATA:
        return None if os.path.exists(DATA[thing]) else thing
    if thing in EXTENSIONS:  # zig builds one that was not installed
        found = importlib.util.find_spec(thing) or import_extension(thing)
        return None if found else _BUILD_TOOLS
    assert DRIVERS.keys() & set(thing.split("-")), f"add {thing!r} to a table in {__file__}"
    return _packages_for_target(thing)


def _stop(thing, packages):
    if packages:
        reason = f"needs {thing}, from the system's packages: {packages}"
        if in_ci():
            pytest.fail(f"{reason}\nWith CI=true, no test is skipped for that.", pytrace=False)
        pytest.skip(reason, allow_module_level=True)


def need(*things):
    """Go on only if each program, package of data, C extension or target is here."""
    for thing in things:
        _stop(thing, _packages_for(thing))


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*things): programs, data, C extensions or targets")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    for target in map(parameters.get, ("target", "dev")):
        if isinstance(target, str) and target.removesuffix("-cpu") in ("opencl-pocl", *DRIVERS):
            need(target)
    return (yield from _minding_drivers())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _minding_drivers())


def _minding_drivers():
    """Take a failure to find a device, here or in a child process, for a need of its driver."""
    try:
        return (yield)
    except Exception as error:
        for found in _NO_DEVICE.finditer(str(error)):
            target = found[1] or found[2]
            _stop(target, _packages_for_target(target))
        raise


def pytest_terminal_summary(terminalreporter):
    reasons = (str(report.longrepr[-1]) for report in terminalreporter.stats.get("skipped", ()))
    lacking = [found for reason in reasons if (found := _REASON.search(reason))]
    if not lacking:
        return
    packages = sorted({package for found in lacking for package in found[2].split()})
    command = f"sudo apt install {' '.join(packages)}"
    if any(found[1] in EXTENSIONS for found in lacking):
        command += " && make --always-make setup"
    terminalreporter.section("system packages", yellow=True)
    terminalreporter.line(
        f"{len(lacking)} skipped for want of system packages. To run them on Debian or Ubuntu:"
        f"\n\n    {command}\n"
    )
