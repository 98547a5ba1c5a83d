"""The three systems' folders, as far as Linux can check them."""

import inspect

import pytest

import anydev
from anydev_host import binaries, runtime, systems
from anydev_host.systems import System, interface, toolchain


@pytest.mark.parametrize("arch", systems.ARCHITECTURES)
def test_each_system_has_the_whole_interface(arch):
    system = System(arch)
    for name in System.__annotations__:
        wanted = vars(getattr(interface, name.title()))
        for function in (each for each in wanted if not each.startswith("_")):
            given = inspect.signature(getattr(getattr(system, name), function))
            expected = [*inspect.signature(wanted[function]).parameters.values()][1:]
            assert [*given.parameters] == [each.name for each in expected], (name, function)


@pytest.mark.parametrize("arch", sorted({*systems.ARCHITECTURES} - {systems.architecture()}))
def test_the_runtime_compiles_for_other_machines_and_is_refused_here(dev, arch):
    system, defined, needed = System(arch), set(), set()
    options = [*system.linking.own_options(arch), f"-I{toolchain.PACKAGE / 'runtime'}", "-Werror"]
    for path in (path for path in runtime.sources(system) if path.suffix == ".c"):
        data = toolchain.build(arch, path, *options)
        contents = binaries.read(system, data, "cpu-object")
        defined.update(contents.defined), needed.update(contents.undefined)
    assert {"host_launch", "sleep_on"} <= defined and {"malloc", "sleep_on"} <= needed
    with pytest.raises(anydev.ModuleError, match=r"macOS binary|COFF object|built for"):
        dev.load(data, "cpu-object")


def test_a_machine_with_no_folder_is_told_so(monkeypatch):
    monkeypatch.setattr(systems, "this_machine", lambda: "x86-64-macos")
    with pytest.raises(anydev.TargetError, match=r"aarch64-macos.* is for x86-64-macos"):
        systems.architecture.__wrapped__()
