"""Builds the code of ../cuda as this distribution.

A link would not survive a checkout on Windows. An sdist holds that folder as `cuda`.
"""

import os
import tomllib
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.sdist import sdist

INSIDE, BESIDE = "cuda", "../cuda"
SHARED = INSIDE if os.path.isdir(INSIDE) else BESIDE
SETTINGS = f"{SHARED}/pyproject.toml"


class SelfContained(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        own = [name for name in files if not Path(name).is_relative_to(SHARED)]
        super().make_release_tree(base_dir, own)
        for name in {*files, SETTINGS}.difference(own):
            copy = Path(base_dir, INSIDE, Path(name).relative_to(SHARED))
            self.mkpath(str(copy.parent))
            self.copy_file(name, str(copy))


settings = tomllib.loads(Path(SETTINGS).read_text("utf-8"))["tool"]["setuptools"]
setup(
    packages=settings["packages"],
    package_dir={name: f"{SHARED}/{name}" for name in ("anydev_cuda", "anydev_nvrtc")},
    package_data=settings["package-data"],
    ext_modules=[
        Extension(**it | {"sources": [f"{SHARED}/{name}" for name in it["sources"]]})
        for it in settings["ext-modules"]
    ],
    cmdclass={"sdist": SelfContained},
)
