"""A dependency is asked for only where it has a wheel, and its absence gives a clear error."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support.scripts import run_script

ROOT = Path(__file__).parents[2]
SYSTEMS = {
    "linux": ("linux", "x86_64", "3.11"),
    "arm-linux": ("linux", "aarch64", "3.11"),
    "windows": ("win32", "AMD64", "3.11"),
    "arm-windows": ("win32", "ARM64", "3.13"),
    "arm-windows-3.14": ("win32", "ARM64", "3.14"),
    "mac": ("darwin", "arm64", "3.11"),
    "intel-mac": ("darwin", "x86_64", "3.14"),
}
HIDE = "import sys; sys.modules[{!r}] = None"


@pytest.mark.parametrize(
    ("folder", "extra", "name", "systems"),
    [
        (".", None, "llvmlite", SYSTEMS.keys() - {"arm-windows", "intel-mac"}),
        ("plugins/opencl", "cpu", "intel-opencl-rt", {"linux", "windows"}),
        ("plugins/opencl", "pocl", "pyopencl", {"linux"}),
        ("plugins/sycl", None, "dpctl", {"linux"}),
        ("plugins/sycl", "cpu", "intel-opencl-rt", {"linux"}),
    ],
)
def test_markers(folder, extra, name, systems):
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
    lines = project["optional-dependencies"][extra] if extra else project["dependencies"]
    markers = [each.marker for each in map(Requirement, lines) if each.name == name]
    keys = ("sys_platform", "platform_machine", "python_version")
    settings = {system: dict(zip(keys, values, strict=True)) for system, values in SYSTEMS.items()}
    assert {s for s in SYSTEMS if any(m.evaluate(settings[s]) for m in markers)} == systems


def test_without_llvmlite_c_and_bundles_run_and_opencl_c_says_why(tmp_path):
    from anydev.cli import main

    source, bundle = tmp_path / "k.cl", tmp_path / "k.anydev"
    source.write_text("kernel void k(global int* p) { *p = 4; }")
    assert main(["build", str(source), "--target=host", "-o", str(bundle)]) == 0
    program = """
        import anydev, numpy as np
        dev, out = anydev.device("host"), np.zeros(1, "int32")
        dev.compile("void f(int* p) { *p = 3; }", "c")["f"](out)
        print(*out)
        dev.load(sys.argv[1])["k"](out, size=1)
        print(*out)
        try:
            dev.compile("kernel void k(global int* p) {}")
        except anydev.UnsupportedError as error:
            print(error)
    """
    said = run_script(HIDE.format("llvmlite"), program, arguments=[bundle]).splitlines()
    assert said[:2] == ["3", "4"] and "pip install 'llvmlite>=0.50'" in said[2]


@pytest.mark.parametrize(
    ("system", "cause"),
    [("linux", "pip install dpctl"), ("darwin", "Linux only"), ("win32", "Linux only")],
)
def test_sycl_imports_without_dpctl_and_says_why(system, cause):
    program = f"""
        import anydev, anydev.plugin
        real, sys.platform = sys.platform, {system!r}
        import anydev_sycl
        sys.platform = real
        try:
            anydev.device("sycl")
        except anydev.TargetError as error:
            print(error)
    """
    said = run_script(HIDE.format("dpctl"), program)
    assert said.startswith("the sycl backend is not usable: ") and cause in said
