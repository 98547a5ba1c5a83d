"""`anydev new-backend`, used as an author would."""

import pytest
from support.scripts import python

from anydev.cli import main

SELECT = """
import anydev
dev = anydev.device("my_fpga-fp64,host")
out = dev.zeros(4, "int32")
dev.compile("kernel void k(global int* p) { p[get_global_id(0)] = 7; }")["k"](out, size=3)
print(dev.backend, *out.numpy())
"""


@pytest.mark.usage
def test_generated_backend_installs_and_passes_the_suite(tmp_path):
    work, site = tmp_path / "my wörk", tmp_path / "site"
    work.mkdir()

    def run(*words):
        return python(*words, cwd=work, PYTHONPATH=site).stdout

    package = work / "anydev-my_fpga"
    assert str(package) in run("-m", "anydev", "new-backend", "my_fpga")
    assert len((package / "anydev_my_fpga/__init__.py").read_text().splitlines()) < 120
    run("-m", "ruff", "check", "--no-cache", "--line-length=100", "--select=E,F,B", package)
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    run("-m", "pip", "install", *offline, "--target", site, package)
    assert (site / "anydev_my_fpga/conformance/suite.toml").is_file()
    assert run("-c", SELECT).split() == ["my_fpga", "7", "7", "7", "0"]
    table = run("-m", "pytest", "-p", "no:cacheprovider", package / "tests")
    assert "expected failure" in table and "OK: " in table and "1 passed" in table


@pytest.mark.parametrize(
    "name",
    ["", "My", "my-fpga", "9lives", "end_", "../up", "a b", "café", "x" * 33, "ok\n", "$name"],
)
def test_malformed_names_are_refused(name, tmp_path, capsys):
    assert main(["new-backend", name, "--directory", str(tmp_path / "in")]) == 1
    assert "cannot name a backend" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["host", "cuda", "metal", "gpu", "sm_80", "cl_half", "auto", "renderscript", "clc"]
)
def test_names_in_use_are_refused(name, tmp_path, capsys):
    assert main(["new-backend", name, "--directory", str(tmp_path)]) == 1
    assert "Choose another name" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path, capsys):
    command = ["new-backend", "mine", "--directory", str(tmp_path)]
    assert main(command) == 0
    edited = tmp_path / "anydev-mine/README.md"
    edited.write_text("an afternoon's work")
    assert main(command) == 1
    assert "exists already" in capsys.readouterr().err
    assert edited.read_text() == "an afternoon's work"
