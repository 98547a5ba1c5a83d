"""What the workflow for wheels would build, by cibuildwheel's own reading of the settings."""

import re
import tomllib

import pytest
from support.needs import EXTENSIONS
from support.scripts import TESTS, python

import anydev.cli

ROOT = TESTS.parent


@pytest.mark.parametrize(
    ("runner", "system", "cpu", "tag"),
    [
        ("ubuntu-24.04", "linux", "x86_64", "manylinux_x86_64"),
        ("ubuntu-24.04-arm", "linux", "aarch64", "manylinux_aarch64"),
        ("windows-2025", "windows", "AMD64", "win_amd64"),
        ("macos-15", "macos", "arm64", "macosx_arm64"),
    ],
)
def test_each_runner_builds_a_wheel_for_each_python(runner, system, cpu, tag):
    (runners,) = re.findall(r" os: \[(.*)\]", (ROOT / ".github/workflows/wheels.yml").read_text())
    assert runner in runners.split(", ")
    options = "--print-build-identifiers", "--platform", system, "--archs", cpu
    listed = python("-m", "cibuildwheel", *options, cwd=ROOT).stdout.split()
    assert listed == [f"cp3{minor}-{tag}" for minor in (11, 12, 13, 14)]


def test_a_wheel_must_have_every_extension_and_pass_tests_that_exist(capsys):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    imports, *_, conformance = settings["tool"]["cibuildwheel"]["test-command"]
    own = {name.rpartition(".")[2] for name in EXTENSIONS if name.startswith("anydev.")}
    assert set(re.findall(r"\b_\w+", imports)) == own
    assert anydev.cli.main([*conformance.split()[1:], "--list"]) == 0
    assert "types.fp64" in capsys.readouterr().out
