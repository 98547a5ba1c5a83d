"""This folder's tests in other processes: with CI's PyTorch, and without the C extensions.

The Python launcher leaves out the tests whose names end in "slow". test_graph_breaks.py is never
run again, since it starts processes of its own and chooses their launchers.
"""

from importlib.util import find_spec
from pathlib import Path

import pytest
from support.libraries import path_with
from support.scripts import TESTS, python

pytestmark = pytest.mark.usage
HERE = Path(__file__)
FILES = sorted(set(HERE.parent.glob("test_*.py")) - {HERE, HERE.with_name("test_graph_breaks.py")})


def rerun(files, marks, launcher):
    """Run pytest, which fails if a test does, and return its list of those that passed."""
    options = ["-q", "-rp", "-p", "no:cacheprovider", "-m", marks]
    options += ["-k", "not slow"] if launcher == "python" else []
    settings = {"PYTHONPATH": path_with("torch"), "ANYDEV_LAUNCHER": launcher}
    return python("-m", "pytest", *options, *files, cwd=TESTS.parent, **settings).stdout


@pytest.mark.parametrize("launcher", ["python"] if find_spec("torch") else [None, "python"])
def test_on_the_cpu(launcher):
    files = [file for file in FILES if launcher or file.name.startswith("test_torch_")]
    assert "PASSED tests/frameworks/test_torch_" in rerun(files, "not gpu", launcher)


@pytest.mark.gpu
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_on_a_gpu_with_the_python_launcher(file):
    assert "PASSED" in rerun([file], "gpu", "python")
