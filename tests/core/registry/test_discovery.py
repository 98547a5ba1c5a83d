"""Entry points: a backend is imported only when needed, and fails alone."""

import json

import pytest
from support.fakes import Listing, card
from support.scripts import TESTS, python

import anydev
from anydev.plugin import Compiler, hookimpl
from anydev.registry import discovery
from anydev.targets import flags

SOUND = "from support.fakes import *\nclass Backend(Listing):\n    pass\n"
BACKENDS = {
    "sound": SOUND,
    "raises": "raise RuntimeError('its library is missing')",
    "exits": "import sys; sys.exit('it gave up')",
    "garbled": "def (",
    "flags": SOUND + "    anydev_flags = 3",
    "crashes": SOUND + "    anydev_devices = hookimpl(lambda self: 1 / 0)",
    "strings": SOUND + "    anydev_devices = hookimpl(lambda self: ['a device'])",
}
EXTENSIONS = {
    "absent": "import no_such_module",
    "offers": "from anydev.plugin import *\nclass Backend:\n"
    "    anydev_compilers = hookimpl(lambda self: 1 / 0)",
    "misplaced": SOUND,
    "watcher": "import sys\nfrom anydev.plugin import *\nclass Backend:\n"
    "    @hookimpl(wrapper=True)\n"
    "    def anydev_devices(self):\n        sys.watched = True\n        return (yield)",
}
PROGRAM = """
import contextlib, io, json, sys
import anydev
from anydev.cli import main

def imported():
    prefixes = ("acme_backend", "anydev_", "pluggy", "numpy", "llvmlite", "pyopencl", "cuda")
    return sorted({name.split(".")[0] for name in sys.modules if name.startswith(prefixes)})

def printed(call):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        call()
    return output.getvalue()

def refusal(target):
    try:
        anydev.device(target)
    except anydev.TargetError as error:
        return [str(error), type(error.__cause__).__name__]

found = {"at import": imported()}
anydev.device("sound")
found["watched"] = sys.watched
found["after sound"] = imported()
found["alias"] = anydev.device("alias") is anydev.device("sound")
found["refusals"] = {flag: refusal(flag) for flag in sys.argv[1:]}
found["contested"] = refusal("contested,host")
found["comma"] = anydev.device(",".join([*sys.argv[:1:-1], "host"])).backend
from anydev.registry import discovery
for flag in ("opencl", "sycl", "cuda", "webgpu"):  # real drivers take long to start
    for entry in discovery._entry_points()["anydev.backends"].get(flag, ()):
        discovery._imported[entry.value] = anydev.TargetError("left out")
found["json"] = json.loads(printed(lambda: main(["devices", "--json"])))
found["table"] = printed(lambda: main(["devices"]))
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    entries = ["[anydev.backends]", "alias = acme_backend_sound:Backend"]
    for kind, sources in (("backend", BACKENDS), ("extension", EXTENSIONS)):
        for name, source in sources.items():
            (site / f"acme_{kind}_{name}.py").write_text(source)
            entries.append(f"{name} = acme_{kind}_{name}:Backend")
        entries.append("[anydev.plugins]")
    packages = {"acme": entries}
    for package, line in {"damaged": "?", "one": "contested = a", "two": "contested = b"}.items():
        packages[package] = ["[anydev.backends]", line]
    for package, lines in packages.items():
        (metadata := site / f"{package}-1.0.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text("\n".join(lines))
    setup = f"import sys; sys.path += {[str(site), str(TESTS)]}"
    return json.loads(python("-c", setup + PROGRAM, *BACKENDS).stdout)


def test_only_the_named_backend_is_imported(found):
    assert found["at import"] == []
    assert found["after sound"] == ["acme_backend_sound", "anydev_clc", "numpy", "pluggy"]


def test_aliases_share_devices_and_an_installed_observer_sees_the_first_call(found):
    assert found["alias"]
    assert found["watched"]


@pytest.mark.parametrize(
    ("flag", "words", "cause"),
    [
        ("raises", "package acme failed to import: RuntimeError: its library", "RuntimeError"),
        ("exits", "failed to import: SystemExit: it gave up", "SystemExit"),
        ("garbled", "failed to import: SyntaxError", "SyntaxError"),
        ("flags", "failed to import: TypeError", "TypeError"),
        ("crashes", "is not usable: ZeroDivisionError", "ZeroDivisionError"),
        ("strings", "must return DeviceInfo records", "PluginFault"),
    ],
)
def test_a_broken_backend_gives_its_error_and_is_listed_with_it(found, flag, words, cause):
    message, chained = found["refusals"][flag]
    assert words in message and chained == cause
    assert found["json"]["unusable"][flag] in message
    assert f"  {flag}: {found['json']['unusable'][flag]}\n" in found["table"]


def test_broken_plugins_harm_no_other(found):
    assert found["refusals"]["sound"] is None and found["comma"] == "host"
    unusable = found["json"]["unusable"]
    assert "no_such_module" in unusable["absent"]
    assert "ZeroDivisionError" in unusable["offers"]
    assert "belongs in the group 'anydev.backends'" in unusable["misplaced"]


def test_a_comma_does_not_hide_a_contested_flag(found):
    assert "one and two each claim the flag 'contested'" in found["contested"][0]


def test_the_command_lists_each_device(found, host):
    listed = {dev["target"]: dev for dev in found["json"]["devices"]}
    assert listed.keys() == {"host", "host-debug", "host-sanitize", "alias"}
    assert listed["host"].pop("limits")["max_block"] == list(host.limits.max_block)
    assert listed["host"] == {
        "target": "host",
        "backend": "host",
        "name": host.name,
        "features": sorted(host.features),
        "languages": sorted(host.languages),
    }
    header, first = found["table"].splitlines()[:2]
    assert header.split() == ["target", "device", "flags"]
    assert first.startswith("host ") and host.name in first and " opencl_c" in first


@pytest.mark.parametrize("flag", ["cuda", "opencl", "sycl", "webgpu"])
def test_the_core_knows_a_shipped_backends_flags_without_it(flag):
    assert not [each for each in discovery.backend(flag).flags if not flags.is_standard(each)]


def test_a_registered_backend_comes_and_goes():
    anydev.register(backend := Listing(card("Mine")), "Mine")
    dev = anydev.device("mine")
    anydev.register(backend, "yours")
    assert anydev.device("yours") is dev
    anydev.unregister("mine"), anydev.unregister("yours")
    assert dev.empty(4, "int32").nbytes == 16
    with pytest.raises(anydev.ArgumentError, match="no plugin"):
        anydev.unregister("mine")


@pytest.mark.parametrize("name", ["host", "gpu", "auto", "sm_80", "cl_half", "my-own", "", None])
def test_a_backend_cannot_take_just_any_name(name):
    with pytest.raises(anydev.ArgumentError):
        anydev.register(Listing(), name)


def test_an_implementation_gets_the_parameters_that_it_names(register):
    class Backend(Listing):
        @hookimpl
        def anydev_malloc(self, scope, *, nbytes=None):
            self.asked = scope, nbytes
            return super().anydev_malloc(nbytes)

        @hookimpl(optionalhook=True)
        def anydev_from_a_later_version(self, whatever):
            raise AssertionError

    anydev.device(register(backend := Backend())).empty(1, "uint8")
    assert backend.asked == ("global", 256)


def test_a_wrapper_with_a_default_is_refused_since_it_would_get_only_that():
    class Observer:
        @hookimpl(wrapper=True)
        def anydev_malloc(self, nbytes=0):
            return (yield)

    with pytest.raises(anydev.TargetError, match="'nbytes' can neither have a default"):
        anydev.register(Observer(), "careless")


def test_a_registered_compiler_adds_its_language_to_open_devices(host, register):
    class Fortran:
        @hookimpl
        def anydev_compilers(self):
            return [Compiler(language="fortran", format="cpu-object", version=str)]

    assert "fortran" not in host.languages
    register(Fortran())
    assert "fortran" in host.languages and anydev.device("host-fortran") is host
