"""Installs pyFAI, gputools, OpenCV and Halide in a folder of their own."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from outside import fetching

FOLDER = fetching.FOLDER.with_name("opencl-clients")
PROGRAMS = Path(__file__).with_name("programs")
_RELEASES = Path(__file__).with_name("clients.txt")
_STAMP = FOLDER / _RELEASES.name


def installed() -> bool:
    return _STAMP.exists() and _STAMP.read_text() == _RELEASES.read_text()


def install() -> None:
    if not installed():
        shutil.rmtree(FOLDER, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", str(FOLDER), "-r", str(_RELEASES)], check=True)
        shutil.copyfile(_RELEASES, _STAMP)


def python_path(*first: Path) -> str:
    """Return a value of `PYTHONPATH` under which the clients can be imported."""
    return os.pathsep.join(map(str, filter(None, (*first, FOLDER, os.environ.get("PYTHONPATH")))))
