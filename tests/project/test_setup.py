"""What `make setup` and CI must provide, and how the tests behave without it."""

import importlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import needs
from support.scripts import TESTS, python

ROOT = Path(__file__).parents[2]
SUITE = """
import pytest, anydev

@pytest.mark.needs("g++")
def test_marked(): assert False

@pytest.mark.parametrize("target", ["opencl-pocl"])
def test_parameter(target): assert False

def test_unannounced(): anydev.device("opencl-pocl")

def test_plain(): assert anydev.device("host")
"""


@pytest.mark.parametrize("name", needs.EXTENSIONS)
def test_each_c_extension_is_built(name):
    needs.need("gcc", name)
    assert importlib.import_module(name).__file__.endswith(".so")


def test_every_c_extension_is_listed():
    projects = [ROOT / "pyproject.toml", *ROOT.glob("plugins/*/pyproject.toml")]
    text = "".join(path.read_text() for path in projects)
    assert sorted(re.findall(r'name = "(\S+)", sources', text)) == sorted(needs.EXTENSIONS)


def test_ptxas_is_installed():
    assert shutil.which("ptxas"), "`make setup` installs it, with the nvidia-cuda-nvcc wheel"
    assert b"release" in subprocess.check_output(["ptxas", "--version"])


def test_ci_installs_every_package():
    wanted = " ".join([*needs.PROGRAMS.values(), *needs.DRIVERS.values(), *needs.DATA]).split()
    (installed,) = re.findall(r"packages=\((.*?)\)", (ROOT / ".ci/run").read_text(), re.DOTALL)
    assert set(wanted) <= set(installed.split())


@pytest.mark.parametrize("ci", ["", "true"])
def test_a_missing_package_skips_with_one_notice_but_fails_in_ci(ci, tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    hidden = dict.fromkeys(("PATH", "OCL_ICD_VENDORS", "PYOPENCL_HOME"), str(tmp_path))
    command = ["-m", "pytest", "-p", "support.needs", "-q"]
    done = python(*command, cwd=tmp_path, status=bool(ci), CI=ci, PYTHONPATH=TESTS, **hidden)
    summary = "1 failed, 1 passed, 2 errors" if ci else "1 passed, 3 skipped"
    assert summary in done.stdout, done.stdout
    assert done.stdout.count("sudo apt install g++ pocl-opencl-icd\n") == (not ci)
